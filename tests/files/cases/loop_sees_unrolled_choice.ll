; run: O2
; stdout: 0
; stdout: 0
; stdout: 1
; stdout: 2
; stdout: 3
; Loop B is unrolled first. What it chooses for the bound of loop A is not only what its last copy does.
declare i32 @printf(ptr, ...)
@s = constant [5 x i8] c"%ld\0A\00"

define void @use(i64 %z) noinline {
  call i32 (ptr, ...) @printf(ptr @s, i64 %z)
  ret void
}

@flag = global i1 true

define void @f(i32 noundef %len) noinline {
entry:
  br label %outer
outer:
  %o = phi i64 [ 0, %entry ], [ %w, %after ]
  %k = phi i32 [ 0, %entry ], [ %k1, %after ]
  %bound = add nsw i64 %o, -1
  br label %A
A:
  %i = phi i64 [ 0, %outer ], [ %i1, %A ]
  call void @use(i64 %i)
  %i1 = add nsw i64 %i, 1
  %c = icmp slt i64 %i1, %bound
  br i1 %c, label %A, label %B
B:
  %v = phi i64 [ 5, %A ], [ 0, %Bl ]
  %j = phi i32 [ 0, %A ], [ %j1, %Bl ]
  %fl = load volatile i1, ptr @flag
  %w = select i1 %fl, i64 %v, i64 %o
  br i1 %fl, label %after, label %Bl
Bl:
  %j1 = add i32 %j, 1
  %d = icmp ult i32 %j1, 2
  br i1 %d, label %B, label %after
after:
  %k1 = add i32 %k, 1
  %e = icmp ult i32 %k1, %len
  br i1 %e, label %outer, label %exit
exit:
  ret void
}

define i32 @main() {
  call void @f(i32 2)
  ret i32 0
}
