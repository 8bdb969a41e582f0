//! Link-time optimisation, with any linker.
//!
//! Each object [carries](carrier) its IR beside its machine code, so a first link needs nothing special. What that link
//! loaded and what it exports is then known from the linker itself, whatever archives, scripts and shared libraries had a
//! say. The IR of the objects that it loaded is compiled as one program, and a second link has that in their place.

pub mod carrier;
mod command;
mod loaded;
mod symbols;

use std::ffi::OsString;
use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
use coldcast::{Module, Options, Program, Reaction};

pub use self::command::Link;
use self::loaded::{File, Loaded};
use self::symbols::Resolution;
use super::{Finished, jobserver};
use crate::input::Input;
use crate::report::{self, Outcome};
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
    loaded.leave_out(&link.redirected_symbols());
    if loaded.carriers().next().is_none() {
        if link.has_own_report() {
            return super::run(&mut link.command(&link.args));
        }
        super::pass_on(&traced.stderr);
        return super::check(traced.status);
    }
    let finished = link_again(link, &loaded);
    if finished.is_err() {
        // A build system would take the first link's output for the result.
        let _ = fs::remove_file(link.output());
    }
    finished
}

fn link_again(link: &Link, loaded: &Loaded) -> Finished {
    let folder = super::scratch_folder()?;
    let resolution = Resolution::new(loaded, link, &Input::load(link.output())?);
    let object = folder.path().join("lto.o");
    compile(link, loaded, &resolution, &object)?;

    let mut args = Vec::new();
    // What the program no longer refers to may still have been loaded for its constructors.
    for name in &resolution.loaded_for {
        args.extend(["-u".into(), os::string_from_bytes(name.to_vec())]);
    }
    let mut replacements = vec![None; link.args.len()];
    for (number, file) in loaded.files.iter().enumerate() {
        let replacement = if file.is_archive {
            let Some(archive) = rewrite_archive(file, &resolution, &folder.path().join(number.to_string()))? else {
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
    let first = with_ir.flat_map(|file| &file.arguments).map(|span| span.start).min();
    for (position, (arg, replacement)) in link.args.iter().zip(replacements).enumerate() {
        if Some(position) == first {
            args.push(object.clone().into());
        }
        args.extend(replacement.unwrap_or_else(|| vec![arg.clone()]));
    }
    super::run(&mut link.command(&command::without_dependency_file(args)))
}

fn compile(link: &Link, loaded: &Loaded, resolution: &Resolution, path: &Path) -> Outcome {
    let modules = Vec::from_iter(loaded.carriers().filter_map(|object| Some(Module::new(&object.name, object.ir?))));
    let program = Program::new(&modules).export_only(&resolution.visible).defined_elsewhere(&resolution.replaced);
    let slots = jobserver::take();
    // Each of these has had its warning when its object was compiled.
    let options: Options = crate::options(slots.count).marked_calls(Reaction::Allow).large_frames(Reaction::Allow);
    let drops_sections = link.drops_sections();
    let options = RuleFiles::load(&rules::named_by_variable())?
        .apply(options)?
        .relocation_model(link.relocation_model())
        .function_sections(drops_sections)
        .data_sections(drops_sections);
    let compiled = program.generate(&options).map_err(report::failure)?;
    let written = output::write(path, |out| compiled.write_object(out));
    // The process is about to end, which frees memory much more quickly.
    std::mem::forget(compiled);
    written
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
