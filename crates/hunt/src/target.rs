//! The targets that tests run programs for, and how each is linked and started on this machine.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    X86_64,
    I686,
    /// Programs run under qemu, unless this is the host.
    Aarch64,
    /// Programs run under wine. Both are linked with MinGW's C library.
    Mingw,
    Msvc,
    /// Programs run under `runtime/macos.c`, which is for AArch64 Linux.
    Macos,
    /// For the optimiser alone.
    BigEndian,
}

const FOR_AARCH64: [&str; 2] = ["--target=aarch64-linux-gnu", "-fuse-ld=lld"];
const FOR_MINGW: [&str; 3] = ["--target=x86_64-w64-windows-gnu", "-fuse-ld=lld", "-static"];
/// There is no SDK, so the loader finds every import by its name alone.
const FOR_MACOS: [&str; 4] = [
    "--target=arm64-apple-macos13",
    "-fuse-ld=lld",
    "-nostdlib",
    "-Wl,-undefined,dynamic_lookup,-fixup_chains,-dead_strip",
];

static MACOS_LOADER: LazyLock<PathBuf> = LazyLock::new(|| build_runtime("macos", &FOR_AARCH64, "loader"));
static WINDOWS_RUNTIME: LazyLock<PathBuf> = LazyLock::new(|| build_runtime("windows", &[FOR_MINGW[0], "-c"], "o"));

/// A folder in cargo's `target/`.
fn built(folder: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target").join(folder)
}

/// Compiles a file of `runtime/` into cargo's `target/`. Other processes may be doing the same.
fn build_runtime(name: &str, flags: &[&str], extension: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (source, folder) = (root.join("runtime").join(name).with_extension("c"), built("hunt"));
    std::fs::create_dir_all(&folder).expect("cargo's folder can be written");
    let scratch = tempfile::tempdir_in(&folder).expect("cargo's folder can be written");
    let [draft, done] = [scratch.path(), &folder].map(|folder| folder.join(name).with_extension(extension));
    let mut clang = Command::new("clang-22");
    clang.args(flags).args(["-std=gnu23", "-O1", "-Wall", "-Wextra", "-Werror"]).arg(source).arg("-o").arg(&draft);
    assert!(clang.status().is_ok_and(|status| status.success()), "{clang:?} failed");
    std::fs::rename(draft, &done).expect("cargo's folder can be written");
    done
}

impl Target {
    pub const HOST: Self = if cfg!(target_arch = "aarch64") { Self::Aarch64 } else { Self::X86_64 };

    pub fn triple(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64-unknown-linux-gnu",
            Self::I686 => "i686-unknown-linux-gnu",
            Self::Aarch64 => "aarch64-unknown-linux-gnu",
            Self::Mingw => "x86_64-w64-windows-gnu",
            Self::Msvc => "x86_64-pc-windows-msvc",
            Self::Macos => "arm64-apple-macos13",
            Self::BigEndian => "powerpc64-unknown-linux-gnu",
        }
    }

    pub(crate) fn pointer_bits(self) -> u32 {
        if self == Self::I686 { 32 } else { 64 }
    }

    pub fn has_x87(self) -> bool {
        !matches!(self, Self::Aarch64 | Self::Macos)
    }

    pub fn is_windows(self) -> bool {
        matches!(self, Self::Mingw | Self::Msvc)
    }

    /// Whether the libraries that its programs are linked with compute with `fp128`.
    pub fn has_quads(self) -> bool {
        !self.is_windows()
    }

    /// The compiler driver that links for this target. [`Self::libraries`] come after the objects.
    pub fn linker(self) -> Command {
        let (driver, flags): (_, &[&str]) = match self {
            Self::Aarch64 if self != Self::HOST => ("clang-22", &FOR_AARCH64),
            Self::Mingw | Self::Msvc => ("clang-22", &FOR_MINGW),
            Self::Macos => ("clang-22", &FOR_MACOS),
            Self::I686 => ("cc", &["-m32"]),
            _ => ("cc", &[]),
        };
        let mut command = Command::new(driver);
        command.args(flags);
        if self.is_windows() {
            // As much stack as Linux gives.
            command.arg("-Wl,--stack,0x800000").arg(&*WINDOWS_RUNTIME);
        }
        command
    }

    pub fn libraries(self) -> &'static [&'static str] {
        if self == Self::Macos { &[] } else { &["-lm"] }
    }

    /// The command that starts a program of this target, which the linker was given this path for.
    pub fn runner(self, program: &Path) -> Command {
        let mut command = match self {
            Self::Macos => Self::Aarch64.runner(&MACOS_LOADER),
            Self::Mingw | Self::Msvc => {
                // With its heap at a random place, wine now and then finds its own addresses taken.
                let mut wine = Command::new("setarch");
                wine.args(["--addr-no-randomize", "wine"])
                    .env("WINEDEBUG", "-all")
                    .env("WINEPATH", built("hosts/wine"))
                    .arg(program.with_extension("exe"));
                return wine;
            }
            Self::Aarch64 if self != Self::HOST => {
                let mut qemu = Command::new("qemu-aarch64");
                qemu.args(["-L", "/usr/aarch64-linux-gnu"]);
                qemu
            }
            _ => return Command::new(program),
        };
        command.arg(program);
        command
    }

    /// The command as `.ci/emulated` has built it for this target.
    pub fn hosted_coldcast(self) -> PathBuf {
        let host = if self.is_windows() { "x86_64-pc-windows-gnu" } else { self.triple() };
        built("hosts").join(host).join("debug/coldcast")
    }

    pub(crate) fn header(self) -> String {
        let layout = match self {
            Self::X86_64 => "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128",
            Self::I686 => "e-m:e-p:32:32-i128:128-f64:32:64-f80:32-n8:16:32-S128",
            Self::Aarch64 => "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32",
            Self::Mingw | Self::Msvc => "e-m:w-i64:64-i128:128-f80:128-n8:16:32:64-S128",
            Self::Macos => "e-m:o-i64:64-i128:128-n32:64-S128-Fn32",
            Self::BigEndian => "E-m:e-i64:64-n32:64",
        };
        format!("target datalayout = \"{layout}\"\ntarget triple = \"{}\"\n", self.triple())
    }

    /// Has a generated module, which is written for Linux, throw and jump as this target does.
    pub(crate) fn adapt(self, module: &str) -> String {
        // Windows' `longjmp` unwinds to the frame that a second argument of `_setjmp` names, if that is not null.
        let plain_jumps = || {
            let adapt = |line: &str| match line.split_once("@_setjmp(") {
                Some((start, rest)) if line.starts_with("declare") => format!("{start}@_setjmp(ptr, {rest}"),
                Some((start, rest)) => format!("{start}@_setjmp({}", rest.replacen(')', ", ptr null)", 1)),
                None => line.to_owned(),
            };
            module.split_inclusive('\n').map(adapt).collect::<String>()
        };
        match self {
            Self::Mingw => plain_jumps().replace("__gcc_personality_v0", "__gcc_personality_seh0"),
            Self::Msvc => crate::funclets::in_place_of_landing_pads(&plain_jumps()),
            _ => module.to_owned(),
        }
    }
}
