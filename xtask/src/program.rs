//! The benchmark's programs: each a driver under `programs/` and a pinned library, built into one module of IR.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::process::{command, run};

/// What the front end is asked for. No LLVM pass runs in any.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    /// The front end at `-O0`.
    Debug,
    /// The front end at `-O0 -g`.
    DebugInfo,
    /// The front end at `-O2`.
    Raw,
}

/// A folder's `program.toml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Manifest {
    language: String,
    /// The crate, as `name@version`, that holds the library's C sources.
    #[serde(rename = "crate")]
    package: Option<String>,
    sources: Vec<String>,
    include: Vec<String>,
    flags: Vec<String>,
    rounds: u32,
}

pub struct Program {
    pub name: String,
    pub folder: PathBuf,
    manifest: Manifest,
    /// Where everything that is built for this program goes.
    pub cache: PathBuf,
}

impl Program {
    /// The named programs, or all of them.
    pub fn select(names: &[String], cache: &Path) -> Result<Vec<Self>> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("programs");
        let folders = match names {
            [] => files(&root, "*/")?,
            _ => names.iter().map(|name| root.join(name)).collect(),
        };
        folders.into_iter().map(|folder| Self::load(folder, cache)).collect()
    }

    fn load(folder: PathBuf, cache: &Path) -> Result<Self> {
        let name = folder.file_name().context("a program needs a name")?.to_string_lossy().into_owned();
        let manifest = fs::read_to_string(folder.join("program.toml"));
        let manifest = toml::from_str(&manifest.with_context(|| format!("there is no program called {name}"))?)?;
        Ok(Self { cache: cache.join(&name), name, folder, manifest })
    }

    /// How many rounds make an optimised build run long enough to time.
    pub fn rounds(&self) -> u32 {
        self.manifest.rounds
    }

    /// The whole program as bitcode, built on first use.
    pub fn bitcode(&self, flavour: Flavour) -> Result<PathBuf> {
        let module = self.cache.join(match flavour {
            Flavour::Debug => "debug.bc",
            Flavour::DebugInfo => "debug-info.bc",
            Flavour::Raw => "raw.bc",
        });
        if !module.exists() {
            eprintln!("building {}", module.display());
            fs::create_dir_all(&self.cache)?;
            // An interrupted build must not leave something that looks finished.
            let partial = module.with_extension("partial");
            if self.is_rust() {
                self.build_with_rustc(flavour, &partial)
            } else {
                self.build_with_clang(flavour, &partial)
            }?;
            fs::rename(partial, &module)?;
        }
        Ok(module)
    }

    pub fn is_c(&self) -> bool {
        self.manifest.language == "c"
    }

    pub fn is_rust(&self) -> bool {
        self.manifest.language == "rust"
    }

    /// The files of a C or C++ program, and the flags that they need.
    pub fn sources(&self) -> Result<(Vec<PathBuf>, Vec<OsString>)> {
        let mut sources = files(&self.folder, "driver.*")?;
        let mut flags: Vec<OsString> = ["-fPIE", "-w", "-c"].map(Into::into).into();
        flags.extend(self.manifest.flags.iter().map(Into::into));
        if let Some(package) = &self.manifest.package {
            let root = self.fetch(package)?;
            for pattern in &self.manifest.sources {
                sources.extend(files(&root, pattern)?);
            }
            flags.extend(self.manifest.include.iter().flat_map(|folder| ["-I".into(), root.join(folder).into()]));
        }
        Ok((sources, flags))
    }

    fn build_with_clang(&self, flavour: Flavour, module: &Path) -> Result<()> {
        let (sources, flags) = self.sources()?;
        let level: &[&str] = match flavour {
            Flavour::Debug => &["-O0"],
            Flavour::DebugInfo => &["-O0", "-g"],
            Flavour::Raw => &["-O2", "-Xclang", "-disable-llvm-passes"],
        };
        let mut link = command!("llvm-link-22", "-o", module);
        for (index, source) in sources.iter().enumerate() {
            let part = self.cache.join(format!("part{index}.bc"));
            run(command!("clang-22", "-emit-llvm", source, "-o", &part).args(level).args(&flags))?;
            link.arg(part);
        }
        run(&mut link).map(drop)
    }

    /// Has cargo download `name@version`, and gives the folder of its sources.
    fn fetch(&self, package: &str) -> Result<PathBuf> {
        let (name, version) = package.split_once('@').context("a crate is given as name@version")?;
        let manifest = self.cache.join("Cargo.toml");
        fs::create_dir_all(&self.cache)?;
        let header = "[workspace]\n[package]\nname = 'fetch'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[dependencies]";
        fs::write(&manifest, format!("{header}\n{name} = {{ version = '={version}', default-features = false }}\n"))?;
        let listing = run(&mut command!(env!("CARGO"), "metadata", "--format-version=1", "--manifest-path", manifest))?;
        let listing: serde_json::Value = serde_json::from_slice(&listing.output)?;
        let found = listing["packages"].as_array().into_iter().flatten().find(|package| package["name"] == name);
        let path = found.and_then(|package| package["manifest_path"].as_str());
        Ok(Path::new(path.with_context(|| format!("cargo did not fetch {package}"))?).with_file_name(""))
    }

    fn build_with_rustc(&self, flavour: Flavour, module: &Path) -> Result<()> {
        let level = if flavour == Flavour::Raw { "2" } else { "0" };
        let has_debug_info = flavour == Flavour::DebugInfo;
        let target = module.with_extension("target");
        let mut cargo = command!(env!("CARGO"), "rustc", "--locked", "--release", "--target-dir", &target);
        cargo.args(["--", "--emit=llvm-bc"]).current_dir(&self.folder).envs([
            ("RUSTFLAGS", "-Cno-prepopulate-passes"),
            ("CARGO_PROFILE_RELEASE_LTO", "fat"),
            ("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1"),
            ("CARGO_PROFILE_RELEASE_OPT_LEVEL", level),
            ("CARGO_PROFILE_RELEASE_DEBUG", if has_debug_info { "true" } else { "false" }),
        ]);
        run(&mut cargo)?;
        let linked = files(&target, "release/deps/driver-*.bc")?.pop().context("rustc wrote no bitcode")?;
        let mut opt = command!("opt-22", "-passes=globaldce", linked, "-o", module);
        run(opt.args((!has_debug_info).then_some("--strip-debug"))).map(drop)
    }
}

/// The paths under `root` that match a pattern, in alphabetical order.
fn files(root: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let root = glob::Pattern::escape(root.to_str().context("the path is not UTF-8")?);
    Ok(glob::glob(&format!("{root}/{pattern}"))?.collect::<Result<_, _>>()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_manifest_loads() {
        let programs = Program::select(&[], Path::new("cache")).unwrap();
        assert!(programs.iter().any(|program| program.name == "sqlite"));
        assert!(programs.iter().all(|program| program.rounds() > 0));
    }
}
