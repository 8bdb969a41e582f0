//! The options that show what the compiler does.

use std::sync::Arc;
use std::time::Duration;

use driver::Stopwatch;
use ir::{Function, Module};
use opt::Pass;

use crate::passes::{Stage, parse_stages};
use crate::{Error, Level, Options};

type ChangeListener = dyn Fn(&str) + Send + Sync;
type StageListener = dyn Fn(&str, &str) + Send + Sync;
type TimeListener = dyn Fn(&str, Duration) + Send + Sync;

#[derive(Clone, Default)]
pub(crate) struct Watch {
    fuel: Option<u64>,
    pub verify_each: bool,
    on_change: Option<Arc<ChangeListener>>,
    printed_stages: Vec<Stage>,
    on_stage: Option<Arc<StageListener>>,
    on_time: Option<Arc<TimeListener>>,
}

/// # Watching the compiler
///
/// What these say is for people to read, and may change from one release to the next. With `explain`, `print_after` or
/// `fuel` what is watched runs on one thread, so that events have one order.
impl Options {
    /// Calls `listener` with each line of an account of what the optimiser changed, and by which rule.
    ///
    /// ```
    /// # use coldcast::{Module, Options};
    /// let ir = "define i8 @f(i8 %x) {\n  %y = sub i8 %x, %x\n  ret i8 %y\n}";
    /// Module::new("f.ll", ir).optimize(&Options::new().explain(|line| eprintln!("{line}")))?;
    /// # Ok::<(), coldcast::Error>(())
    /// ```
    pub fn explain(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.watch.on_change = Some(Arc::new(listener));
        self
    }

    /// Calls `listener` with a stage's name and a function's text, each time that one of these stages has run on it.
    ///
    /// `list` is `all`, or names from [`stages`](crate::stages) with commas between them. Any other name is an error.
    ///
    /// ```
    /// # use coldcast::{Module, Options};
    /// let options = Options::new().print_after("sroa,gvn", |stage, text| eprintln!("; after {stage}\n{text}"))?;
    /// Module::new("f.ll", "define i8 @f() { ret i8 1 }").compile(&options)?;
    /// # Ok::<(), coldcast::Error>(())
    /// ```
    pub fn print_after(
        mut self,
        list: &str,
        listener: impl Fn(&str, &str) + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        self.watch.printed_stages = parse_stages(list)?;
        self.watch.on_stage = Some(Arc::new(listener));
        Ok(self)
    }

    /// Stops the optimiser after this many changes, so that a wrong result can be bisected. By default there is no limit.
    ///
    /// ```
    /// # use coldcast::{Module, Options};
    /// let ir = "define i8 @f(i8 %x) {\n  %y = sub i8 %x, %x\n  ret i8 %y\n}";
    /// assert!(Module::new("f.ll", ir).optimize(&Options::new().fuel(0))?.to_string().contains("sub"));
    /// # Ok::<(), coldcast::Error>(())
    /// ```
    pub fn fuel(mut self, changes: u64) -> Self {
        self.watch.fuel = Some(changes);
        self
    }

    /// Verifies each function after every pass, checks that the legaliser leaves only what the back end takes, and checks
    /// the register allocation. Off by default.
    ///
    /// What that finds is a bug in coldcast, and is reported [as one](Self::catch_panics).
    pub fn verify_each(mut self, on: bool) -> Self {
        self.watch.verify_each = on;
        self
    }

    /// When an operation is done, calls `listener` with each pass or phase and its time, summed over threads.
    ///
    /// ```
    /// # use coldcast::{Module, Options};
    /// let options = Options::new().time_report(|phase, time| eprintln!("{phase}: {time:?}"));
    /// Module::new("f.ll", "define i8 @f() { ret i8 1 }").compile(&options)?;
    /// # Ok::<(), coldcast::Error>(())
    /// ```
    pub fn time_report(mut self, listener: impl Fn(&str, Duration) + Send + Sync + 'static) -> Self {
        self.watch.on_time = Some(Arc::new(listener));
        self
    }
}

impl Options {
    /// Gives `work` what was chosen for the optimiser, with the ways of watching it that were asked for.
    pub(crate) fn with_optimizer_options<T>(
        &self,
        work: impl FnOnce(opt::Options) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let watch = &self.watch;
        let print = |pass: Pass, module: &Module, function: &Function| {
            watch.print(Stage::Pass(pass), &|| ir::print::function(module, function));
        };
        let prints_passes = watch.printed_stages.iter().any(|stage| matches!(stage, Stage::Pass(_)));
        let size = match self.level {
            Level::O0 | Level::O2 => opt::Size::Any,
            Level::Os => opt::Size::Small,
            Level::Oz => opt::Size::Smallest,
        };
        let chosen = opt::Options {
            machine: None,
            user_rules: None,
            switches: opt::Switches { size, ..self.switches },
            counting: opt::Counting { is_atomic: self.atomic_counters, file: self.profile_file.as_deref() },
            fuel: watch.fuel,
            timed: watch.on_time.is_some(),
            verify_each: watch.verify_each,
            explain: watch.on_change.is_some(),
            after_pass: if prints_passes { Some(&print) } else { None },
        };
        match &self.rulebook {
            Some(rulebook) => rulebook.lend(self, |rules| work(opt::Options { user_rules: Some(rules), ..chosen })),
            None => work(chosen),
        }
    }
}

impl Watch {
    pub fn prints_back_end(&self) -> bool {
        self.printed_stages.iter().any(|stage| matches!(stage, Stage::BackEnd(_)))
    }

    /// Passes on a function's text, if it was asked for after this stage.
    pub fn print(&self, stage: Stage, text: &dyn Fn() -> String) {
        if let Some(listener) = &self.on_stage
            && self.printed_stages.contains(&stage)
        {
            listener(stage.name(), &text());
        }
    }

    pub fn stopwatch(&self) -> Stopwatch {
        Stopwatch::new(self.on_time.is_some())
    }

    pub fn report_changes(&self, explanation: &str) {
        let Some(listener) = &self.on_change else { return };
        for line in explanation.lines() {
            listener(line);
        }
    }

    pub fn report_times<'a>(&self, times: impl IntoIterator<Item = (&'a str, Duration)>) {
        let Some(listener) = &self.on_time else { return };
        for (phase, time) in times {
            listener(phase, time);
        }
    }
}
