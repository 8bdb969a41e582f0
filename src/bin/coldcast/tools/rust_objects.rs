//! Turns the bitcode that rustc wrote into machine code, in files and in archives.

use std::borrow::Cow;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{Cursor, Read};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
use coldcast::{Compiled, Level, Module, Options};
use object::read::archive::ArchiveFile;
use rayon::prelude::*;

use super::jobserver;
use crate::input::Input;
use crate::output;
use crate::report::{self, Outcome};

const BITCODE_MAGIC: [u8; 4] = *b"BC\xc0\xde";
const ARCHIVE_MAGIC: [u8; 4] = *b"!<ar";

/// As much as the main thread usually has, which is what the compiler's limits on depth allow for.
const STACK_BYTES: usize = 8 << 20;

/// The options of rustc, after their `-C`, that turn a vectoriser off. They leave no trace in the IR.
pub const VECTORIZER_SWITCHES: [&str; 2] = ["no-vectorize-loops", "no-vectorize-slp"];

/// How far rustc was asked to optimise.
#[derive(Clone, Copy)]
pub struct Effort {
    level: Level,
    vectorize: bool,
    slp_vectorize: bool,
}

impl Effort {
    pub fn new(optimizes: bool, has_switch: impl Fn(&str) -> bool) -> Self {
        let [vectorize, slp_vectorize] = VECTORIZER_SWITCHES.map(|switch| !has_switch(switch));
        Self { level: if optimizes { Level::O2 } else { Level::O0 }, vectorize, slp_vectorize }
    }
}

fn starts_with(path: &Path, magic: [u8; 4]) -> bool {
    let mut start = [0; 4];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok_and(|()| start == magic)
}

pub fn is_bitcode_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "o") && starts_with(path, BITCODE_MAGIC)
}

/// Compiles what is bitcode in an object or an archive. Any other file, or none, is left as it is.
pub fn compile_in_place(path: &Path, effort: Effort) -> Outcome {
    if starts_with(path, BITCODE_MAGIC) {
        return compile_files(&[(path.into(), path.into())], effort);
    }
    if starts_with(path, ARCHIVE_MAGIC) { compile_archive(path, effort) } else { Ok(()) }
}

/// Compiles each input to its output.
pub fn compile_files(files: &[(PathBuf, PathBuf)], effort: Effort) -> Outcome {
    for_each_module(files.iter().collect(), effort, |(input, output), options| {
        let compiled = generate(&Input::load(input)?.module(), options)?;
        output::write(output, |out| compiled.write_object(out))
    })
}

/// Replaces an archive, whole or not at all, by one with machine code in place of each member of bitcode.
fn compile_archive(path: &Path, effort: Effort) -> Outcome {
    let failed = |error: &dyn Display| report::error(format_args!("cannot rewrite {}: {error}", path.display()));
    let archive = fs::read(path).map_err(|error| failed(&error))?;
    let mut members = read_members(&archive).map_err(|error| failed(&error))?;
    let bitcode: Vec<_> = members.iter_mut().filter(|member| member.bytes.starts_with(&BITCODE_MAGIC)).collect();
    if bitcode.is_empty() {
        return Ok(());
    }
    for_each_module(bitcode, effort, |member, options| {
        let name = format!("{}({})", path.display(), member.name);
        let mut object = Vec::new();
        let compiled = generate(&Module::new(&name, &member.bytes), options)?;
        compiled.write_object(&mut object).map_err(|error| failed(&error))?;
        member.bytes = object.into();
        Ok(())
    })?;

    let members: Vec<_> = members
        .into_iter()
        .map(|Member { name, bytes }| NewArchiveMember::new(bytes, &DEFAULT_OBJECT_READER, name))
        .collect();
    let (mut rebuilt, is_thin) = (Cursor::new(Vec::new()), false);
    write_archive_to_stream(&mut rebuilt, &members, ArchiveKind::Gnu, is_thin, None).map_err(|error| failed(&error))?;
    output::write(path, |out| out.write_all(rebuilt.get_ref()))
}

struct Member<'a> {
    /// Several may have the same.
    name: String,
    bytes: Cow<'a, [u8]>,
}

fn read_members(archive: &[u8]) -> object::Result<Vec<Member<'_>>> {
    let mut members = Vec::new();
    for member in ArchiveFile::parse(archive)?.members() {
        let member = member?;
        members
            .push(Member { name: String::from_utf8_lossy(member.name()).into(), bytes: member.data(archive)?.into() });
    }
    Ok(members)
}

/// The process is about to end, which frees the result much more quickly.
fn generate(module: &Module, options: &Options) -> Outcome<ManuallyDrop<Compiled<'static>>> {
    module.generate(options).map(ManuallyDrop::new).map_err(report::failure)
}

/// Has `compile` deal with every module, even if one fails, on as many threads as the build system can spare.
///
/// At `-O0` several are compiled side by side. The optimiser holds all of a module in memory, so it has one at a time.
fn for_each_module<T: Send>(
    modules: Vec<T>,
    effort: Effort,
    compile: impl Fn(T, &Options) -> Outcome + Sync,
) -> Outcome {
    let slots = jobserver::take();
    let side_by_side = if effort.level == Level::O0 { slots.count.min(modules.len()).max(1) } else { 1 };
    let options = crate::options(slots.count / side_by_side)
        .level(effort.level)
        .vectorize(effort.vectorize)
        .slp_vectorize(effort.slp_vectorize)
        .function_sections(true)
        .data_sections(true);
    let compile = |module| compile(module, &options);
    let threads = rayon::ThreadPoolBuilder::new().num_threads(side_by_side).stack_size(STACK_BYTES);
    let outcomes: Vec<_> = if side_by_side > 1
        && let Ok(pool) = threads.build()
    {
        pool.install(|| modules.into_par_iter().with_max_len(1).map(compile).collect())
    } else {
        modules.into_iter().map(compile).collect()
    };
    outcomes.into_iter().collect()
}
