; compile: -O0
; error: passes arguments in registers
; A thunk would have to pass on the registers that its own parameters leave free.

target triple = "i686-unknown-linux-gnu"
@target = global ptr @second
@through = global ptr @thunk

define x86_fastcallcc i32 @second(i32 inreg %a, i32 inreg %b) noinline {
  ret i32 %b
}

define x86_fastcallcc i32 @thunk(i32 inreg %a, ...) noinline "thunk" {
  call void asm sideeffect "xor %edx, %edx", "~{edx}"()
  %f = load volatile ptr, ptr @target
  %r = musttail call x86_fastcallcc i32 (i32, ...) %f(i32 inreg %a, ...)
  ret i32 %r
}
