//! Turns the bitcode that rustc wrote into machine code, in files and in archives.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
use coldcast::{Level, Module, Options, SplitDebug};
use object::read::archive::ArchiveFile;
use rayon::prelude::*;

use super::object_cache::{Entry, ObjectCache};
use super::{jobserver, lto};
use crate::input::{Contents, Input};
use crate::report::{self, Outcome};
use crate::rules::{self, RuleFiles};
use crate::{os, output};

const BITCODE_MAGIC: [u8; 4] = *b"BC\xc0\xde";
const ARCHIVE_MAGIC: [u8; 4] = *b"!<ar";

/// As much as the main thread usually has, which is what the compiler's limits on depth allow for.
const STACK_BYTES: usize = 8 << 20;

/// The options of rustc, after their `-C`, that leave no trace in the IR.
pub const SWITCHES: [&str; 4] = ["no-vectorize-loops", "no-vectorize-slp", "embed-bitcode", "split-debuginfo"];

/// What rustc was asked for.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    level: Level,
    vectorize: bool,
    slp_vectorize: bool,
    keeps_ir: bool,
    splits_debug_info: bool,
}

impl Effort {
    pub fn new(optimizes: bool, has_switch: impl Fn(&str) -> bool) -> Self {
        let [no_loops, no_slp, keeps_ir, splits_debug_info] = SWITCHES.map(has_switch);
        let level = if optimizes { Level::O2 } else { Level::O0 };
        Self { level, vectorize: !no_loops, slp_vectorize: !no_slp, keeps_ir, splits_debug_info }
    }
}

fn starts_with(path: &Path, magic: [u8; 4]) -> bool {
    let mut start = [0; 4];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok_and(|()| start == magic)
}

pub fn is_bitcode_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "o") && starts_with(path, BITCODE_MAGIC)
}

pub fn may_hold_bitcode(path: &Path) -> bool {
    starts_with(path, BITCODE_MAGIC) || starts_with(path, ARCHIVE_MAGIC)
}

/// Compiles the bitcode of one crate.
pub struct CrateCompiler {
    effort: Effort,
    rules: RuleFiles,
    cache: Option<ObjectCache>,
}

/// The machine code of one codegen unit.
struct Object {
    bytes: Contents,
    /// Where the cache has it.
    path: Option<PathBuf>,
}

impl CrateCompiler {
    pub fn new(effort: Effort, cache_folder: Option<&Path>) -> Outcome<Self> {
        let rules = RuleFiles::load(&rules::named_by_variable())?;
        let options = format!("{effort:?} {:?}", rules.contents());
        let cache = cache_folder.and_then(|folder| ObjectCache::open(folder, &options).ok());
        Ok(Self { effort, rules, cache })
    }

    /// Compiles each file, and gives the objects' paths. Those that the cache does not hold are put in `folder`.
    pub fn compile_files(&mut self, files: &[PathBuf], folder: &Path) -> Outcome<Vec<PathBuf>> {
        self.for_each_module(files.iter().enumerate().collect(), |this, (number, file), options| {
            let input = Input::load(file)?;
            let object = this.compile(input.name(), input.bytes(), file, options)?;
            if let Some(path) = object.path {
                return Ok(path);
            }
            let path = folder.join(format!("{number}.o"));
            output::write(&path, |out| out.write_all(&object.bytes))?;
            Ok(path)
        })
    }

    /// Replaces an object or an archive, whole or not at all, by one with machine code in place of bitcode.
    pub fn compile_in_place(&mut self, path: &Path) -> Outcome {
        let input = Input::load(path)?;
        if input.bytes().starts_with(&BITCODE_MAGIC) {
            let objects = self.for_each_module(vec![()], |this, (), options| {
                this.compile(input.name(), input.bytes(), path, options)
            })?;
            return output::write(path, |out| out.write_all(&objects[0].bytes));
        }

        let failed = |error: &dyn Display| report::error(format_args!("cannot rewrite {}: {error}", path.display()));
        let members = read_members(input.bytes()).map_err(|error| failed(&error))?;
        let is_bitcode = |member: &Member| member.bytes.starts_with(&BITCODE_MAGIC);
        let bitcode: Vec<_> = members.iter().filter(|member| is_bitcode(member)).collect();
        if bitcode.is_empty() {
            return Ok(());
        }
        let objects = self.for_each_module(bitcode, |this, member, options| {
            this.compile(&format!("{}({})", input.name(), member.name), member.bytes, path, options)
        })?;
        let (mut objects, mut rebuilt) = (objects.iter(), Vec::new());
        for member in members {
            let object = if is_bitcode(&member) { objects.next() } else { None };
            let bytes = object.map_or(member.bytes, |object| &object.bytes);
            rebuilt.push(NewArchiveMember::new(bytes, &DEFAULT_OBJECT_READER, member.name));
        }
        let is_thin = false;
        output::write_file(path, |out| write_archive_to_stream(out, &rebuilt, ArchiveKind::Gnu, is_thin, None))
    }

    /// `home` is the file that rustc has put the bitcode in.
    fn compile(&self, name: &str, bitcode: &[u8], home: &Path, options: &Options) -> Outcome<Object> {
        let place = self.cache.as_ref().map(|cache| (cache, cache.key(bitcode)));
        if let Some(Entry { path, object }) = place.and_then(|(cache, key)| cache.find(key)) {
            return Ok(Object { bytes: object, path: Some(path) });
        }
        let mut compiled = Module::new(name, bitcode).generate(options).map_err(report::failure)?;
        if self.effort.keeps_ir {
            lto::carrier::embed(&mut compiled, bitcode);
        }
        let split = compiled.split_debug();
        // Its name may have been remapped, and no longer say where rustc would write it.
        if let Some((name, bytes)) = &split {
            let name = PathBuf::from(os::string_from_bytes(name.to_vec()));
            output::write(&home.with_file_name(name.file_name().unwrap_or_default()), |out| out.write_all(bytes))?;
        }
        let bytes = compiled.to_bytes();
        let path = match place {
            Some((cache, key)) if compiled.is_self_contained() && split.is_none() => cache.store(key, &bytes).ok(),
            _ => None,
        };
        Ok(Object { bytes: Contents::Read(bytes), path })
    }

    /// Has `work` deal with every module, even if one fails, on as many threads as the build system can spare.
    ///
    /// At `-O0` several are compiled side by side. The optimiser holds all of a module in memory, so it has one at a time.
    fn for_each_module<T: Send, R: Send>(
        &mut self,
        modules: Vec<T>,
        work: impl Fn(&Self, T, &Options) -> Outcome<R> + Sync,
    ) -> Outcome<Vec<R>> {
        let (slots, effort) = (jobserver::take(), self.effort);
        let side_by_side = if effort.level == Level::O0 { slots.count.min(modules.len()).max(1) } else { 1 };
        let options = self
            .rules
            .apply(crate::options(slots.count / side_by_side))?
            .level(effort.level)
            .vectorize(effort.vectorize)
            .slp_vectorize(effort.slp_vectorize)
            .split_debug(if effort.splits_debug_info { SplitDebug::InFile } else { SplitDebug::Off })
            .function_sections(true)
            .data_sections(true);
        let work = |module| work(self, module, &options);
        let threads = rayon::ThreadPoolBuilder::new().num_threads(side_by_side).stack_size(STACK_BYTES);
        let outcomes: Vec<_> = if side_by_side > 1
            && let Ok(pool) = threads.build()
        {
            pool.install(|| modules.into_par_iter().with_max_len(1).map(work).collect())
        } else {
            modules.into_iter().map(work).collect()
        };
        if let Some(cache) = &mut self.cache {
            cache.remove_unused();
        }
        outcomes.into_iter().collect()
    }
}

struct Member<'a> {
    /// Several may have the same.
    name: String,
    bytes: &'a [u8],
}

fn read_members(archive: &[u8]) -> object::Result<Vec<Member<'_>>> {
    let mut members = Vec::new();
    for member in ArchiveFile::parse(archive)?.members() {
        let member = member?;
        members.push(Member { name: String::from_utf8_lossy(member.name()).into(), bytes: member.data(archive)? });
    }
    Ok(members)
}
