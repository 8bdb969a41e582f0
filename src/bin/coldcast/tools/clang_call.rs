//! One command line of clang's driver, read just far enough to tell the two commonest kinds.
//!
//! To start clang takes ten times as long as to compile a small file. For those two kinds it is started only once.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::flag_list::FlagList;

const STOPS_EARLY: [&str; 7] = ["-E", "-M", "-MM", "-fsyntax-only", "--version", "-dumpmachine", "-dumpversion"];
const SOURCE_EXTENSIONS: [&str; 8] = ["c", "i", "C", "cc", "cpp", "cxx", "c++", "ii"];
const LINKED_EXTENSIONS: [&str; 3] = ["o", "a", "so"];

/// A command line whose every flag is in `clang_driver.flags`.
pub struct Call<'a> {
    /// Each with the next word, if that is its value.
    flags: Vec<(&'a str, Option<&'a OsStr>)>,
    inputs: Vec<&'a Path>,
}

/// `-c` with one file of C or C++.
#[derive(Debug, PartialEq)]
pub struct OneObject<'a> {
    pub source: &'a Path,
    pub object: PathBuf,
}

impl<'a> Call<'a> {
    pub fn read(args: &'a [OsString]) -> Option<Self> {
        let known = FlagList::parse(include_str!("clang_driver.flags"));
        let (mut args, mut call) = (args.iter(), Self { flags: Vec::new(), inputs: Vec::new() });
        while let Some(arg) = args.next() {
            match arg.as_encoded_bytes().first() {
                Some(b'-') => {
                    let flag = arg.to_str().filter(|flag| known.contains(flag))?;
                    let value = if known.takes_next_word(flag) { Some(args.next()?.as_os_str()) } else { None };
                    call.flags.push((flag, value));
                }
                // A file of further arguments.
                Some(b'@') => return None,
                _ => call.inputs.push(arg.as_ref()),
            }
        }
        Some(call)
    }

    fn has(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.flags.iter().any(|(flag, _)| is_wanted(flag))
    }

    /// Whether clang only preprocesses, answers a question, or links.
    pub fn generates_no_code(&self) -> bool {
        self.has(|flag| STOPS_EARLY.contains(&flag) || flag.starts_with("-print-"))
            || self.inputs.iter().all(|input| has_extension(input, &LINKED_EXTENSIONS))
    }

    pub fn is_for_32_bits(&self) -> bool {
        let mut widths = self.flags.iter().filter(|(flag, _)| matches!(*flag, "-m16" | "-m32" | "-mx32" | "-m64"));
        widths.next_back().is_some_and(|(flag, _)| *flag == "-m32")
    }

    pub fn one_object(&self) -> Option<OneObject<'a>> {
        let [source] = self.inputs[..] else { return None };
        // The source may have to be read again, which a pipe cannot be.
        if !self.has(|flag| flag == "-c") || !has_extension(source, &SOURCE_EXTENSIONS) || !source.is_file() {
            return None;
        }
        let object = match self.flags.iter().rfind(|(flag, _)| flag.starts_with("-o")) {
            Some(&(_, path)) => path?.into(),
            None => Path::new(source.file_name()?).with_extension("o"),
        };
        Some(OneObject { source, object })
    }

    /// The arguments to put before the user's, so that a file of dependencies is still named after `object`, and still
    /// speaks of it, when the output goes elsewhere.
    pub fn dependency_defaults(&self, object: &Path) -> Vec<OsString> {
        let mut defaults = Vec::new();
        if self
            .has(|flag| matches!(flag, "-MD" | "-MMD") || flag.starts_with("-Wp,-MD,") || flag.starts_with("-Wp,-MMD,"))
        {
            defaults.extend(["-MF".into(), object.with_extension("d").into()]);
            if !self.has(|flag| matches!(flag, "-MT" | "-MQ")) {
                defaults.extend(["-MQ".into(), object.into()]);
            }
        }
        defaults
    }
}

fn has_extension(path: &Path, among: &[&str]) -> bool {
    path.extension().and_then(OsStr::to_str).is_some_and(|extension| among.contains(&extension))
}

#[cfg(test)]
mod tests {
    use super::Call;

    #[test]
    fn a_value_is_neither_a_flag_nor_an_input() {
        for (line, generates_no_code) in [
            ("-E a.c", Some(true)),
            ("a.o -lm -o b.c libc.a", Some(true)),
            ("a.c -Xlinker -E", Some(false)),
            ("a.o -o -E a.c", Some(false)),
            ("-x c a.o", None),
            ("a.o @more.o", None),
            ("a.o -o", None),
        ] {
            let args: Vec<_> = line.split(' ').map(Into::into).collect();
            assert_eq!(Call::read(&args).map(|call| call.generates_no_code()), generates_no_code, "{line}");
        }
    }
}
