//! The file in which `perf` looks for the names of code that no file holds.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;

use emit::{Definition, Object, SymbolKind};

use crate::image::Image;
use crate::shown;

pub fn append(objects: &[Object], image: &Image) -> io::Result<()> {
    let mut lines = Vec::new();
    for (index, object) in objects.iter().enumerate() {
        for symbol in object.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function) {
            if let Definition::At(section, offset) = symbol.definition
                && let Some(address) = image.address(index, (section, offset))
            {
                writeln!(lines, "{address:x} {:x} {}", symbol.size, shown(&symbol.name))?;
            }
        }
    }
    // Anyone can put a link in that directory.
    let path = format!("/tmp/perf-{}.map", std::process::id());
    File::options().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(path)?.write_all(&lines)
}
