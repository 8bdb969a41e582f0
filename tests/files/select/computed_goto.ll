; run: O0 O2
; status: 21
; An interpreter whose table holds the distances between its labels. `double` is also entered by a plain branch.
@distances = internal constant [3 x i32] [
  i32 0,
  i32 trunc (i64 sub (i64 ptrtoint (ptr blockaddress(@main, %double) to i64), i64 ptrtoint (ptr blockaddress(@main, %increment) to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr blockaddress(@main, %halt) to i64), i64 ptrtoint (ptr blockaddress(@main, %increment) to i64)) to i32)
]
@program = global [5 x i8] c"\01\00\01\00\02"

define i32 @main() {
entry:
  br label %double
dispatch:
  %value = phi i32 [ %incremented, %increment ], [ %doubled, %double ]
  %pc = phi ptr [ %next, %increment ], [ %from, %double ]
  %opcode = load volatile i8, ptr %pc
  %next = getelementptr i8, ptr %pc, i64 1
  %place = getelementptr i32, ptr @distances, i8 %opcode
  %distance = load i32, ptr %place
  %target = getelementptr i8, ptr blockaddress(@main, %increment), i32 %distance
  indirectbr ptr %target, [label %increment, label %double, label %halt]
increment:
  %incremented = add i32 %value, 1
  br label %dispatch
double:
  %old = phi i32 [ 2, %entry ], [ %value, %dispatch ]
  %from = phi ptr [ @program, %entry ], [ %next, %dispatch ]
  %doubled = shl i32 %old, 1
  br label %dispatch
halt:
  %status = add i32 %value, 2
  ret i32 %status
}
