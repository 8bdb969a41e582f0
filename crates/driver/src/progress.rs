//! Times a function's way through the back end, and shows it to whoever asked.

use codegen::{Observer, Stage};

use crate::Stopwatch;

/// Is given each stage that ends, and a way to print the function.
pub type Printer<'a> = &'a (dyn Fn(Stage, &dyn Fn() -> String) + Sync);

pub(crate) struct Progress<'a> {
    pub stopwatch: Stopwatch,
    pub printer: Option<Printer<'a>>,
}

impl Observer for Progress<'_> {
    fn finished(&mut self, stage: Stage, print: &dyn Fn() -> String) {
        self.stopwatch.lap(match stage {
            Stage::Legalize => "legalise",
            Stage::Select => "select",
            Stage::Allocate => "allocate registers",
            Stage::Layout => "encode",
        });
        if let Some(printer) = self.printer {
            printer(stage, print);
        }
    }

    fn encoded(&mut self) {
        self.stopwatch.lap("encode");
    }

    fn located_variables(&mut self) {
        self.stopwatch.lap("locate variables");
    }
}
