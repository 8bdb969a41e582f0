//! Compiles `src/gcd.ll` to an object, and has Cargo link it in.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use coldcast::{Module, Options};

fn main() -> Result<(), Box<dyn Error>> {
    let (source, object) = ("src/gcd.ll", Path::new(&env::var("OUT_DIR")?).join("gcd.o"));
    println!("cargo::rerun-if-changed={source}");
    let options = Options::new().target(&env::var("TARGET")?);
    fs::write(&object, Module::new(source, &fs::read(source)?).compile(&options)?)?;
    println!("cargo::rustc-link-arg={}", object.display());
    Ok(())
}
