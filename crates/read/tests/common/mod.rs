use coldcast_read::Source;
use coldcast_read::{Detail, Diagnostic, Scratch};
use ir::Function;

/// Reads a whole module, and prints it.
pub fn print(input: &[u8], detail: Detail) -> Result<String, Vec<Diagnostic>> {
    let (module, bodies) = coldcast_read::open(input, detail)?;
    let (mut scratch, mut functions) = (Scratch::default(), Vec::new());
    for id in module.globals().filter(|&id| module.global(id).has_body()) {
        let mut function = Function::default();
        bodies.read(&module, id, &mut scratch, &mut function)?;
        functions.push(function);
    }
    Ok(String::from_utf8_lossy(&ir::print::module(&module, &functions)).into_owned())
}
