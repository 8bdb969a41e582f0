; select
; Switches: compares, ranges, bit tests, jump tables and tables of values.

; Dense cases go through a table, after one test of the bounds.
define void @dense(i32 %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: cmp $4, %e*; ja *
  ; x86-64, x86-64 -O0: lea .L*(%rip), %r*; movslq (%*,%*,4), %r*; add %r*, %r*; jmp *%r*
  ; i686: mov (%*,%*,4), %e*; add %e*, %e*; jmp *%e*
  switch i32 %x, label %done [
    i32 0, label %a
    i32 1, label %b
    i32 2, label %c
    i32 3, label %d
    i32 4, label %e
  ]
a:
  store i32 1, ptr %p
  br label %done
b:
  store i32 2, ptr %p
  br label %done
c:
  store i32 3, ptr %p
  br label %done
d:
  store i32 4, ptr %p
  br label %done
e:
  store i32 5, ptr %p
  br label %done
done:
  ret void
}

; The lowest case is subtracted first.
define void @offset(i32 %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: add $0xffffff9c, %e*; cmp $4, %e*; ja *
  ; x86-64, i686, x86-64 -O0: jmp *%*
  switch i32 %x, label %done [
    i32 100, label %a
    i32 101, label %b
    i32 102, label %c
    i32 103, label %d
    i32 104, label %e
  ]
a:
  store i32 1, ptr %p
  br label %done
b:
  store i32 2, ptr %p
  br label %done
c:
  store i32 3, ptr %p
  br label %done
d:
  store i32 4, ptr %p
  br label %done
e:
  store i32 5, ptr %p
  br label %done
done:
  ret void
}

; A default that cannot be reached needs no test.
define void @total(i32 %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: jmp *%*
  ; x86-64, i686, x86-64 -O0: no cmp *
  switch i32 %x, label %never [
    i32 0, label %a
    i32 1, label %b
    i32 2, label %c
    i32 3, label %d
    i32 4, label %e
  ]
a:
  store volatile i32 1, ptr %p
  br label %done
b:
  store volatile i32 2, ptr %p
  br label %done
c:
  store volatile i32 3, ptr %p
  br label %done
d:
  store volatile i32 4, ptr %p
  br label %done
e:
  store volatile i32 5, ptr %p
  br label %done
never:
  unreachable
done:
  ret void
}

; A function may forbid the table.
define void @without_a_table(i32 %x, ptr %p) "no-jump-tables"="true" {
  ; x86-64, i686, x86-64 -O0: cmp $3, *; j*
  ; x86-64, i686, x86-64 -O0: no jmp *%*
  switch i32 %x, label %done [
    i32 0, label %a
    i32 1, label %b
    i32 2, label %c
    i32 3, label %d
    i32 4, label %e
  ]
a:
  store i32 1, ptr %p
  br label %done
b:
  store i32 2, ptr %p
  br label %done
c:
  store i32 3, ptr %p
  br label %done
d:
  store i32 4, ptr %p
  br label %done
e:
  store i32 5, ptr %p
  br label %done
done:
  ret void
}

; Sparse cases are searched by halves.
define void @sparse(i32 %x, ptr %p) {
  ; x86-64, i686: cmp $0x2710, *; jge *; cmp $1, *; je *
  ; x86-64, i686: no jmp *%*
  switch i32 %x, label %done [
    i32 1, label %a
    i32 100, label %b
    i32 1000, label %c
    i32 10000, label %d
    i32 100000, label %e
    i32 1000000, label %f
  ]
a:
  store i32 1, ptr %p
  br label %done
b:
  store i32 2, ptr %p
  br label %done
c:
  store i32 3, ptr %p
  br label %done
d:
  store i32 4, ptr %p
  br label %done
e:
  store i32 5, ptr %p
  br label %done
f:
  store i32 6, ptr %p
  br label %done
done:
  ret void
}

; Two cases are two compares.
define void @few(i32 %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: cmp $7, *; je *; cmp $0x5a, *; j*
  switch i32 %x, label %done [
    i32 7, label %a
    i32 90, label %b
  ]
a:
  store i32 1, ptr %p
  br label %done
b:
  store i32 2, ptr %p
  br label %done
done:
  ret void
}

; Neighbours with one target are a range.
define void @range(i32 %x, ptr %p) {
  ; x86-64, i686: add $0xfffffff6, %e*; cmp $4, %e*; jae *
  ; x86-64 -O0: add $0xfffffff6, %e*; cmp $3, %e*; ja *
  switch i32 %x, label %done [
    i32 10, label %a
    i32 11, label %a
    i32 12, label %a
    i32 13, label %a
  ]
a:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}

; Scattered cases with one target are bits of a mask.
define void @set(i32 %x, ptr %p) {
  ; x86-64, i686, x86-64 -O0: cmp $0x19, %e*; ja *
  ; x86-64, i686, x86-64 -O0: mov $0x2010212, %e*; bt %e*, %e*; jae *
  switch i32 %x, label %done [
    i32 1, label %a
    i32 4, label %a
    i32 9, label %a
    i32 16, label %a
    i32 25, label %a
  ]
a:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}

; A switch that picks constants loads one from a table.
define i32 @values(i32 %x) {
  ; x86-64, i686: cmp $2, %e*; ja *
  ; x86-64, i686: mov *,4), %eax
  ; x86-64, i686: no jmp *%*
entry:
  switch i32 %x, label %done [ i32 0, label %a i32 1, label %b i32 2, label %c ]
a:
  br label %done
b:
  br label %done
c:
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ 17, %a ], [ 4, %b ], [ 99, %c ]
  ret i32 %r
}

; A computed goto reads its target from memory.
define i32 @computed(ptr %p) {
  ; x86-64, x86-64 -O0: jmpq *(%*)
  ; i686: jmpl *(%*)
entry:
  %target = load ptr, ptr %p
  indirectbr ptr %target, [label %a, label %b]
a:
  ret i32 1
b:
  store ptr blockaddress(@computed, %a), ptr %p
  store volatile ptr blockaddress(@computed, %b), ptr %p
  ret i32 2
}
