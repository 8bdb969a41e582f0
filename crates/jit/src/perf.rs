//! The file in which `perf` looks for the names of code that no file holds.

use std::io::{self, Write};

use emit::{Definition, Object, SymbolKind};

use crate::image::Image;
use crate::{os, shown};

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
    os::perf_map()?.write_all(&lines)
}
