; opt: --passes=split-aggregates
target datalayout = "e-i64:64-n8:16:32:64"

%Array = type { ptr, i64, [2 x i32] }

declare { i64, i64 } @pair()
declare i32 @personality(...)

; Only the fields that are asked for are loaded, and where the whole was.
define i32 @load(ptr %p) {
  %array = load %Array, ptr %p
  store i64 0, ptr %p
  %shape = extractvalue %Array %array, 2
  %rows = extractvalue [2 x i32] %shape, 1
  ret i32 %rows
}

; What is built only to be stored is never built.
define void @store(ptr %p, ptr %data, i64 %len) {
  %half = insertvalue { ptr, i64 } poison, ptr %data, 0
  %whole = insertvalue { ptr, i64 } %half, i64 %len, 1
  store { ptr, i64 } %whole, ptr %p
  ret void
}

; A counter that goes round a loop inside a struct gets a phi of its own.
define i64 @phi(i64 %n) {
entry:
  %start = insertvalue { i64, i64 } zeroinitializer, i64 %n, 1
  br label %loop
loop:
  %range = phi { i64, i64 } [ %start, %entry ], [ %advanced, %loop ]
  %i = extractvalue { i64, i64 } %range, 0
  %end = extractvalue { i64, i64 } %range, 1
  %next = add i64 %i, 1
  %advanced = insertvalue { i64, i64 } %range, i64 %next, 0
  %more = icmp ult i64 %next, %end
  br i1 %more, label %loop, label %exit
exit:
  ret i64 %i
}

define i64 @select(i1 %c, i64 %x) {
  %called = call { i64, i64 } @pair()
  %built = insertvalue { i64, i64 } { i64 1, i64 poison }, i64 %x, 1
  %chosen = select i1 %c, { i64, i64 } %called, { i64, i64 } %built
  %r = extractvalue { i64, i64 } %chosen, 1
  ret i64 %r
}

; Both edges from the switch must bring the same instruction.
define i64 @two_edges(i32 %x) {
entry:
  %called = call { i64, i64 } @pair()
  switch i32 %x, label %other [ i32 0, label %join
                                i32 1, label %join ]
other:
  br label %join
join:
  %chosen = phi { i64, i64 } [ %called, %entry ], [ %called, %entry ], [ zeroinitializer, %other ]
  %r = extractvalue { i64, i64 } %chosen, 0
  ret i64 %r
}

; Nothing asks for a field.
define { i64, i64 } @passed_on(i1 %c, ptr %p) {
  %loaded = load { i64, i64 }, ptr %p
  %chosen = select i1 %c, { i64, i64 } %loaded, { i64, i64 } zeroinitializer
  ret { i64, i64 } %chosen
}

; A volatile access stays one access.
define i64 @volatile(ptr %p) {
  %loaded = load volatile { i64, i64 }, ptr %p
  store volatile { i64, i64 } %loaded, ptr %p
  %r = extractvalue { i64, i64 } %loaded, 0
  ret i64 %r
}

; There is no place between an invoke and the phi.
define i64 @invoked(i1 %c) personality ptr @personality {
entry:
  br i1 %c, label %call, label %join
call:
  %called = invoke { i64, i64 } @pair() to label %join unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
join:
  %chosen = phi { i64, i64 } [ %called, %call ], [ zeroinitializer, %entry ]
  %r = extractvalue { i64, i64 } %chosen, 0
  ret i64 %r
}

define void @too_many_fields(ptr %p) {
  store [100 x i8] zeroinitializer, ptr %p
  ret void
}
