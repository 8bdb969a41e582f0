; opt: --passes=gvn,simplifycfg,licm
; A promise holds only where it was made. It goes when its instruction stands in for another, or runs on a new path.

; The first load now feeds the result, which may lie outside its range.
define i32 @merged_range(ptr %p, ptr noalias %log) {
  %first = load i32, ptr %p, !range !{i32 0, i32 10}
  store i32 %first, ptr %log
  %second = load i32, ptr %p
  ret i32 %second
}

; Here any other value would have been undefined behaviour already.
define i32 @merged_defined_range(ptr %p, ptr noalias %log) {
  %first = load i32, ptr %p, !range !{i32 0, i32 10}, !noundef !{}
  store i32 %first, ptr %log
  %second = load i32, ptr %p
  ret i32 %second
}

define i32 @merged_flags(i32 %x, ptr %log) {
  %first = add nsw nuw i32 %x, 1
  store i32 %first, ptr %log
  %second = add nuw i32 %x, 1
  ret i32 %second
}

; Calls that promise different things stay apart.
define i32 @unmerged_call(i32 %x, ptr %log) {
  %first = call range(i32 0, 4) i32 @llvm.ctpop.i32(i32 %x)
  store i32 %first, ptr %log
  %second = call i32 @llvm.ctpop.i32(i32 %x)
  ret i32 %second
}

define i32 @speculated_call(i1 %c, i32 %x) {
entry:
  br i1 %c, label %limit, label %done
limit:
  %least = call noundef i32 @llvm.umin.i32(i32 noundef %x, i32 9)
  br label %done
done:
  %result = phi i32 [ %least, %limit ], [ 0, %entry ]
  ret i32 %result
}

; The outer load may be hoisted. The inner one was safe only by a promise of the path that it was on.
define void @speculated_chain(ptr noalias align 8 dereferenceable(8) %p, ptr noalias %flags) nofree nosync {
entry:
  br label %loop
loop:
  %flag = load volatile i1, ptr %flags
  br i1 %flag, label %follow, label %latch
follow:
  %outer = load ptr, ptr %p, align 8, !dereferenceable !{i64 1}, !noundef !{}
  %inner = load i8, ptr %outer
  store i8 %inner, ptr %flags
  br label %latch
latch:
  %again = load volatile i1, ptr %flags
  br i1 %again, label %loop, label %done
done:
  ret void
}
