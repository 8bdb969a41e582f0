//! The objects that are kept from one build of a crate to the next.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::{COLDCAST, folder_with, run};

const MAIN: &str = "mod same { pub fn three() -> i32 { 3 } }
    mod edited;
    pub fn sum() -> i32 { same::three() + edited::number() }
    fn main() { std::process::exit(sum()) }";

struct Crate(TempDir);

impl Crate {
    fn new() -> Self {
        Self(folder_with(&[("top.rs", MAIN), ("user.rs", "fn main() { std::process::exit(top::sum()) }")]))
    }

    /// Builds it as a program or as a library, with `number` in one of its modules.
    fn check(&self, kind: &str, number: i32) {
        self.check_with(COLDCAST, kind, &format!("pub fn number() -> i32 {{ {number} }}"), number);
    }

    fn check_with(&self, coldcast: &str, kind: &str, edited: &str, number: i32) {
        fs::write(self.0.path().join("edited.rs"), edited).unwrap();
        let mut rustc = run(&self.0, coldcast, "rustc top.rs --edition=2021 -Awarnings -Cincremental=kept");
        rustc.args(["--crate-type", kind]).assert().success().stderr("");
        if kind == "rlib" {
            run(&self.0, coldcast, "rustc user.rs --edition=2021 --extern top=libtop.rlib -o top").assert().success();
        }
        run(&self.0, self.0.path().join("top"), "").assert().code(3 + number);
    }

    fn cache(&self) -> PathBuf {
        fs::read_dir(self.0.path().join("kept/coldcast")).unwrap().next().unwrap().unwrap().path()
    }

    /// Each with the time at which it was written.
    fn entries(&self) -> BTreeMap<PathBuf, SystemTime> {
        let files = fs::read_dir(self.cache()).unwrap().map(Result::unwrap).filter(|file| file.file_name() != "lock");
        files.map(|file| (file.path(), file.metadata().unwrap().modified().unwrap())).collect()
    }
}

#[test]
fn an_edit_replaces_one_entry() {
    for kind in ["bin", "rlib"] {
        let top = Crate::new();
        top.check(kind, 1);
        let before = top.entries();
        top.check(kind, 2);
        let after = top.entries();
        assert!(after.len() == before.len() && after.len() >= 3, "{after:?}");
        assert_eq!(after.iter().filter(|(path, time)| before.get(*path) != Some(time)).count(), 1, "{kind}");
    }
}

#[test]
fn damage_and_leftovers_are_cleared_away() {
    let top = Crate::new();
    top.check("bin", 1);
    let sound: Vec<_> = top.entries().into_keys().map(|path| (fs::read(&path).unwrap(), path)).collect();
    let (mut flipped, cut) = (sound[0].0.clone(), &sound[1].0[..100]);
    *flipped.last_mut().unwrap() ^= 1;
    for ((_, path), damaged) in sound.iter().zip([&flipped, cut, &sound[0].0]) {
        fs::write(path, damaged).unwrap();
    }
    fs::write(top.cache().join(".tmp123456"), "half").unwrap();
    top.check("bin", 1);
    assert_eq!(top.entries().len(), sound.len());
    assert!(sound.iter().all(|(bytes, path)| fs::read(path).unwrap() == *bytes));
}

#[test]
fn a_build_does_without_a_cache_that_is_held_or_cannot_be_made() {
    let top = Crate::new();
    top.check("bin", 1);
    let (before, lock) = (top.entries(), File::open(top.cache().join("lock")).unwrap());
    lock.lock().unwrap();
    top.check("bin", 2);
    assert_eq!(top.entries(), before);

    let root = top.0.path().join("kept/coldcast");
    fs::remove_dir_all(&root).unwrap();
    fs::write(&root, "not a folder").unwrap();
    top.check("bin", 3);
}

#[test]
fn another_build_of_coldcast_takes_no_entry() {
    let top = Crate::new();
    top.check("bin", 1);
    let (before, other) = (top.entries(), top.0.path().join("other"));
    // A child of this process must not be the one to have it open for writing.
    run(&top.0, "sh", "-c").args(["cp \"$0\" other && echo >>other", COLDCAST]).assert().success();
    top.check_with(other.to_str().unwrap(), "bin", "pub fn number() -> i32 { 1 }", 1);
    assert!(top.entries().keys().all(|path| !before.contains_key(path)));
}

#[test]
fn a_file_that_assembly_includes_is_read_again() {
    let top = Crate::new();
    let edited = r#"std::arch::global_asm!(".globl blob; blob: .incbin \"blob\"");
        extern "C" { static blob: u8; }
        pub fn number() -> i32 { unsafe { blob.into() } }"#;
    for number in [1, 2] {
        fs::write(top.0.path().join("blob"), [number]).unwrap();
        top.check_with(COLDCAST, "bin", edited, number.into());
    }
}

#[test]
fn the_folder_of_a_crate_that_is_no_longer_built_goes() {
    let top = Crate::new();
    let folders = [("old", 8), ("recent", 6)].map(|(name, days)| {
        let folder = top.0.path().join("kept/coldcast").join(name);
        fs::create_dir_all(&folder).unwrap();
        let last_use = SystemTime::now() - Duration::from_hours(24 * days);
        File::create(folder.join("lock")).unwrap().set_modified(last_use).unwrap();
        folder
    });
    top.check("bin", 1);
    assert_eq!(folders.map(|folder| folder.exists()), [false, true]);
}
