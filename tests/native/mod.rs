//! Building and running generated programs.

use std::ops::Range;
use std::process::{Command, Output};

use hunt::Target;
use tempfile::TempDir;

pub const COLDCAST: &str = env!("CARGO_BIN_EXE_coldcast");

/// The range that `SEEDS` gives, or else the usual one.
#[allow(dead_code, reason = "some of the tests that share this file leave nothing to chance")]
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(seeds) = std::env::var("SEEDS") else { return usual };
    let (first, end) = seeds.split_once("..").expect("SEEDS is a range such as 0..100");
    first.parse().unwrap()..end.parse().unwrap()
}

/// A directory that is left to look at if a test fails.
pub struct Workspace(TempDir);

impl Workspace {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    #[allow(dead_code, reason = "few of the tests that share this file need it")]
    pub fn read(&self, name: &str) -> String {
        String::from_utf8(self.read_bytes(name)).unwrap()
    }

    pub fn read_bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn output(&self, command: &mut Command) -> Output {
        command.current_dir(&self.0).output().unwrap()
    }

    pub fn build(&self, command: &[&str]) {
        self.succeed(Command::new(command[0]).args(&command[1..]));
    }

    pub fn succeed(&self, command: &mut Command) {
        let output = self.output(command);
        assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn link_and_run(&self, target: Target, objects: &[&str]) -> Output {
        self.succeed(target.linker().args(objects).args(target.libraries()).args(["-o", "program"]));
        self.output(&mut target.runner(&self.0.path().join("program")))
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.disable_cleanup(true);
            eprintln!("The files are in {}.", self.0.path().display());
        }
    }
}
