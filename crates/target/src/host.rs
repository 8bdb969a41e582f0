//! The machine that coldcast runs on.

/// The highest level of the architecture that this machine has. AArch64 has no such levels, so a common processor stands
/// for the features that it has.
pub fn host_cpu() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! has {
            ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        if has!("sse4.2" "popcnt" "cmpxchg16b") {
            return if has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "movbe") { "x86-64-v3" } else { "x86-64-v2" };
        }
    }
    #[cfg(target_arch = "aarch64")]
    {
        macro_rules! has {
            ($($feature:tt)*) => { $(std::arch::is_aarch64_feature_detected!($feature))&&* };
        }
        if has!("lse" "rdm" "crc" "aes" "sha2" "fp16" "dotprod" "rcpc") {
            return "neoverse-n1";
        }
    }
    if cfg!(target_arch = "aarch64") { "generic" } else { "x86-64" }
}
