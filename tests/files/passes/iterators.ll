; opt: -O2
; Loops over iterators must come out as plain counted loops.
target datalayout = "e-i64:64-n8:16:32:64"
target triple = "x86_64-unknown-linux-gnu"

declare void @use(i64)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; The iterator holds the address of its counter, as numba's does.
define void @counter_behind_a_struct(i64 %n) {
entry:
  %count = alloca i64
  %iterator = alloca { ptr, i64 }
  store i64 0, ptr %count
  %half = insertvalue { ptr, i64 } poison, ptr %count, 0
  %whole = insertvalue { ptr, i64 } %half, i64 %n, 1
  store { ptr, i64 } %whole, ptr %iterator
  br label %head
head:
  %loaded = load { ptr, i64 }, ptr %iterator
  %p = extractvalue { ptr, i64 } %loaded, 0
  %end = extractvalue { ptr, i64 } %loaded, 1
  %i = load i64, ptr %p
  %more = icmp slt i64 %i, %end
  br i1 %more, label %body, label %done
body:
  %next = add nsw i64 %i, 1
  store i64 %next, ptr %p
  call void @use(i64 %i)
  br label %head
done:
  ret void
}

define internal { i64, i64 } @next(ptr %counter, i64 %end) {
entry:
  %i = load i64, ptr %counter
  %more = icmp ult i64 %i, %end
  br i1 %more, label %some, label %join
some:
  %next = add nuw i64 %i, 1
  store i64 %next, ptr %counter
  br label %join
join:
  %tag = phi i64 [ 0, %entry ], [ 1, %some ]
  %half = insertvalue { i64, i64 } poison, i64 %tag, 0
  %whole = insertvalue { i64, i64 } %half, i64 %i, 1
  ret { i64, i64 } %whole
}

; The step must not become a select on the loop's own test, as Rust's `Range::next` invites.
define void @option(i64 %n) {
entry:
  %counter = alloca i64
  store i64 0, ptr %counter
  br label %head
head:
  %option = call { i64, i64 } @next(ptr %counter, i64 %n)
  %tag = extractvalue { i64, i64 } %option, 0
  %i = extractvalue { i64, i64 } %option, 1
  %is_some = trunc nuw i64 %tag to i1
  br i1 %is_some, label %body, label %done
body:
  call void @use(i64 %i)
  br label %head
done:
  ret void
}

; A pointer that is stored, moved as an integer and loaded is still that pointer.
define ptr @copied_pointer(ptr %p) {
  %from = alloca ptr
  %to = alloca i64
  store ptr %p, ptr %from
  %bits = load i64, ptr %from
  store i64 %bits, ptr %to
  %same = load ptr, ptr %to
  ret ptr %same
}

; One that the program casts may point into another object.
define ptr @cast_pointer(ptr %p) {
  %from = alloca ptr
  store ptr %p, ptr %from
  %bits = load i64, ptr %from
  %cast = inttoptr i64 %bits to ptr
  ret ptr %cast
}

; `NonNull::new`.
define ptr @null_or_itself(ptr %p) {
  %is_null = icmp eq ptr %p, null
  %r = select i1 %is_null, ptr null, ptr %p
  ret ptr %r
}

define internal void @wrapper(ptr %p) "target-features"="+avx2" {
  store volatile i8 0, ptr %p
  ret void
}

; Its frame is too large to inline, but for the call that only its caller can take in.
define internal void @lacks_feature() {
  %slot = alloca [2000 x i8]
  call void @wrapper(ptr %slot)
  ret void
}

define void @has_feature() "target-features"="+avx2" {
  call void @lacks_feature()
  ret void
}

define void @lacks_it_too() {
  call void @lacks_feature()
  ret void
}

; A slice's iterator returns null for `None`. The pointer that walks is null only if its start is.
define void @walk(ptr nonnull %start, ptr %end) {
entry:
  br label %head
head:
  %p = phi ptr [ %start, %entry ], [ %next, %body ]
  %is_null = icmp eq ptr %p, null
  br i1 %is_null, label %done, label %body
body:
  store volatile i8 0, ptr %p
  %next = getelementptr inbounds i8, ptr %p, i64 4
  %more = icmp ne ptr %next, %end
  br i1 %more, label %head, label %done
done:
  ret void
}

; A channel of a pixel is loaded by itself, unless the load is volatile.
define i8 @channels(ptr %p) {
  %pixel = load i24, ptr %p
  %kept = load volatile i24, ptr %p
  %shifted = lshr i24 %pixel, 8
  %green = trunc i24 %shifted to i8
  %red = trunc i24 %kept to i8
  %r = udiv i8 %green, %red
  ret i8 %r
}
