; run: O0 O2
; linux: it starts POSIX threads
; link: -pthread
; Four threads update the same counters at once, each counter by another means. An update that is not atomic loses
; counts, and a 16-byte load that is torn shows two different halves.

@by_add = global i8 0
@by_nand = global i16 5
@by_xor = global i32 0
@by_wrap = global i64 0
@by_float = global double 0.0
@by_exchange = global i32 0
@pair = global i128 0, align 16
@lock = global i8 0
@locked = global i64 0
@ready = global i32 0

declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)
declare i32 @sched_yield()
declare void @abort()

define void @expect(i1 %holds) {
  br i1 %holds, label %yes, label %no
yes:
  ret void
no:
  call void @abort()
  unreachable
}

define ptr @work(ptr %unused) "target-features"="+cx16" {
entry:
  atomicrmw add ptr @ready, i32 1 seq_cst
  br label %wait
wait:
  call i32 @sched_yield()
  %ready = load atomic i32, ptr @ready acquire, align 4
  %all = icmp eq i32 %ready, 4
  br i1 %all, label %round, label %wait

round:
  %i = phi i32 [0, %wait], [%next, %critical]
  atomicrmw add ptr @by_add, i8 3 monotonic
  atomicrmw nand ptr @by_nand, i16 -1 acq_rel
  atomicrmw xor ptr @by_xor, i32 %i release
  atomicrmw uinc_wrap ptr @by_wrap, i64 99999 seq_cst
  atomicrmw fadd ptr @by_float, double 0.5 seq_cst
  atomicrmw add ptr @pair, i128 18446744073709551617 seq_cst
  %pair = load atomic i128, ptr @pair seq_cst, align 16
  %shifted = lshr i128 %pair, 64
  %high = trunc i128 %shifted to i64
  %low = trunc i128 %pair to i64
  %whole = icmp eq i64 %high, %low
  call void @expect(i1 %whole)
  br label %retry
retry:
  %guess = phi i32 [0, %round], [%seen, %retry]
  %more = add i32 %guess, 1
  %outcome = cmpxchg weak ptr @by_exchange, i32 %guess, i32 %more seq_cst monotonic
  %seen = extractvalue { i32, i1 } %outcome, 0
  %exchanged = extractvalue { i32, i1 } %outcome, 1
  br i1 %exchanged, label %take, label %retry
take:
  %held = atomicrmw xchg ptr @lock, i8 1 acquire
  %free = icmp eq i8 %held, 0
  br i1 %free, label %critical, label %yield
yield:
  call i32 @sched_yield()
  br label %take
critical:
  %count = load i64, ptr @locked
  %counted = add i64 %count, 1
  store i64 %counted, ptr @locked
  store atomic i8 0, ptr @lock release, align 1
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 100001
  br i1 %again, label %round, label %done
done:
  ret ptr null
}

define i32 @main() {
entry:
  %threads = alloca [3 x i64]
  br label %start
start:
  %i = phi i64 [0, %entry], [%j, %start]
  %thread = getelementptr i64, ptr %threads, i64 %i
  call i32 @pthread_create(ptr %thread, ptr null, ptr @work, ptr null)
  %j = add i64 %i, 1
  %starts = icmp ult i64 %j, 3
  br i1 %starts, label %start, label %own
own:
  call ptr @work(ptr null)
  br label %join
join:
  %k = phi i64 [0, %own], [%l, %join]
  %joined = getelementptr i64, ptr %threads, i64 %k
  %id = load i64, ptr %joined
  call i32 @pthread_join(i64 %id, ptr null)
  %l = add i64 %k, 1
  %joins = icmp ult i64 %l, 3
  br i1 %joins, label %join, label %check

; There were 400004 rounds.
check:
  %add = load i8, ptr @by_add
  %add.ok = icmp eq i8 %add, 140
  call void @expect(i1 %add.ok)
  %nand = load i16, ptr @by_nand
  %nand.ok = icmp eq i16 %nand, 5
  call void @expect(i1 %nand.ok)
  %xor = load i32, ptr @by_xor
  %xor.ok = icmp eq i32 %xor, 0
  call void @expect(i1 %xor.ok)
  %wrap = load i64, ptr @by_wrap
  %wrap.ok = icmp eq i64 %wrap, 4
  call void @expect(i1 %wrap.ok)
  %float = load double, ptr @by_float
  %float.ok = fcmp oeq double %float, 200002.0
  call void @expect(i1 %float.ok)
  %exchange = load i32, ptr @by_exchange
  %exchange.ok = icmp eq i32 %exchange, 400004
  call void @expect(i1 %exchange.ok)
  %pair = load i128, ptr @pair
  %pair.ok = icmp eq i128 %pair, u0x61a840000000000061a84
  call void @expect(i1 %pair.ok)
  %locked = load i64, ptr @locked
  %locked.ok = icmp eq i64 %locked, 400004
  call void @expect(i1 %locked.ok)
  ret i32 0
}
