; select
; Choices that take no branch.

; A select is a conditional move on the comparison's flags.
define i32 @compared(i32 %x, i32 %y, i32 %a, i32 %b) {
  ; x86-64, i686, x86-64 -O0: cmp %e*, %e*; cmov*
  ; x86-64, i686, x86-64 -O0: no set*
  %c = icmp ult i32 %x, %y
  %r = select i1 %c, i32 %a, i32 %b
  ret i32 %r
}

; There is no conditional move of a byte, so whole registers move.
define i8 @bytes(i32 %x, i8 %a, i8 %b) {
  ; x86-64, i686, x86-64 -O0: test %e*, %e*; cmov* %e*, %e*
  %c = icmp eq i32 %x, 0
  %r = select i1 %c, i8 %a, i8 %b
  ret i8 %r
}

; A zero is made before the comparison, as `xor` changes the flags.
define i32 @or_zero(i32 %x, i32 %y, i32 %a) {
  ; x86-64, i686: xor %e*, %e*; cmp %e*, %e*; cmov*
  %c = icmp slt i32 %x, %y
  %r = select i1 %c, i32 %a, i32 0
  ret i32 %r
}

; A small diamond becomes one too.
define i32 @diamond(i32 %x, i32 %y) {
  ; x86-64, i686: cmp $3, *; cmov*
  ; x86-64, i686: no j*
entry:
  %c = icmp eq i32 %x, 3
  br i1 %c, label %then, label %join
then:
  %flipped = xor i32 %y, 9
  br label %join
join:
  %r = phi i32 [ %flipped, %then ], [ %y, %entry ]
  ret i32 %r
}

; A select of booleans is logic.
define i1 @conjunction(i32 %x, i32 %y) {
  ; x86-64, i686, x86-64 -O0: sete %*
  ; x86-64, i686, x86-64 -O0: setg %*; and %e*, %e*
  ; x86-64, i686, x86-64 -O0: no cmov*
  %a = icmp eq i32 %x, 1
  %b = icmp sgt i32 %y, 2
  %r = select i1 %a, i1 %b, i1 false
  ret i1 %r
}

; A signed maximum.
define i32 @maximum(i32 %x, i32 %y) {
  ; x86-64, i686, x86-64 -O0: cmp %e*, %e*; cmovl %e*, %e*
  %r = call i32 @llvm.smax(i32 %x, i32 %y)
  ret i32 %r
}

; An unsigned minimum reads the carry alone.
define i32 @minimum(i32 %x, i32 %y) {
  ; x86-64, i686, x86-64 -O0: cmp %e*, %e*; cmovae %e*, %e*
  %r = call i32 @llvm.umin(i32 %x, i32 %y)
  ret i32 %r
}

; An absolute value uses the flags of its negation.
define i32 @absolute(i32 %x) {
  ; x86-64, i686, x86-64 -O0: neg %e*; cmov*s %e*, %e*
  %r = call i32 @llvm.abs(i32 %x, i1 false)
  ret i32 %r
}

; `minsd` gives its second operand for a NaN, just as this select does.
define double @float_minimum(double %x, double %y) {
  ; x86-64: minsd %xmm1, %xmm0; ret
  ; i686, x86-64 -O0: minsd *
  %c = fcmp olt double %x, %y
  %r = select i1 %c, double %x, double %y
  ret double %r
}

; With the arms exchanged it is a maximum.
define float @float_maximum(float %x, float %y) {
  ; x86-64: maxss %xmm0, %xmm1
  ; i686, x86-64 -O0: maxss *
  %c = fcmp olt float %x, %y
  %r = select i1 %c, float %y, float %x
  ret float %r
}

; With `<=` it is neither, since the two zeros are equal.
define double @not_a_minimum(double %x, double %y) {
  ; x86-64, i686: cmplesd *
  ; x86-64 -O0: ucomisd *
  ; x86-64, i686, x86-64 -O0: no minsd *
  %c = fcmp ole double %x, %y
  %r = select i1 %c, double %x, double %y
  ret double %r
}

; `minsd` signals on a quiet NaN, which strict code would notice.
define double @strict_minimum(double %x, double %y) strictfp {
  ; x86-64, i686, x86-64 -O0: *comisd *
  ; x86-64, i686, x86-64 -O0: no minsd *
  %c = call i1 @llvm.experimental.constrained.fcmp.f64(double %x, double %y, metadata !"olt", metadata !"fpexcept.strict") strictfp
  %r = select i1 %c, double %x, double %y
  ret double %r
}
