//! Finds `build.rustc-wrapper` where cargo would. Stable cargo has no command that prints its configuration.
//!
//! A file that cannot be read or parsed is passed over, since cargo is about to complain of it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use toml::de::DeTable;

/// Cargo refuses files that include each other, but only after they have been read here.
const MOST_NESTING: u32 = 8;

/// `args` are cargo's.
pub fn wrapper(args: &[OsString]) -> Option<OsString> {
    let here = env::current_dir().ok()?;
    let mut args = args.iter().take_while(|&arg| arg != "--").map(|arg| arg.to_string_lossy());
    let mut given = Vec::new();
    while let Some(arg) = args.next() {
        if arg == "--config" {
            given.extend(args.next().map(String::from));
        } else if let Some(setting) = arg.strip_prefix("--config=") {
            given.push(setting.into());
        }
    }
    let from_arguments = given.iter().rev().find_map(|setting| match here.join(setting) {
        path if path.is_file() => in_file(&path, 0),
        _ => in_text(setting, &here, &here, 0),
    });
    let from_environment = || Some(program(&env::var("CARGO_BUILD_RUSTC_WRAPPER").ok()?, &here));
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let mut folders = here.ancestors().map(|folder| folder.join(".cargo")).chain(home.map(|home| here.join(home)));
    let in_folder = |folder: PathBuf| {
        let file = ["config", "config.toml"].map(|name| folder.join(name)).into_iter().find(|file| file.exists())?;
        in_file(&file, 0)
    };
    from_arguments.or_else(from_environment).or_else(|| folders.find_map(in_folder))
}

fn in_file(path: &Path, nesting: u32) -> Option<OsString> {
    let folder = path.parent()?;
    in_text(&fs::read_to_string(path).ok()?, folder, folder.parent().unwrap_or(folder), nesting)
}

/// Included files count from `folder`, and a program from `root`.
fn in_text(text: &str, folder: &Path, root: &Path, nesting: u32) -> Option<OsString> {
    let table = DeTable::parse(text).ok()?.into_inner();
    if let Some(wrapper) = table.get("build").and_then(|build| build.get_ref().get("rustc-wrapper")) {
        return Some(program(wrapper.get_ref().as_str()?, root));
    }
    if nesting == MOST_NESTING {
        return None;
    }
    table.get("include")?.get_ref().as_array()?.iter().rev().find_map(|included| {
        let path = included.get_ref().get("path").unwrap_or(included);
        in_file(&folder.join(path.get_ref().as_str()?), nesting + 1)
    })
}

/// A bare name is looked for on the `PATH`.
fn program(name: &str, root: &Path) -> OsString {
    if name.contains(std::path::is_separator) { root.join(name).into() } else { name.into() }
}
