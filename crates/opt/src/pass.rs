//! The table of passes, and the worker that runs them.

use std::time::{Duration, Instant};

use ir::{Function, Module};
use threads::WorkingOn;

use crate::program::Program;
use crate::{Editor, EditorState, Options, combine, ipo, scalar};

macro_rules! passes {
    (
        function { $($(#[doc = $about:literal])+ $pass:ident = $($name:literal)|+, $field:ident: $state:ty;)* }
        module { $($(#[doc = $module_about:literal])+ $module_pass:ident = $($module_name:literal)|+, $run:path;)* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Pass {
            $($(#[doc = $about])+ $pass,)*
            $($(#[doc = $module_about])+ $module_pass,)*
        }

        impl Pass {
            pub const ALL: &[Self] = &[$(Self::$pass,)* $(Self::$module_pass,)*];

            /// Its own name, then the others that it answers to.
            pub const fn names(self) -> &'static [&'static str] {
                match self {
                    $(Self::$pass => &[$($name),+],)*
                    $(Self::$module_pass => &[$($module_name),+],)*
                }
            }

            /// What it does, in a line.
            pub const fn summary(self) -> &'static str {
                match self {
                    $(Self::$pass => concat!($($about),+).trim_ascii(),)*
                    $(Self::$module_pass => concat!($($module_about),+).trim_ascii(),)*
                }
            }

            /// The pass itself, if it needs the whole program.
            pub(crate) fn over_program(self) -> Option<fn(&mut Program<'_>)> {
                match self {
                    $(Self::$module_pass => Some($run),)*
                    _ => None,
                }
            }
        }

        /// What each function pass keeps from one function to the next, so as not to allocate.
        #[derive(Default)]
        struct Buffers {
            $($field: $state,)*
        }

        impl Buffers {
            fn run(&mut self, pass: Pass, ed: &mut Editor<'_>) {
                match pass {
                    $(Pass::$pass => self.$field.run(ed),)*
                    _ => unreachable!("{pass:?} needs the whole program"),
                }
            }
        }
    };
}

// A function pass is a `Default` type with a method `run(&mut self, &mut Editor)`.
passes! {
    function {
        /// Rewrites instructions into fewer, cheaper or more canonical ones
        Combine = "combine" | "instcombine", combine: combine::Combine;
        /// Removes instructions that nothing with an effect depends on
        Dce = "dce" | "adce", dce: scalar::Dce;
    }
    module {
        /// Removes functions and variables that nothing can refer to
        GlobalDce = "globaldce", ipo::remove_dead_globals;
    }
}

impl Pass {
    pub const fn name(self) -> &'static str {
        self.names()[0]
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|pass| pass.names().contains(&name))
    }
}

/// One thread's buffers and clocks.
#[derive(Default)]
pub(crate) struct Worker {
    pub editor: EditorState,
    pub times: [Duration; Pass::ALL.len()],
    buffers: Buffers,
}

impl Worker {
    /// Opens a function for the length of `work`.
    pub fn edit<'m, R>(
        &mut self,
        module: &'m Module,
        options: &Options<'_>,
        f: &mut Function,
        work: impl FnOnce(&mut Session<'m, '_>) -> R,
    ) -> R {
        let _named = WorkingOn(&module.global(f.id).name);
        let ed = Editor::open(module, std::mem::take(f), std::mem::take(&mut self.editor));
        let mut session = Session { ed, options, worker: self };
        let result = work(&mut session);
        (*f, self.editor) = session.ed.close();
        result
    }
}

/// A function that is open for passes to run on.
pub(crate) struct Session<'m, 'w> {
    pub ed: Editor<'m>,
    options: &'w Options<'w>,
    worker: &'w mut Worker,
}

impl Session<'_, '_> {
    /// Runs a function pass, and tells whether it changed anything.
    pub fn run(&mut self, pass: Pass) -> bool {
        let changes = self.ed.changes();
        let start = self.options.timed.then(Instant::now);
        self.worker.buffers.run(pass, &mut self.ed);
        if let Some(start) = start {
            self.worker.times[pass as usize] += start.elapsed();
        }
        if let Some(observe) = self.options.after_pass {
            self.ed.settle();
            observe(pass, self.ed.module, &self.ed);
        }
        self.ed.changes() != changes
    }
}
