//! Link-time optimisation, with any linker.
//!
//! Each object [carries](carrier) its IR beside its machine code, so a first link needs nothing special. What that link
//! loaded and what it exports is then known from the linker itself, whatever archives, scripts and shared libraries had a
//! say. The IR of the objects that it loaded is compiled as one program, and a second link has that in their place.
//!
//! The first link is also the judge of the second. If that fails, or exports other symbols, then the linker has done
//! something that the IR cannot follow, and the program is linked from its machine code, with a warning.

pub mod carrier;
mod command;
mod loaded;
mod scripts;
mod symbols;

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Stdio;

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
use coldcast::{Module, Options, Program, Reaction};

pub use self::command::Link;
use self::loaded::{File, Loaded};
use self::scripts::Scripts;
use self::symbols::Resolution;
use super::{Finished, jobserver};
use crate::input::Input;
use crate::report::{self, Outcome, Reported};
use crate::rules::{self, RuleFiles};
use crate::{os, output};

/// Runs a linker's command, so that the objects which carry IR are optimised together.
pub fn link(link: &Link) -> Finished {
    if !link.makes_whole_program() {
        return super::run(&mut link.command(&link.args));
    }
    let mut first = link.command(&link.args);
    // GNU's linker names the members of archives only if it is asked twice.
    let traced = first.args(["-t", "-t"]).output().map_err(|error| super::cannot_start(&first, &error))?;
    let files =
        if traced.status.success() && link.output().is_file() { loaded::files(&traced.stdout)? } else { Vec::new() };
    let mut loaded = Loaded::new(&files, link)?;
    let (scripts, defined_twice) = (Scripts::of(link, &loaded.scripts), loaded.defined_twice());
    let redirected = link.redirected_symbols().into_iter().chain(scripts.assigned_symbols());
    loaded.leave_out(&HashSet::from_iter(redirected.chain(defined_twice)));
    if loaded.carriers().next().is_none() {
        if link.has_own_report() {
            return super::run(&mut link.command(&link.args));
        }
        super::pass_on(&traced.stderr);
        return super::check(traced.status);
    }
    match link_again(link, &loaded, &scripts) {
        Ok(()) => Ok(()),
        Err(Failure::Unlike(cause)) => {
            report::warn(format_args!("{} is linked without link-time optimisation: {cause}", link.output().display()));
            super::run(&mut link.command(&link.args))
        }
        Err(Failure::Reported(reported)) => {
            // A build system would take the first link's output for the result.
            let _ = fs::remove_file(link.output());
            Err(reported.into())
        }
    }
}

enum Failure {
    Reported(Reported),
    /// How the second link differs from the first.
    Unlike(String),
}

impl From<Reported> for Failure {
    fn from(reported: Reported) -> Self {
        Self::Reported(reported)
    }
}

fn link_again(link: &Link, loaded: &Loaded, scripts: &Scripts) -> Result<(), Failure> {
    if let Some(name) = &loaded.bitcode {
        return Err(Failure::Unlike(format!("{name} is LLVM's bitcode")));
    }
    let folder = super::scratch_folder()?;
    let resolution = Resolution::new(loaded, link, scripts, Input::load(&link.output())?.bytes());
    let object = folder.path().join("lto.o");
    compile(link, loaded, &resolution, &object)?;

    let mut second = link.command(&arguments_with(&object, link, loaded, &resolution, folder.path())?);
    let linked = second.stdout(Stdio::inherit()).output().map_err(|error| super::cannot_start(&second, &error))?;
    if !linked.status.success() {
        let messages = String::from_utf8_lossy(&linked.stderr);
        return Err(Failure::Unlike(format!("with it, the linker says\n{}", messages.trim_end())));
    }
    if let Some(name) = resolution.changed_export(Input::load(&link.output())?.bytes()) {
        return Err(Failure::Unlike(format!(
            "it would change whether `{}` is exported",
            String::from_utf8_lossy(name)
        )));
    }
    super::pass_on(&linked.stderr);
    Ok(())
}

/// The link's arguments, with `object` in place of all that it holds.
fn arguments_with(
    object: &Path,
    link: &Link,
    loaded: &Loaded,
    resolution: &Resolution,
    folder: &Path,
) -> Outcome<Vec<OsString>> {
    let mut args = Vec::new();
    // What the program no longer refers to may still have been loaded for its constructors.
    for name in &resolution.loaded_for {
        args.extend(["-u".into(), os::string_from_bytes(name.to_vec())]);
    }
    let mut replacements = vec![None; link.args.len()];
    for (number, file) in loaded.files.iter().enumerate() {
        let replacement = if file.is_archive {
            let Some(archive) = rewrite_archive(file, resolution, &folder.join(number.to_string()))? else {
                continue;
            };
            vec![archive]
        } else if file.objects.iter().any(|object| object.ir.is_some()) {
            Vec::new()
        } else {
            continue;
        };
        for span in &file.arguments {
            replacements[span.clone()].fill(Some(Vec::new()));
            replacements[span.start] = Some(replacement.clone());
        }
    }
    let with_ir = loaded.files.iter().filter(|file| file.objects.iter().any(|object| object.ir.is_some()));
    let first = with_ir.flat_map(|file| &file.arguments).map(|span| link.eager_position(span.start)).min();
    for (position, (arg, replacement)) in link.args.iter().zip(replacements).enumerate() {
        if Some(position) == first {
            args.push(object.into());
        }
        args.extend(replacement.unwrap_or_else(|| vec![arg.clone()]));
    }
    Ok(command::without_dependency_file(args))
}

fn compile(link: &Link, loaded: &Loaded, resolution: &Resolution, path: &Path) -> Result<(), Failure> {
    let modules = Vec::from_iter(loaded.carriers().filter_map(|object| Some(Module::new(&object.name, object.ir?))));
    let program = Program::new(&modules)
        .export_only(&resolution.visible)
        .defined_elsewhere(&resolution.replaced)
        .may_be_missing(&resolution.optional);
    let slots = jobserver::take();
    // Each of these has had its warning when its object was compiled.
    let options: Options = crate::options(slots.count).marked_calls(Reaction::Allow).large_frames(Reaction::Allow);
    // Scripts and options may name the section of any function or variable.
    let options = RuleFiles::load(&rules::named_by_variable())?
        .apply(options)?
        .relocation_model(link.relocation_model())
        .function_sections(true)
        .data_sections(true);
    let compiled = program.generate(&options).map_err(|error| Failure::Unlike(report::cause(&error).into()))?;
    let written = output::write(path, |out| compiled.write_object(out));
    // The process is about to end, which frees memory much more quickly.
    std::mem::forget(compiled);
    Ok(written?)
}

/// A copy of an archive, if it has to lose some members: those that the program holds, and those that were not loaded but
/// would be now that the program's references all stand ahead of the archive.
fn rewrite_archive(file: &File, resolution: &Resolution, folder: &Path) -> Outcome<Option<OsString>> {
    let stays = |object: &&loaded::Object| object.ir.is_none() && (object.is_loaded || !resolution.would_load(object));
    if file.arguments.is_empty() || file.objects.iter().all(|object| stays(&object)) {
        return Ok(None);
    }
    let kept = file.objects.iter().filter(stays);
    let members =
        Vec::from_iter(kept.map(|it| NewArchiveMember::new(it.bytes, &DEFAULT_OBJECT_READER, it.member.clone())));
    // `--exclude-libs` and scripts know an archive by its name.
    let path = folder.join(file.path.file_name().unwrap_or_default());
    let is_thin = false;
    let written =
        fs::create_dir(folder).and_then(|()| fs::File::create(&path)).map(BufWriter::new).and_then(|mut out| {
            write_archive_to_stream(&mut out, &members, ArchiveKind::Gnu, is_thin, None).and_then(|()| out.flush())
        });
    written.map_err(|error| report::error(format_args!("cannot write {}: {error}", path.display())))?;
    Ok(Some(path.into()))
}
