//! The names of passes, and of the stages after which a function can be printed.

use opt::Pass;

use crate::Error;

/// The name and a summary of each pass that [`Options::passes`](crate::Options::passes) takes.
///
/// Many also answer to the names of LLVM's passes that do the same job, such as `instcombine`. A release may add
/// passes, and change what each one finds.
///
/// ```
/// assert!(coldcast::passes().any(|(name, _summary)| name == "sroa"));
/// ```
pub fn passes() -> impl Iterator<Item = (&'static str, &'static str)> {
    Pass::ALL.iter().map(|pass| (pass.name(), pass.summary()))
}

/// The name and a summary of each stage that [`Options::print_after`](crate::Options::print_after) takes. Every pass
/// is one, and the back end's come after them.
///
/// ```
/// for (name, summary) in coldcast::stages() {
///     println!("{name:28}{summary}");
/// }
/// ```
pub fn stages() -> impl Iterator<Item = (&'static str, &'static str)> {
    Stage::all().map(|stage| (stage.name(), stage.summary()))
}

/// A point in a compilation at which a function can be printed. This is the only list of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Pass(Pass),
    BackEnd(driver::Stage),
}

impl Stage {
    fn all() -> impl Iterator<Item = Self> {
        Pass::ALL.iter().copied().map(Self::Pass).chain(driver::Stage::ALL.map(Self::BackEnd))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pass(pass) => pass.name(),
            Self::BackEnd(stage) => stage.name(),
        }
    }

    fn summary(self) -> &'static str {
        match self {
            Self::Pass(pass) => pass.summary(),
            Self::BackEnd(stage) => stage.summary(),
        }
    }
}

pub(crate) fn parse_passes(list: &str) -> Result<Vec<Pass>, Error> {
    parse_list(list, Pass::from_name)
}

pub(crate) fn parse_stages(list: &str) -> Result<Vec<Stage>, Error> {
    if list == "all" {
        return Ok(Stage::all().collect());
    }
    parse_list(list, |name| {
        Pass::from_name(name).map(Stage::Pass).or_else(|| Stage::all().find(|stage| stage.name() == name))
    })
}

fn parse_list<T>(list: &str, find: impl Fn(&str) -> Option<T>) -> Result<Vec<T>, Error> {
    let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
    names.map(|name| find(name).ok_or_else(|| Error::placeless(format!("there is no pass `{name}`")))).collect()
}
