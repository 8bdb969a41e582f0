//! What a link has loaded, from the list that the linker prints when it is asked to trace.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;
use object::{Object as _, ObjectKind, ObjectSymbol};

use super::{Link, carrier};
use crate::input::Input;
use crate::os;
use crate::report::{self, Outcome};

const BITCODE: &[u8] = b"BC\xc0\xde";

/// A file that the trace names.
pub struct Traced {
    path: PathBuf,
    input: Input,
    /// The members of it that the trace names, each with its place there, and the place of the file itself.
    members: HashMap<Vec<u8>, usize>,
    order: usize,
    /// For an archive that only holds paths, the files that those name.
    outside: Vec<Input>,
}

pub struct Loaded<'a> {
    pub files: Vec<File<'a>>,
    /// The linker's scripts that stood for libraries.
    pub scripts: Vec<&'a [u8]>,
    /// A file of LLVM's bitcode, whose symbols only the linker knows.
    pub bitcode: Option<String>,
}

/// An archive, or one object.
pub struct File<'a> {
    pub path: &'a Path,
    pub is_archive: bool,
    /// Where the command line names it. If nowhere, it cannot be replaced, and so its IR is not used.
    pub arguments: Vec<Range<usize>>,
    pub objects: Vec<Object<'a>>,
}

pub struct Object<'a> {
    /// What messages call it, and what its archive does.
    pub name: String,
    pub member: String,
    pub bytes: &'a [u8],
    pub is_loaded: bool,
    /// Of several members with one name, the trace does not say which were loaded. They all count as that.
    pub has_namesake: bool,
    /// Objects were loaded in this order.
    pub order: usize,
    /// Only one that was loaded has any.
    pub ir: Option<&'a [u8]>,
}

/// A symbol that other objects can see.
pub struct Symbol<'a> {
    pub name: &'a [u8],
    pub is_defined: bool,
    pub strength: Strength,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    Weak,
    Common,
    Strong,
}

impl<'a> Object<'a> {
    pub fn symbols(&self) -> Vec<Symbol<'a>> {
        let Ok(file) = object::File::parse(self.bytes) else { return Vec::new() };
        let strength = |symbol: &object::Symbol| match (symbol.is_weak(), symbol.is_common()) {
            (_, true) => Strength::Common,
            (true, _) => Strength::Weak,
            _ => Strength::Strong,
        };
        let symbol = |symbol: object::Symbol<'a, '_>| Symbol {
            // A version follows an `@`.
            name: symbol.name_bytes().unwrap_or_default().split(|&byte| byte == b'@').next().unwrap_or_default(),
            is_defined: !symbol.is_undefined(),
            strength: strength(&symbol),
        };
        file.symbols().filter(ObjectSymbol::is_global).map(symbol).collect()
    }
}

/// A line's file, and its member if it names one. Linkers write `archive(member)`, and GNU's `(archive)member`.
fn file_and_member(line: &[u8]) -> Option<(PathBuf, Option<&[u8]>)> {
    let file = |bytes: &[u8]| Some(PathBuf::from(os::string_from_bytes(bytes.to_vec()))).filter(|path| path.is_file());
    let line = line.strip_prefix(b"trace: ").unwrap_or(line);
    if let Some(path) = file(line) {
        return Some((path, None));
    }
    let (inside, separator) =
        line.strip_suffix(b")").map(|rest| (rest, b'(')).or(line.strip_prefix(b"(").map(|rest| (rest, b')')))?;
    let mut cuts = (0..inside.len()).filter(|&at| inside[at] == separator);
    cuts.find_map(|at| Some((file(&inside[..at])?, Some(&inside[at + 1..]))))
}

pub fn files(trace: &[u8]) -> Outcome<Vec<Traced>> {
    let (mut files, mut numbers) = (Vec::<Traced>::new(), HashMap::new());
    for (order, (path, member)) in trace.split(|&byte| byte == b'\n').filter_map(file_and_member).enumerate() {
        let number = *numbers.entry(path.clone()).or_insert(files.len());
        if number == files.len() {
            let input = Input::load(&path)?;
            let outside = members_outside(&path, input.bytes())?;
            files.push(Traced { path, input, members: HashMap::new(), order, outside });
        }
        if let Some(member) = member {
            files[number].members.entry(member.into()).or_insert(order);
        }
    }
    Ok(files)
}

fn members_outside(path: &Path, bytes: &[u8]) -> Outcome<Vec<Input>> {
    let Some(archive) = ArchiveFile::parse(bytes).ok().filter(ArchiveFile::is_thin) else { return Ok(Vec::new()) };
    let load = |name: &[u8]| Input::load(&path.with_file_name(os::string_from_bytes(name.to_vec())));
    archive.members().flatten().map(|member| load(member.name())).collect()
}

impl<'a> Loaded<'a> {
    pub fn new(traced: &'a [Traced], link: &Link) -> Outcome<Self> {
        let mut loaded = Self { files: Vec::new(), scripts: Vec::new(), bitcode: None };
        let mut stems = HashMap::<_, usize>::new();
        for file in traced {
            *stems.entry(file.path.file_stem()).or_default() += 1;
        }
        let plain: HashMap<_, _> =
            traced.iter().filter_map(|file| Some((file.path.canonicalize().ok()?, file.order))).collect();
        let mut in_thin_archives = HashSet::new();
        for file @ Traced { path, input, order, .. } in traced {
            let (bytes, arguments) = (input.bytes(), link.arguments_for(path, stems[&path.file_stem()] > 1));
            let (is_archive, objects) = match (ArchiveFile::parse(bytes), object::File::parse(bytes)) {
                (Ok(archive), _) => {
                    in_thin_archives
                        .extend(file.outside.iter().filter_map(|member| Path::new(member.name()).canonicalize().ok()));
                    (true, members_of(file, &archive, &plain, !arguments.is_empty())?)
                }
                (_, Ok(object)) if object.kind() == ObjectKind::Relocatable => {
                    let ir = if arguments.len() == 1 { carrier::ir_of(&object) } else { None };
                    let (name, member) = (input.name().into(), String::new());
                    (
                        false,
                        vec![Object { name, member, bytes, is_loaded: true, has_namesake: false, order: *order, ir }],
                    )
                }
                (_, Ok(_)) => continue,
                (_, Err(_)) if bytes.starts_with(BITCODE) => {
                    loaded.bitcode = Some(input.name().into());
                    continue;
                }
                (_, Err(_)) => {
                    loaded.scripts.push(bytes);
                    continue;
                }
            };
            if let Some(member) = objects.iter().find(|member| member.is_loaded && member.bytes.starts_with(BITCODE)) {
                loaded.bitcode = Some(member.name.clone());
            }
            loaded.files.push(File { path, is_archive, arguments, objects });
        }
        // GNU's linker names such a member by its own path.
        let is_member = |file: &File| file.path.canonicalize().is_ok_and(|path| in_thin_archives.contains(&path));
        loaded.files.retain(|file| file.is_archive || !file.arguments.is_empty() || !is_member(file));
        Ok(loaded)
    }

    /// Every object that was loaded, in order.
    pub fn objects(&self) -> Vec<&Object<'a>> {
        let mut objects =
            Vec::from_iter(self.files.iter().flat_map(|file| &file.objects).filter(|object| object.is_loaded));
        objects.sort_by_key(|object| object.order);
        objects
    }

    pub fn carriers(&self) -> impl Iterator<Item = &Object<'a>> {
        self.objects().into_iter().filter(|object| object.ir.is_some())
    }

    /// The symbols that have two strong definitions, as `-z muldefs` allows.
    pub fn defined_twice(&self) -> Vec<&'a [u8]> {
        let symbols = self.objects().into_iter().filter(|object| !object.has_namesake).flat_map(Object::symbols);
        let strong = symbols.filter(|symbol| symbol.is_defined && symbol.strength == Strength::Strong);
        let mut seen = HashSet::new();
        strong.map(|symbol| symbol.name).filter(|name| !seen.insert(*name)).collect()
    }

    /// Uses the machine code of the objects that define any of these symbols.
    pub fn leave_out(&mut self, names: &HashSet<&[u8]>) {
        for object in self.files.iter_mut().flat_map(|file| &mut file.objects).filter(|object| object.ir.is_some()) {
            if !names.is_empty()
                && object.symbols().iter().any(|symbol| symbol.is_defined && names.contains(symbol.name))
            {
                object.ir = None;
            }
        }
    }
}

/// `plain` has the place in the trace of each file that it names by its own path.
fn members_of<'a>(
    file: &'a Traced,
    archive: &ArchiveFile<'a>,
    plain: &HashMap<PathBuf, usize>,
    can_replace: bool,
) -> Outcome<Vec<Object<'a>>> {
    let failed = |error: &dyn Display| report::error(format_args!("cannot read {}: {error}", file.input.name()));
    let members = archive.members().collect::<Result<Vec<_>, _>>().map_err(|error| failed(&error))?;
    let mut counts = HashMap::<_, usize>::new();
    for member in &members {
        *counts.entry(member.name()).or_default() += 1;
    }
    let mut objects = Vec::new();
    for (number, member) in members.iter().enumerate() {
        let mut order = file.members.get(member.name()).copied();
        let bytes = match file.outside.get(number) {
            Some(outside) => {
                let by_path = Path::new(outside.name()).canonicalize().ok().and_then(|path| plain.get(&path).copied());
                order = order.or(file.members.get(outside.name().as_bytes()).copied()).or(by_path);
                outside.bytes()
            }
            None => member.data(file.input.bytes()).map_err(|error| failed(&error))?,
        };
        let has_namesake = counts[member.name()] > 1;
        let has_ir = order.is_some() && can_replace && !has_namesake;
        let ir = if has_ir { object::File::parse(bytes).ok().and_then(|object| carrier::ir_of(&object)) } else { None };
        let member = String::from_utf8_lossy(member.name()).into_owned();
        let name = format!("{}({member})", file.input.name());
        objects.push(Object {
            name,
            member,
            bytes,
            is_loaded: order.is_some(),
            has_namesake,
            order: order.unwrap_or(0),
            ir,
        });
    }
    Ok(objects)
}
