//! The files of rules that a user names, and where their proofs are kept.

use std::env;
use std::path::{self, PathBuf};

use coldcast::{Options, Prover, Rule};
use etcetera::BaseStrategy;

use crate::input::Input;
use crate::report::{self, Outcome};

/// Lists files of rules for `cc`, `cargo` and `llc`, which have no flags of their own, as `PATH` lists folders.
pub const VARIABLE: &str = "COLDCAST_RULES";

pub fn named_by_variable() -> Vec<PathBuf> {
    let list = env::var_os(VARIABLE).unwrap_or_default();
    let named = env::split_paths(&list).filter(|file| !file.as_os_str().is_empty());
    named.map(|file| path::absolute(&file).unwrap_or(file)).collect()
}

pub fn caching_prover() -> Prover {
    match etcetera::choose_base_strategy() {
        Ok(folders) => Prover::new().cache(folders.cache_dir().join("coldcast").join("proofs")),
        Err(_) => Prover::new(),
    }
}

pub struct RuleFiles(Vec<Input>);

impl RuleFiles {
    pub fn load(files: &[PathBuf]) -> Outcome<Self> {
        files.iter().map(|file| Input::load(file)).collect::<Outcome<_>>().map(Self)
    }

    pub fn contents(&self) -> Vec<&[u8]> {
        self.0.iter().map(Input::bytes).collect()
    }

    pub fn parse(&self, options: &Options) -> Outcome<Vec<Rule>> {
        let mut rules = Vec::new();
        for input in &self.0 {
            rules.extend(Rule::parse(input.name(), input.bytes(), options).map_err(report::failure)?);
        }
        Ok(rules)
    }

    /// Proves the rules, and has the optimiser apply them.
    pub fn apply(&self, options: Options) -> Outcome<Options> {
        let rules = self.parse(&options)?;
        if rules.is_empty() { Ok(options) } else { options.rules(&rules, &caching_prover()).map_err(report::failure) }
    }
}
