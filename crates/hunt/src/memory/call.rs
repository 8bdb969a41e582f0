//! Calls. The callee is written on the spot, and then gets some of the attributes that are true of it.

use super::Generator;
use super::model::{Action, Address, Content, ObjectId, RUNS, Runs, Span};
use super::pointer::Pointer;
use super::storage::Storage;

/// What a function's text does, whether or not any run gets there.
#[derive(Clone, Copy, Default)]
pub struct Effects {
    /// It uses the heap, throws, jumps or has a volatile access, so no `memory` attribute is true of it.
    pub is_unbounded: bool,
    /// It may reach memory other than through its arguments.
    pub names_global: bool,
    pub may_not_return: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Passing {
    Plain,
    /// A plain pointer that the callee fills.
    Output,
    Result,
    ByValue,
}

struct Parameter {
    passing: Passing,
    argument: String,
    /// As the callee sees it.
    pointer: Pointer,
}

/// The state of the generator as a call starts.
struct Start {
    runs: Runs,
    time: [usize; RUNS],
    first_object: ObjectId,
    first_stored: usize,
}

impl Generator {
    pub(super) fn call(&mut self) -> bool {
        self.call_with(None);
        true
    }

    pub(super) fn call_to_fill(&mut self, object: &Pointer) {
        self.call_with(Some((Passing::Output, object)));
    }

    /// `destination = f(…)`, through a temporary.
    pub(super) fn assign_result(&mut self) -> bool {
        let Some(destination) = self.destination() else { return false };
        let temporary = self.create(Storage::MarkedSlot, self.record_size);
        let passing = self.pick(&[Passing::Result, Passing::Result, Passing::Output]);
        self.call_with(Some((passing, &temporary.pointer)));
        self.copy_between(&destination, &temporary.pointer);
        self.release(temporary);
        if self.one_in(2) {
            self.inspect(&destination);
        }
        true
    }

    fn call_with(&mut self, first: Option<(Passing, &Pointer)>) {
        self.budget = self.budget.saturating_sub(1);
        let mut arguments: Vec<_> = first.map(|(passing, pointer)| (passing, pointer.clone())).into_iter().collect();
        for _ in 0..if first.is_some() { self.rng.u32(..3) / 2 } else { self.rng.u32(1..=3) } {
            let passing = self.pick(&[Passing::Plain, Passing::Plain, Passing::Plain, Passing::ByValue]);
            let size = if passing == Passing::ByValue { self.record_size } else { 8 };
            let Some(pointer) = self.steady_pointer(size) else { continue };
            let room = if pointer.room >= self.record_size { self.record_size } else { pointer.room };
            arguments.push((passing, Pointer { room, ..pointer }));
        }

        let start = Start {
            runs: self.model.active,
            time: self.model.now(),
            first_object: self.model.object_count(),
            first_stored: self.stored.len(),
        };
        let outer_thrown = self.thrown;
        self.thrown = self.thrown.and(Some(Runs::NONE));
        let caller = self.begin_function();
        self.body.may_park = self.one_in(2);
        let parameters: Vec<_> =
            arguments.into_iter().filter_map(|(passing, argument)| self.receive(passing, argument)).collect();
        let returns_sum = self.callee_body(&parameters);
        let thrown = self.thrown.unwrap_or_default();
        self.thrown = outer_thrown.map(|outer| outer | thrown);

        let attributes: Vec<_> = parameters.iter().map(|it| self.parameter_attributes(it, &start, thrown)).collect();
        let (mut declared, mut passed) = (String::new(), String::new());
        for (parameter, [shared, own]) in parameters.iter().zip(&attributes) {
            declared += &format!("ptr {shared}{own}{}, ", parameter.pointer.name);
            passed += &format!("ptr {shared}{}{}, ", if self.one_in(2) { own } else { "" }, parameter.argument);
        }
        let (function, is_nounwind) = (self.function_attributes(&start), thrown.is_empty() && self.one_in(2));
        let nounwind = if is_nounwind { "nounwind " } else { "" };
        let (name, linkage) = (self.fresh(&format!("@callee{}_", self.seed)), self.pick(&["", "internal "]));
        let (result, effects) = (if returns_sum { "noundef i64" } else { "void" }, self.body.effects);
        for object in std::mem::take(&mut self.body.slots) {
            self.model.perform(start.runs, |_| Action::Release(object));
        }
        self.end_function(
            &format!("{linkage}{result} {name}({declared}i32 %flags, i64 %data) {nounwind}{function}"),
            caller,
        );
        self.body.effects.is_unbounded |= effects.is_unbounded;
        self.body.effects.names_global |= effects.names_global;
        self.body.effects.may_not_return |= effects.may_not_return;

        let call = format!("{result} {name}({passed}i32 %flags, i64 %data)");
        self.emit_call(&call, returns_sum);
        if self.one_in(5) && self.model.active == start.runs {
            self.call_again(&call, returns_sum, &start);
        }
    }

    fn emit_call(&mut self, call: &str, returns_sum: bool) {
        if !returns_sum {
            return self.call_or_invoke(None, call);
        }
        let sum = self.fresh("%t");
        self.call_or_invoke(Some(&sum), call);
        self.observe(64, &sum);
    }

    /// The same call once more, in the runs that allow it.
    fn call_again(&mut self, call: &str, returns_sum: bool, start: &Start) {
        let (end, mut allowed) = (self.model.now(), Runs::NONE);
        for run in start.runs.iter() {
            if self.model.runs[run].repeat(start.time[run]..end[run], 0, 0) {
                allowed = allowed | Runs(1 << run);
            }
        }
        if allowed == start.runs {
            self.emit_call(call, returns_sum);
        } else {
            self.branch(allowed, |this| this.emit_call(call, returns_sum), |_| {});
        }
    }

    /// Brings an argument into the callee's scope, unless it cannot be passed so.
    fn receive(&mut self, passing: Passing, argument: Pointer) -> Option<Parameter> {
        let mut pointer = Pointer { name: self.fresh("%parameter"), ..argument };
        if passing == Passing::ByValue {
            let object = self.model.declare(pointer.room, false);
            self.model.perform(self.model.active, |_| Action::Create(object, Content::Undef));
            self.body.slots.push(object);
            pointer.at = [Address::start_of(object); RUNS];
            let copy = |run| Action::Copy { to: pointer.span(run), from: argument.span(run), may_overlap: false };
            if !self.model.attempt(copy) {
                return None;
            }
        } else {
            pointer.at = pointer.at.map(|address| self.model.lend(address));
            self.model.perform(self.model.active, |run| Action::Reach(pointer.span(run)));
        }
        if passing == Passing::Result {
            self.body.result = Some(pointer.clone());
        }
        self.body.scope.pointers.push(pointer.clone());
        Some(Parameter { passing, argument: argument.name, pointer })
    }

    /// Says whether the callee returns its checksum. One with an `sret` parameter cannot.
    fn callee_body(&mut self, parameters: &[Parameter]) -> bool {
        self.depth += 1;
        if let Some(Parameter { passing: Passing::Output | Passing::Result, pointer, .. }) = parameters.first() {
            self.fill(pointer);
            if self.one_in(2) {
                self.leave();
            }
            if self.budget > 0 && self.body.result.is_some() && self.one_in(4) {
                self.catch();
            } else {
                self.statements(0..=2);
            }
        } else {
            self.statements(1..=6);
        }
        self.depth -= 1;
        if self.body.result.is_some() {
            self.line("ret void");
            return false;
        }
        let sum = self.define("load i64, ptr %sum, align 8");
        self.line(format_args!("ret i64 {sum}"));
        true
    }

    /// Whether, in some run, a span that `pick` finds among the call's actions passes `test`.
    fn has_access(&self, start: &Start, pick: fn(Action) -> Option<Span>, test: impl Fn(usize, Span) -> bool) -> bool {
        start.runs.iter().any(|run| {
            let actions = &self.model.runs[run].log[start.time[run]..];
            actions.iter().filter_map(|&action| pick(action)).any(|span| test(run, span))
        })
    }

    /// Those that the call must repeat, and those that it may.
    fn parameter_attributes(&mut self, parameter: &Parameter, start: &Start, thrown: Runs) -> [String; 2] {
        let Parameter { passing, pointer, .. } = parameter;
        let (room, align) = (pointer.room, pointer.align);
        if *passing == Passing::ByValue {
            return [format!("byval([{room} x i8]) align {align} "), self.pick(&["", "noundef "]).to_owned()];
        }
        let is_through = |run: usize, span: Span| self.model.is_based_on(span.start, pointer.at[run]);
        let overlaps = |run, span: Span| span.overlaps(pointer.span(run));
        let is_foreign = |run, span| overlaps(run, span) && !is_through(run, span);
        let is_shared =
            [Action::read_span, Action::written_span].iter().any(|&it| self.has_access(start, it, is_foreign));
        let changes = self.has_access(start, Action::written_span, overlaps);
        let is_written = self.has_access(start, Action::written_span, is_through);
        let is_kept = |stored: &Pointer| (0..RUNS).any(|run| is_through(run, stored.span(run)));
        let is_captured = self.stored[start.first_stored..].iter().any(is_kept);

        let (mut shared, mut own) = (String::new(), String::new());
        if *passing == Passing::Result {
            shared = format!("sret([{room} x i8]) ");
            if !is_shared && !self.one_in(5) {
                own += "dead_on_unwind noalias writable ";
                self.model.perform(start.runs, |run| Action::Claim(pointer.span(run)));
                self.model.perform(thrown, |run| Action::spoil(pointer.span(run)));
            }
        } else if !(is_shared && changes) && self.one_in(2) {
            own += "noalias ";
        }
        let dereferenceable = format!("dereferenceable({room}) ");
        let optional = [
            (true, "noundef nonnull "),
            (true, &format!("align {align} ")),
            (true, &dereferenceable),
            (!is_captured, "captures(none) "),
            (!is_written && *passing == Passing::Plain, "readonly "),
        ];
        for (is_true, attribute) in optional {
            if is_true && self.one_in(2) {
                own += attribute;
            }
        }
        [shared, own]
    }

    fn function_attributes(&mut self, start: &Start) -> String {
        let effects = self.body.effects;
        let inlining = self.pick(&["", "", "", "noinline ", "noinline ", "noinline ", "alwaysinline ", "inlinehint "]);
        let mut attributes = String::new();
        if inlining != "alwaysinline " || !self.body.calls_setjmp {
            attributes += inlining;
        }
        attributes += self.pick(&["", "", "", "", "minsize ", "optsize ", "cold ", "\"no-builtins\" ", "uwtable "]);
        if !self.body.may_park {
            attributes += self.pick(&["", "mustprogress "]);
        }
        if !effects.may_not_return && self.one_in(3) {
            attributes += "willreturn ";
        }
        if !effects.is_unbounded && self.one_in(3) {
            let is_outside = |_, span: Span| span.start.object < start.first_object;
            let writes = self.body.result.is_some() || self.has_access(start, Action::written_span, is_outside);
            let location = if effects.names_global { "" } else { "argmem: " };
            attributes += &format!("memory({location}{}) ", if writes { "readwrite" } else { "read" });
        }
        attributes
    }
}
