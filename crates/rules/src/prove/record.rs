//! What has been settled about one rule, kept in a file so that no process need ask again.
//!
//! The file is named by a hash of what the rule means, in a folder for this build of the prover. Each line is a question,
//! a tab and the answer. It is locked while it is open, so of many compilers that start at once, one proves and the rest
//! wait. A file that cannot be had or written to costs time and nothing else.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use twox_hash::XxHash3_128;

use crate::Rule;

/// Ends each line, which shows that it was written whole.
const END: &str = ".\n";

#[derive(Default)]
pub struct Record {
    answers: HashMap<String, String>,
    file: Option<File>,
}

impl Record {
    /// With no folder, nothing outlives the record.
    pub fn open(folder: Option<&Path>, rule: &Rule) -> Self {
        folder.and_then(|folder| Self::read(folder, rule).ok()).unwrap_or_default()
    }

    fn read(folder: &Path, rule: &Rule) -> io::Result<Self> {
        let folder = folder.join(env!("PROVER_BUILD"));
        fs::create_dir_all(&folder)?;
        let name = format!("{:032x}", XxHash3_128::oneshot(rule.meaning().as_bytes()));
        let mut file = File::options().create(true).read(true).append(true).open(folder.join(name))?;
        file.lock()?;
        let mut text = String::new();
        file.read_to_string(&mut text)?;
        let lines = text.split_inclusive('\n').filter_map(|line| line.strip_suffix(END)?.split_once('\t'));
        let answers = lines.map(|(question, answer)| (question.to_owned(), answer.to_owned())).collect();
        Ok(Self { answers, file: Some(file) })
    }

    pub(super) fn answer(&self, question: &str) -> Option<&str> {
        self.answers.get(question).map(String::as_str)
    }

    pub(super) fn keep(&mut self, question: &str, answer: &str) {
        if let Some(file) = &mut self.file {
            // The first newline ends whatever a killed process has left.
            let _ = file.write_all(format!("\n{question}\t{answer}{END}").as_bytes());
        }
        self.answers.insert(question.to_owned(), answer.to_owned());
    }
}
