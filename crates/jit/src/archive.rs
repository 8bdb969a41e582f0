//! Objects and static libraries that were made elsewhere, and the search for the objects that others need.

use emit::{Binding, Definition, Object};
use object::read::archive::{ArchiveFile, ArchiveOffset};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Error, shown};

const NO_OBJECTS: &str = "the JIT reads no COFF";

/// Reads an object file for this host.
pub fn read_object(file: &[u8]) -> Result<Object<'static>, Error> {
    let refused = |why: String| Error::new(None, format!("cannot load the object: {why}"));
    if cfg!(windows) {
        return Err(refused(NO_OBJECTS.into()));
    }
    emit::elf::read(target::Target::DEFAULT, file).map_err(refused)
}

/// A static library. A member is read when it is needed.
pub struct Archive {
    file: Vec<u8>,
    members: FxHashMap<Vec<u8>, ArchiveOffset>,
}

fn bad_archive(why: impl std::fmt::Display) -> Error {
    Error::new(None, format!("cannot load the static library: {why}"))
}

impl Archive {
    pub fn parse(file: Vec<u8>) -> Result<Self, Error> {
        if cfg!(windows) {
            return Err(bad_archive(NO_OBJECTS));
        }
        let (archive, mut members) = (ArchiveFile::parse(&file[..]).map_err(bad_archive)?, FxHashMap::default());
        if archive.is_thin() {
            return Err(bad_archive("it is thin, and so only names its members"));
        }
        match archive.symbols().map_err(bad_archive)? {
            Some(symbols) => {
                for symbol in symbols {
                    let symbol = symbol.map_err(bad_archive)?;
                    members.entry(symbol.name().to_vec()).or_insert(symbol.offset());
                }
            }
            None if archive.members().next().is_some() => {
                return Err(bad_archive("it has no index, which `ranlib` adds"));
            }
            None => {}
        }
        Ok(Self { file, members })
    }

    pub fn member_defining(&self, name: &[u8]) -> Result<Option<Object<'static>>, Error> {
        let Some(&offset) = self.members.get(name) else { return Ok(None) };
        let member =
            ArchiveFile::parse(&self.file[..]).and_then(|archive| archive.member(offset)).map_err(bad_archive)?;
        let object = read_object(member.data(&self.file[..]).map_err(bad_archive)?);
        object
            .map(Some)
            .map_err(|error| Error::new(None, format!("{}, in the member `{}`", error.message, shown(member.name()))))
    }
}

/// Adds the objects that `supply` has for the names that these leave open, and so on for those.
///
/// `supply` is asked once for each name, and is told whether a definition is required. If not, the objects refer to the name
/// weakly, or have a weak definition.
pub fn gather<'o, E>(
    objects: &mut Vec<Object<'o>>,
    mut supply: impl FnMut(&[u8], bool) -> Result<Option<Object<'o>>, E>,
) -> Result<(), E> {
    fn names<'s>(object: &'s Object, are_defined: bool) -> impl Iterator<Item = &'s emit::Symbol<'s>> {
        let shared = object.symbols.iter().filter(|symbol| symbol.binding != Binding::Local);
        shared.filter(move |symbol| (symbol.definition != Definition::Undefined) == are_defined)
    }
    let (mut defined, mut asked) = (FxHashSet::default(), FxHashSet::default());
    let (mut noted, mut done) = (0, 0);
    while let Some(object) = objects.get(done) {
        let weak = names(object, true).filter(|symbol| symbol.binding == Binding::Weak).map(|symbol| (symbol, false));
        let open = names(object, false).map(|symbol| (symbol, symbol.binding != Binding::Weak)).chain(weak);
        for (name, is_required) in Vec::from_iter(open.map(|(symbol, is_required)| (symbol.name.to_vec(), is_required)))
        {
            for object in &objects[std::mem::replace(&mut noted, objects.len())..] {
                defined.extend(names(object, true).map(|symbol| symbol.name.to_vec()));
            }
            let is_open = !(is_required && defined.contains(&name));
            if is_open && asked.insert((name.clone(), is_required)) {
                objects.extend(supply(&name, is_required)?);
            }
        }
        done += 1;
    }
    Ok(())
}
