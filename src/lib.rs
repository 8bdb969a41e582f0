//! A fast optimising compiler for LLVM IR, with no LLVM inside.
