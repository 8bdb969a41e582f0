; run: O0 O2
; The outputs of an `asm goto` reach a phi along its indirect edge too, both whole and in parts.
target triple = "x86_64-unknown-linux-gnu"

define i32 @pick(i32 %jumps) noinline {
entry:
  %pair = callbr { i32, i32 } asm "mov $$3, $0; mov $$40, $1; test $2, $2; jnz ${3:l}", "=&r,=&r,r,!i"(i32 %jumps)
          to label %fell [label %join]
fell:
  br label %join
join:
  %both = phi { i32, i32 } [ %pair, %entry ], [ { i32 1, i32 10 }, %fell ]
  %first = extractvalue { i32, i32 } %both, 0
  %second = extractvalue { i32, i32 } %both, 1
  %sum = add i32 %first, %second
  ret i32 %sum
}

define i32 @main() {
  %jumped = call i32 @pick(i32 1)
  %fell = call i32 @pick(i32 0)
  %difference = sub i32 %jumped, %fell
  %status = sub i32 %difference, 32
  ret i32 %status
}
