; compile: --target riscv64-unknown-linux-gnu
; error: the target `riscv64-unknown-linux-gnu` is not supported
