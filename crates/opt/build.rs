//! Compiles `rules/*.rules` into the table that the combiner walks.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=rules");
    let mut paths = fs::read_dir("rules")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "rules"));
    paths.sort();

    let (mut all, mut files) = (Vec::new(), String::new());
    for path in paths {
        let text = fs::read_to_string(&path)?;
        match rules::parse(&text) {
            Ok(rules) => all.extend(rules),
            Err(error) => {
                let line = text[..error.span.start].matches('\n').count() + 1;
                println!("cargo::error={}:{line}: {}", path.display(), error.message);
            }
        }
        files += &format!("({:?}, {text:?}),\n", path.file_name().unwrap_or_default());
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    let tables = rules::compile(&all).map_err(|error| format!("{}: {}", all[error.rule].name, error.message))?;
    fs::write(out.join("table.rs"), tables.table().source())?;
    fs::write(out.join("files.rs"), format!("&[{files}]"))?;
    Ok(())
}
