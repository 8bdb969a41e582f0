; run: O0 O2
; The context and the error are in registers that C preserves, so a tail call may only pass the context on as it came.
define internal swiftcc i64 @leaf(i64 %x, ptr swiftself %context) noinline {
  %number = load i64, ptr %context
  %sum = add i64 %x, %number
  ret i64 %sum
}

define swiftcc i64 @same(i64 %x, ptr swiftself %context) noinline {
  %sum = tail call swiftcc i64 @leaf(i64 %x, ptr swiftself %context)
  ret i64 %sum
}

define swiftcc i64 @other(i64 %x, ptr swiftself %context) noinline {
  %next = getelementptr i64, ptr %context, i64 1
  %sum = tail call swiftcc i64 @leaf(i64 %x, ptr swiftself %next)
  ret i64 %sum
}

define swiftcc void @fail(ptr sret(i64) %result, ptr swifterror %error) noinline {
  store i64 300, ptr %result
  store ptr inttoptr (i64 4000 to ptr), ptr %error
  ret void
}

define swiftcc void @rethrow(ptr sret(i64) %result, ptr swifterror %error) noinline {
  tail call swiftcc void @fail(ptr sret(i64) %result, ptr swifterror %error)
  ret void
}

@numbers = global [2 x i64] [i64 1, i64 20]

define i32 @main() {
  %error = alloca swifterror ptr
  %result = alloca i64
  store ptr null, ptr %error
  call swiftcc void @rethrow(ptr sret(i64) %result, ptr swifterror %error)
  %thrown = load ptr, ptr %error
  %code = ptrtoint ptr %thrown to i64
  %given = load i64, ptr %result
  %start = add i64 %code, %given
  %first = call swiftcc i64 @other(i64 %start, ptr swiftself @numbers)
  %second = call swiftcc i64 @same(i64 %first, ptr swiftself @numbers)
  %wrong = icmp ne i64 %second, 4321
  %status = zext i1 %wrong to i32
  ret i32 %status
}
