//! What `--explain` says, as clang prints it under `-Rpass` and `-Rpass-missed`.

use coldcast::Options;
use regex_lite::Regex;

use crate::report;

/// A line of the explanation: the pass, perhaps the function and a place in the source, and the message.
const LINE: &str = r"^([a-z-]+): (?:@.*?: (?:(.*:\d+:\d+): )?)?(.*)$";

#[derive(clap::Args)]
pub struct Remarks {
    /// The passes that say what they have done
    #[arg(long, hide = true, value_name = "REGEX")]
    remarks: Option<Regex>,
    /// The passes that say what they have not done, and why
    #[arg(long, hide = true, value_name = "REGEX")]
    missed_remarks: Option<Regex>,
}

impl Remarks {
    pub fn apply(&self, options: Options) -> Options {
        if self.remarks.is_none() && self.missed_remarks.is_none() {
            return options;
        }
        let (done, missed) = (self.remarks.clone(), self.missed_remarks.clone());
        let line = Regex::new(LINE).expect("the pattern is valid");
        options.explain(move |text| {
            let Some(parts) = line.captures(text) else { return };
            let (pass, message) = (&parts[1], &parts[3]);
            let (wanted, flag) =
                if message.starts_with("not ") { (&missed, "-Rpass-missed") } else { (&done, "-Rpass") };
            if wanted.as_ref().is_some_and(|wanted| wanted.is_match(pass)) {
                let place = parts.get(2).map(|place| format!("{}: ", place.as_str())).unwrap_or_default();
                report::say(format_args!("{place}remark: {message} [{flag}={pass}]"));
            }
        })
    }
}
