; compile: --target aarch64-unknown-linux-gnu
; error: the target `aarch64-unknown-linux-gnu` is not supported
