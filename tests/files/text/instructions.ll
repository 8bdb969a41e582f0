; opt: --passes=
; Every instruction survives, with its flags.
declare i32 @personality(...)
declare void @callee(i32, ...)

define <2 x i64> @values(i32 %a, i32 %b, float %x, <2 x ptr> %pointers, { i8, [2 x float] } %pair) {
  %1 = add nuw nsw i32 %a, 1
  %2 = sub i32 %1, -2147483648
  %3 = mul nsw i32 %2, %b
  %4 = udiv exact i32 %3, %b
  %5 = srem i32 %4, 7
  %6 = shl nuw i32 %5, 2
  %7 = ashr exact i32 %6, 1
  %8 = or disjoint i32 %7, 1
  %20 = fneg fast float %x
  %"a name" = frem nnan arcp float %20, 2.5
  %narrow = trunc nuw i32 %8 to i8
  %broad = zext nneg i8 %narrow to i64
  %real = uitofp nneg i64 %broad to double
  %less = icmp samesign ult i32 %a, %b
  %unordered = fcmp nsz uno float %x, %"a name"
  %pick = select ninf i1 %less, float %x, float 0.0, !unpredictable !{}
  %moved = getelementptr nusw [4 x i8], <2 x ptr> %pointers, i64 1, <2 x i32> <i32 0, i32 3>
  %addresses = ptrtoint <2 x ptr> %moved to <2 x i64>
  %lane = extractelement <2 x i64> %addresses, i8 1
  %set = insertelement <2 x i64> poison, i64 %lane, i32 0
  %field = extractvalue { i8, [2 x float] } %pair, 1, 0
  %filled = insertvalue { i8, [2 x float] } %pair, float %field, 1, 1, !note !{!"after an index"}
  %mixed = shufflevector <2 x i64> %set, <2 x i64> %addresses, <2 x i32> <i32 3, i32 poison>
  ret <2 x i64> %mixed
}

define i32 @memory(ptr %p, i64 %n) {
entry:
  %slot = alloca i32
  %many = alloca [3 x i8], i64 %n, align 64
  %v = load volatile i32, ptr %p, align 1, !range !{i32 0, i32 5}
  store i32 %v, ptr %slot, align 4
  %w = load atomic i32, ptr %p syncscope("agent") acquire, align 4
  store atomic volatile i32 %w, ptr %p seq_cst, align 4
  %swapped = cmpxchg weak ptr %p, i32 %v, i32 0 syncscope("singlethread") acq_rel monotonic
  %old = atomicrmw volatile umax ptr %p, i32 1 release, align 8
  fence seq_cst
  %next = va_arg ptr %p, double
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %step, %loop ], [ %step, %loop ]
  %step = add i32 %i, 1
  switch i32 %step, label %loop [ i32 1, label %loop
                                  i32 -5, label %done ]
done:
  ret i32 %i
}

define void @calls(i32 %a, ...) personality ptr @personality {
  notail call void (i32, ...) @callee(i32 noundef 1, double 2.0) cold [ "deopt"(i32 %a), "empty"() ]
  %least = tail call nnan float @llvm.minnum(float 1.0, float 2.0)
  callbr void asm sideeffect inteldialect "jmp ${0:l}", "!i"() to label %try [label %tail]
try:
  invoke void (i32, ...) @callee(i32 2) to label %tail unwind label %pad
pad:
  %thrown = landingpad { ptr, i32 } cleanup catch ptr null filter [1 x ptr] [ptr @callee]
  resume { ptr, i32 } %thrown
tail:
  musttail call void (i32, ...) @callee(i32 %a, ...)
  ret void
}

define void @funclets() personality ptr @personality {
  invoke void @funclets() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %clean
handler:
  %catch = catchpad within %switch [ptr null, i32 64]
  catchret from %catch to label %done
clean:
  %cleanup = cleanuppad within none []
  cleanupret from %cleanup unwind to caller
done:
  unreachable
}
