//! The flags that show what the compiler does.

use std::time::Duration;

use coldcast::Options;

use crate::report;

#[derive(clap::Args)]
#[command(next_help_heading = "Watching the compiler")]
pub struct Watch {
    /// Say on standard error what each change is, and which rule made it
    #[arg(long)]
    explain: bool,
    /// Print each function on standard error after these passes, after `legalize`, `select`, `allocate` or `layout`,
    /// or after `all`
    #[arg(long, value_name = "LIST", value_parser = stages)]
    print_after: Option<String>,
    /// Stop changing the code after this many changes, to bisect a wrong result
    #[arg(long, value_name = "N")]
    fuel: Option<u64>,
    /// Verify each function after every pass, and check its legal form and its registers, to look for a fault in coldcast
    #[arg(long, alias = "check-allocation")]
    verify_each: bool,
    /// Print on standard error how long each pass and phase took
    #[arg(long)]
    time_report: bool,
}

impl Watch {
    pub fn apply(&self, mut options: Options) -> Options {
        if self.explain {
            options = options.explain(|line| report::say(line));
        }
        if let Some(list) = &self.print_after {
            options = options.print_after(list, print_function).expect("the list was checked as it was parsed");
        }
        if let Some(changes) = self.fuel {
            options = options.fuel(changes);
        }
        if self.time_report {
            options = options.time_report(print_time);
        }
        options.verify_each(self.verify_each)
    }

    /// A stage of the back end that `--print-after` names.
    pub fn stage_of_back_end(&self) -> Option<&str> {
        let is_pass = |name: &str| name == "all" || Options::new().passes(name).is_ok();
        self.print_after.iter().flat_map(|list| list.split(',')).find(|name| !is_pass(name))
    }

    /// Adds one of the command's own phases to the report, if there is one.
    pub fn report_time(&self, phase: &str, time: Duration) {
        if self.time_report {
            print_time(phase, time);
        }
    }
}

fn print_function(stage: &str, text: &str) {
    report::say(format_args!("; after {stage}\n{text}"));
}

fn print_time(phase: &str, time: Duration) {
    report::say(format_args!("{phase:20} {:10.2} ms", time.as_secs_f64() * 1e3));
}

fn stages(list: &str) -> Result<String, String> {
    match Options::new().print_after(list, print_function) {
        Ok(_) => Ok(list.into()),
        Err(error) => Err(format!("{}\n\n{}", report::cause(&error), table_of_passes(coldcast::stages()))),
    }
}

/// Names and summaries, as the help shows them.
pub fn table_of_passes(passes: impl Iterator<Item = (&'static str, &'static str)>) -> String {
    let passes: Vec<_> = passes.collect();
    let width = passes.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let rows: Vec<_> = passes.iter().map(|(name, summary)| format!("  {name:width$}  {summary}")).collect();
    format!("Passes:\n{}", rows.join("\n"))
}
