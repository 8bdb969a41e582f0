; run: O0 O2
; Where an index is narrower than a pointer, `ptrmask` keeps the pointer's upper bits.

target datalayout = "p1:64:64:64:32"

@addresses = global <2 x i64> <i64 4294967311, i64 8589934623>

define i32 @main() {
  %numbers = load volatile <2 x i64>, ptr @addresses
  %pointers = inttoptr <2 x i64> %numbers to <2 x ptr addrspace(1)>
  %masked = call <2 x ptr addrspace(1)> @llvm.ptrmask.v2p1.v2i32(<2 x ptr addrspace(1)> %pointers, <2 x i32> <i32 8, i32 16>)
  %bits = ptrtoint <2 x ptr addrspace(1)> %masked to <2 x i64>
  %differs = icmp ne <2 x i64> %bits, <i64 4294967304, i64 8589934608>
  %lanes = bitcast <2 x i1> %differs to i2
  %status = zext i2 %lanes to i32
  ret i32 %status
}

declare <2 x ptr addrspace(1)> @llvm.ptrmask.v2p1.v2i32(<2 x ptr addrspace(1)>, <2 x i32>)
