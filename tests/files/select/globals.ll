; select
; The ways to a variable, under each relocation model, and to thread-local storage.

@near = hidden global i32 0
@table = hidden global [16 x i32] zeroinitializer
@foreign = external global i32
@optional = extern_weak hidden global i32
@general = external thread_local global i32
@local = hidden thread_local(localdynamic) global i32 0
@initial = external thread_local(initialexec) global i32
@own = thread_local(localexec) global i32 0

; A variable of this library is at a fixed distance from the code, or on i686 from the GOT.
define i32 @near_load() {
  ; x86-64, x86-64 -O0: mov near(%rip), %eax; ret
  ; i686: mov near@GOTOFF(%*), %eax; ret
  %v = load i32, ptr @near
  ret i32 %v
}

; It is updated in place.
define void @near_update() {
  ; x86-64, x86-64 -O0: addl $2, near(%rip); ret
  ; i686: addl $2, near@GOTOFF(%*); ret
  ; i686 --relocation-model=static: addl $2, near; ret
  %old = load i32, ptr @near
  %new = add i32 %old, 2
  store i32 %new, ptr @near
  ret void
}

; A constant offset joins the relocation.
define i32 @fixed_element() {
  ; x86-64, x86-64 -O0: mov table+12(%rip), %eax; ret
  ; i686: mov table@GOTOFF+12(%*), %eax; ret
  %v = load i32, ptr getelementptr (i32, ptr @table, i32 3)
  ret i32 %v
}

; An address that counts from `rip` can have no index. One on i686 can.
define i32 @element(i64 %i) {
  ; x86-64, x86-64 -O0: lea table(%rip), %r*; mov (%*,%*,4), %eax
  ; i686: mov table@GOTOFF(%*,%*,4), %eax
  ; i686 --relocation-model=static: mov table(,%*,4), %eax
  %a = getelementptr i32, ptr @table, i64 %i
  %v = load i32, ptr %a
  ret i32 %v
}

; Its address is computed, not loaded.
define ptr @near_address() {
  ; x86-64, x86-64 -O0: lea near(%rip), %rax; ret
  ; i686: lea near@GOTOFF(%*), %eax; ret
  ret ptr @near
}

; Another library's variable is found through the GOT.
define i32 @foreign_load() {
  ; x86-64, x86-64 -O0, x86-64 --relocation-model=pie: mov foreign@GOTPCREL(%rip), %r*; mov (%*), %eax
  ; i686: mov foreign@GOT(%*), %e*; mov (%*), %eax
  %v = load i32, ptr @foreign
  ret i32 %v
}

; So is a weak one, as null may be too far from the code.
define ptr @weak_address() {
  ; x86-64, x86-64 -O0: mov optional@GOTPCREL(%rip), %rax; ret
  ; i686: mov optional@GOT(%*), %eax; ret
  ret ptr @optional
}

; In general, thread-local storage takes a call. An executable needs only the offset.
define i32 @general_dynamic() {
  ; x86-64: .reloc ., R_X86_64_TLSGD, general-4
  ; x86-64: .reloc ., R_X86_64_PLT32, __tls_get_addr-4
  ; i686: lea general@tlsgd(%ebx), %eax; calll *___tls_get_addr@GOT(%ebx)
  ; x86-64 --relocation-model=pie: mov general@gottpoff(%rip), %r*
  %a = call ptr @llvm.threadlocal.address(ptr @general)
  %v = load i32, ptr %a
  ret i32 %v
}

; A library's own variable is at a known offset in its block.
define ptr @local_dynamic() {
  ; x86-64, x86-64 -O0: lea local@tlsld(%rip), %rdi; call __tls_get_addr@PLT; lea local@dtpoff(%rax), %rax
  ; i686: lea local@tlsldm(%ebx), %eax; calll *___tls_get_addr@GOT(%ebx); lea local@dtpoff(%eax), %eax
  ; x86-64 --relocation-model=pie: mov %fs:0, %rax; lea local@tpoff(%rax), %rax
  %a = call ptr @llvm.threadlocal.address(ptr @local)
  ret ptr %a
}

; The offset from the thread pointer is in the GOT.
define ptr @initial_exec() {
  ; x86-64, x86-64 -O0: mov initial@gottpoff(%rip), %rax; add %fs:0, %rax; ret
  ; i686: mov initial@gotntpoff(%*), %eax; add %gs:0, %eax; ret
  %a = call ptr @llvm.threadlocal.address(ptr @initial)
  ret ptr %a
}

; The offset is a constant.
define ptr @local_exec() {
  ; x86-64, x86-64 -O0: mov %fs:0, %rax; lea own@tpoff(%rax), %rax; ret
  ; i686: mov %gs:0, %eax
  ; i686: lea own@ntpoff(%eax), %eax; ret
  %a = call ptr @llvm.threadlocal.address(ptr @own)
  ret ptr %a
}
