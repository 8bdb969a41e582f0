; run: O0 O2
; What may not be folded: a load past a store, a 32-bit sum into a 64-bit index, and the sign of an `i1`.
@cell = global i32 5
@bytes = global [4 x i8] c"\01\02\03\04"

define i32 @load_then_store(ptr %p, ptr %q) noinline {
  %old = load i32, ptr %p
  store i32 100, ptr %q
  %sum = add i32 %old, 1
  store i32 %sum, ptr %p
  ret i32 0
}

define i8 @wrapping_index(i32 %i) noinline {
  %j = add i32 %i, 3
  %wide = zext i32 %j to i64
  %place = getelementptr i8, ptr @bytes, i64 %wide
  %byte = load i8, ptr %place
  ret i8 %byte
}

define double @minus_one(i8 %bits) noinline {
  %bit = trunc i8 %bits to i1
  %float = sitofp i1 %bit to double
  ret double %float
}

define i32 @main() {
  call i32 @load_then_store(ptr @cell, ptr @cell)
  %six = load i32, ptr @cell
  %three = call i8 @wrapping_index(i32 -1)
  %float = call double @minus_one(i8 3)
  %a = icmp ne i32 %six, 6
  %b = icmp ne i8 %three, 3
  %c = fcmp une double %float, -1.0
  %ab = or i1 %a, %b
  %wrong = or i1 %ab, %c
  %status = zext i1 %wrong to i32
  ret i32 %status
}
