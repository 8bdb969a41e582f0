; check
; error: LLVM no longer has it as a constant expression
; In a function this would become an instruction, but an initializer has nowhere to put one.
@low = global i64 and (i64 ptrtoint (ptr @low to i64), i64 7)
