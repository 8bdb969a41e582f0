//! Calls a function that `build.rs` compiled from LLVM IR.

unsafe extern "C" {
    safe fn gcd(a: u64, b: u64) -> u64;
}

fn main() {
    println!("{}", gcd(1071, 462));
}
