//! What both fuzz targets ask of a reader: any input is refused or accepted, and what is accepted can be printed.

use ir::Function;
use read::{Detail, Scratch, Source};

pub fn read_and_print(input: &[u8]) {
    for detail in [Detail::HINTS, Detail::ALL] {
        let Ok((module, bodies)) = read::open(input, detail) else { continue };
        let mut scratch = Scratch::default();
        let functions = module.globals().filter(|&id| module.global(id).has_body()).map(|id| {
            let mut function = Function::default();
            bodies.read(&module, id, &mut scratch, &mut function).ok().map(|()| function)
        });
        // Every body is read, even after an error, as `coldcast check` does.
        let functions: Vec<_> = functions.collect();
        if detail == Detail::ALL && functions.iter().all(Option::is_some) {
            ir::print::module(&module, functions.iter().flatten());
        }
    }
}
