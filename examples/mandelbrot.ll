#!/usr/bin/env -S coldcast run
; Draws the Mandelbrot set. An argument gives the width in characters.

@shades = private constant [16 x i8] c"   ..,,:;-=+*#%@"

declare i32 @atoi(ptr)
declare i32 @putchar(i32)

; How many steps of z = z^2 + c, up to 30, it takes for z to leave the circle of radius 2.
define internal i32 @steps(double %cx, double %cy) {
entry:
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %n.next, %loop ]
  %x = phi double [ %cx, %entry ], [ %x.next, %loop ]
  %y = phi double [ %cy, %entry ], [ %y.next, %loop ]
  %xx = fmul double %x, %x
  %yy = fmul double %y, %y
  %xy = fmul double %x, %y
  %real = fsub double %xx, %yy
  %imaginary = fadd double %xy, %xy
  %x.next = fadd double %real, %cx
  %y.next = fadd double %imaginary, %cy
  %n.next = add i32 %n, 1
  %norm = fadd double %xx, %yy
  %is_inside = fcmp ole double %norm, 4.0
  %has_time = icmp ult i32 %n, 30
  %goes_on = and i1 %is_inside, %has_time
  br i1 %goes_on, label %loop, label %done
done:
  ret i32 %n
}

define internal void @draw(i32 %width) {
entry:
  %columns = sitofp i32 %width to double
  %dx = fdiv double 2.75, %columns
  %dy = fmul double %dx, 2.5
  br label %row
row:
  %y = phi double [ -1.125, %entry ], [ %y.next, %row.end ]
  br label %point
point:
  %x = phi double [ -2.125, %row ], [ %x.next, %point ]
  %steps = call i32 @steps(double %x, double %y)
  %index = lshr i32 %steps, 1
  %place = getelementptr i8, ptr @shades, i32 %index
  %shade = load i8, ptr %place
  %character = zext i8 %shade to i32
  call i32 @putchar(i32 %character)
  %x.next = fadd double %x, %dx
  %is_in_row = fcmp olt double %x.next, 0.625
  br i1 %is_in_row, label %point, label %row.end
row.end:
  call i32 @putchar(i32 10)
  %y.next = fadd double %y, %dy
  %has_rows = fcmp olt double %y.next, 1.125
  br i1 %has_rows, label %row, label %done
done:
  ret void
}

define i32 @main(i32 %argc, ptr %argv) {
entry:
  %has_argument = icmp sgt i32 %argc, 1
  br i1 %has_argument, label %parse, label %draw
parse:
  %place = getelementptr ptr, ptr %argv, i32 1
  %argument = load ptr, ptr %place
  %number = call i32 @atoi(ptr %argument)
  %positive = call i32 @llvm.smax.i32(i32 %number, i32 1)
  br label %draw
draw:
  %width = phi i32 [ 77, %entry ], [ %positive, %parse ]
  call void @draw(i32 %width)
  ret i32 0
}
