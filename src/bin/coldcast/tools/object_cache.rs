//! The objects of a crate's last build, so that a codegen unit which has not changed is not compiled again.
//!
//! An entry is a plain object named `KEY-CHECKSUM.o`. The key is a hash of the bitcode, the options and coldcast's own
//! executable, so no entry is stale. The checksum is a hash of the object, and is checked at every use, so one that is
//! damaged or cut short is only compiled again.
//!
//! Each crate has a folder, which one process holds at a time, and which keeps only what its last build used. A cache that
//! cannot be had or written to costs time and nothing else.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use twox_hash::XxHash3_128;

use crate::input::Contents;
use crate::os;

const LOCK: &str = "lock";

/// A crate's folder goes when it has not been built for this long. Cargo leaves one behind with each change of features,
/// of flags or of compiler.
const LONGEST_IDLE: Duration = Duration::from_hours(7 * 24);

pub struct ObjectCache {
    folder: PathBuf,
    /// The hash of all that decides an object besides its bitcode.
    context: u128,
    /// The file of each key, as the folder was found.
    stored: HashMap<Key, PathBuf>,
    used: Mutex<HashSet<PathBuf>>,
    _lock: File,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(u128);

pub struct Entry {
    pub path: PathBuf,
    pub object: Contents,
}

pub fn hash(bytes: &[u8]) -> u128 {
    XxHash3_128::oneshot(bytes)
}

/// Tells this build of coldcast from any other, whatever its version.
pub fn own_build() -> io::Result<u128> {
    Ok(hash(&Contents::of_file(File::open(std::env::current_exe()?)?)?))
}

impl ObjectCache {
    /// `options` has to differ wherever the code would.
    pub fn open(folder: &Path, options: &str) -> io::Result<Self> {
        if !folder.exists() {
            fs::create_dir_all(folder)?;
            remove_idle_neighbours(folder);
        }
        let lock = lock(folder)?;
        lock.set_modified(std::time::SystemTime::now())?;
        let mut stored = HashMap::new();
        for file in fs::read_dir(folder)? {
            let path = file?.path();
            if let Some(key) = key_of(&path) {
                stored.insert(key, path);
            }
        }
        let context = hash(format!("{:x} {options}", own_build()?).as_bytes());
        Ok(Self { folder: folder.into(), context, stored, used: Mutex::default(), _lock: lock })
    }

    pub fn key(&self, bitcode: &[u8]) -> Key {
        Key(hash([self.context, hash(bitcode)].map(u128::to_le_bytes).as_flattened()))
    }

    pub fn find(&self, key: Key) -> Option<Entry> {
        let path = self.stored.get(&key)?;
        let object = File::open(path).and_then(Contents::of_file).ok()?;
        if *path != self.path_of(key, &object) {
            return None;
        }
        self.note_use(path);
        Some(Entry { path: path.clone(), object })
    }

    pub fn store(&self, key: Key, object: &[u8]) -> io::Result<PathBuf> {
        let path = self.path_of(key, object);
        let mut file = os::new_file_in(&self.folder)?;
        file.write_all(object)?;
        file.persist(&path)?;
        self.note_use(&path);
        Ok(path)
    }

    /// Removes every entry that was neither found nor stored, and whatever a killed build has left.
    pub fn remove_unused(&mut self) {
        let used = self.used.get_mut().expect("nothing panics while it is locked");
        for file in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if file.file_name() != LOCK && !used.contains(&file.path()) {
                // The next build tries again.
                let _ = fs::remove_file(file.path());
            }
        }
    }

    fn path_of(&self, key: Key, object: &[u8]) -> PathBuf {
        self.folder.join(format!("{:032x}-{:032x}.o", key.0, hash(object)))
    }

    fn note_use(&self, path: &Path) {
        self.used.lock().expect("nothing panics while it is locked").insert(path.into());
    }
}

fn key_of(entry: &Path) -> Option<Key> {
    let (key, _checksum) = entry.file_name()?.to_str()?.split_once('-')?;
    u128::from_str_radix(key, 16).ok().map(Key)
}

/// The system takes the lock back from a process that is killed.
fn lock(folder: &Path) -> io::Result<File> {
    let file = File::options().create(true).append(true).open(folder.join(LOCK))?;
    file.try_lock()?;
    Ok(file)
}

fn remove_idle_neighbours(folder: &Path) {
    let Some(Ok(neighbours)) = folder.parent().map(fs::read_dir) else { return };
    for neighbour in neighbours.flatten().map(|entry| entry.path()) {
        let last_use = fs::metadata(neighbour.join(LOCK)).and_then(|lock| lock.modified());
        let is_idle = last_use.is_ok_and(|time| time.elapsed().is_ok_and(|idle| idle > LONGEST_IDLE));
        if is_idle && let Ok(_lock) = lock(&neighbour) {
            let _ = fs::remove_dir_all(&neighbour);
        }
    }
}
