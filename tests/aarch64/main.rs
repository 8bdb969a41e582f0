//! Programs for AArch64 must print what clang's builds of them print. They run under qemu, unless that is the host.

mod atomics;
mod host;
#[path = "../native/mod.rs"]
mod native;
mod neon;
mod program;

use hunt::Target;

use self::native::{COLDCAST, Workspace};

const CLANG: &[&str] = &["clang-22", "--target=aarch64-linux-gnu"];
const OURS: &[&str] = &[COLDCAST, "cc", "--target=aarch64-linux-gnu"];

fn printed(workspace: &Workspace, objects: &[&str]) -> String {
    let output = workspace.link_and_run(Target::Aarch64, objects);
    assert!(output.status.success(), "{objects:?}: {}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
