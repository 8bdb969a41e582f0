; run: O0 O2
; status: 21
; A large array is a value like any other, though it stays in memory: two phis that exchange theirs must not see each
; other's new one, and an insertion must leave its operand as it was.

%array = type [20000 x i32]
@source = global %array zeroinitializer

define %array @marked(i32 %mark) noinline {
  %old = load %array, ptr @source
  %new = insertvalue %array %old, i32 %mark, 19999
  ret %array %new
}

define i32 @main() {
entry:
  %one = call %array @marked(i32 1)
  %two = insertvalue %array %one, i32 2, 19999
  br label %loop
loop:
  %a = phi %array [%one, %entry], [%b, %loop]
  %b = phi %array [%two, %entry], [%a, %loop]
  %i = phi i32 [0, %entry], [%j, %loop]
  %j = add i32 %i, 1
  %again = icmp ult i32 %j, 4
  br i1 %again, label %loop, label %done
done:
  %chosen = select i1 %again, %array zeroinitializer, %array %a
  %tens = extractvalue %array %chosen, 19999
  %units = extractvalue %array %b, 19999
  %scaled = mul i32 %tens, 10
  %sum = add i32 %scaled, %units
  ret i32 %sum
}
