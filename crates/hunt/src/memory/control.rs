//! Branches, loops, exceptions and `setjmp`.

use super::Generator;
use super::model::{Action, Address, LoopId, RUNS, Runs};
use super::pointer::Pointer;
use super::storage::Storage;

/// The most rounds that a loop runs.
const MAX_ROUNDS: u32 = 4;

/// A call of `setjmp` whose first return is still in progress.
pub struct JumpTarget {
    buffer: String,
    /// The runs that have jumped to it.
    arrivals: Runs,
}

impl Generator {
    /// Writes two arms and joins them. The second gets what the first gives, and must say which runs are active.
    fn arms<T>(&mut self, condition: &str, first: impl FnOnce(&mut Self) -> T, second: impl FnOnce(&mut Self, T)) {
        let [then, otherwise, join] = ["then", "else", "join"].map(|stem| self.fresh(stem));
        if self.one_in(2) {
            self.line(format_args!("br i1 {condition}, label %{then}, label %{otherwise}"));
        } else {
            let opposite = self.define(format_args!("xor i1 {condition}, true"));
            self.line(format_args!("br i1 {opposite}, label %{otherwise}, label %{then}"));
        }
        self.start_block(&then);
        let passed = self.scoped(first);
        self.line(format_args!("br label %{join}"));
        let through_first = self.model.active;
        self.start_block(&otherwise);
        self.scoped(|this| second(this, passed));
        self.line(format_args!("br label %{join}"));
        self.start_block(&join);
        self.model.active = self.model.active | through_first;
    }

    /// An `if` whose condition holds in these runs.
    pub(super) fn branch(&mut self, runs: Runs, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        let (condition, entering) = (self.condition(runs), self.model.active);
        self.model.active = entering & runs;
        self.arms(&condition, then, |this, ()| {
            this.model.active = entering & !runs;
            otherwise(this);
        });
    }

    /// An `if` on a condition that the generator does not know, so `then` must leave memory as it is.
    pub(super) fn maybe(&mut self, condition: &str, then: impl FnOnce(&mut Self)) {
        self.arms(condition, then, |_, ()| {});
    }

    pub(super) fn conditional(&mut self) -> bool {
        let runs = self.any_runs();
        self.branch(runs, |this| this.statements(1..=3), |this| this.statements(0..=1));
        true
    }

    /// A counted loop. Its body is written for the first round, and each run then gets as many more as are allowed.
    pub(super) fn repeat(&mut self) -> bool {
        let [before, header, body, exit] = ["before", "loop", "body", "exit"].map(|stem| self.fresh(stem));
        let [counter, next, limit] = ["%counter", "%next", "%limit"].map(|stem| self.fresh(stem));
        let (id, ty, tests_first) = (self.next, self.pick(&["i32", "i64"]), self.one_in(2));
        let skipping = if tests_first && self.one_in(2) { self.model.active & self.any_runs() } else { Runs::NONE };
        let latch = self.fresh("latch");
        self.line(format_args!("br label %{before}"));
        self.start_block(&header);
        self.line(format_args!("{counter} = phi {ty} [ 0, %{before} ], [ {next}, %{latch} ]"));
        if tests_first {
            let goes_on = self.define(format_args!("icmp ult {ty} {counter}, {limit}"));
            self.line(format_args!("br i1 {goes_on}, label %{body}, label %{exit}"));
            self.start_block(&body);
        }

        self.model.active = self.model.active & !skipping;
        let start = self.model.now();
        self.scoped(|this| {
            if this.one_in(4) && this.recycle(&format!("{ty} {counter}")) {
                return;
            }
            if !this.one_in(3) {
                this.walk_array(id, &format!("{ty} {counter}"));
            }
            this.statements(1..=4);
        });
        self.line(format_args!("br label %{latch}"));
        self.start_block(&latch);
        self.line(format_args!("{next} = add nuw nsw {ty} {counter}, 1"));
        if tests_first {
            self.line(format_args!("br label %{header}"));
        } else {
            let goes_on = self.define(format_args!("icmp ult {ty} {next}, {limit}"));
            self.line(format_args!("br i1 {goes_on}, label %{header}, label %{exit}"));
        }

        let rounds = self.later_rounds(id, start, skipping);
        self.start_block(&before);
        let is_constant = rounds.iter().all(|&count| count == rounds[0]) && self.one_in(2);
        let number = if is_constant { rounds[0].to_string() } else { self.number(rounds) };
        self.line(format_args!("{limit} = {} i32 {number} to {ty}", if ty == "i32" { "bitcast" } else { "zext" }));
        self.line(format_args!("br label %{header}"));
        self.start_block(&exit);
        self.model.active = self.model.active | skipping;
        true
    }

    /// Repeats what has happened since `start`, and gives the number of rounds in each run.
    fn later_rounds(&mut self, id: LoopId, start: [usize; RUNS], skipping: Runs) -> [u32; RUNS] {
        let (end, wanted) = (self.model.now(), self.rng.u32(1..=MAX_ROUNDS));
        std::array::from_fn(|run| {
            if skipping.contains(run) {
                return 0;
            }
            // Any other run that is not active leaves the loop in its first round, if it gets there at all.
            let mut rounds = 1;
            while rounds < wanted
                && (!self.model.active.contains(run) || self.model.runs[run].repeat(start[run]..end[run], id, rounds))
            {
                rounds += 1;
            }
            rounds
        })
    }

    /// Brings into scope a pointer to the element of some array that a loop's counter names.
    fn walk_array(&mut self, id: LoopId, counter: &str) {
        let stride = self.pick(&[4, 8, 8, 16]);
        let Some(array) = self.steady_pointer(stride) else { return };
        let name = self.define(format_args!("getelementptr inbounds [{stride} x i8], ptr {}, {counter}", array.name));
        let at = array.at.map(|address| Address { stride: Some((id, stride)), ..address });
        let element = Pointer { name, room: stride, align: array.align_at(stride), at };
        self.model.perform(self.model.active, |run| Action::Reach(element.span(run)));
        self.body.scope.pointers.push(element);
    }

    /// A loop that does nothing, and that at most one run enters, never to leave it.
    pub(super) fn park(&mut self) -> bool {
        if !self.body.may_park || !self.parked.is_empty() {
            return false;
        }
        let runs = Runs(1 << self.rng.usize(..RUNS));
        let (condition, [spin, exit]) = (self.condition(runs), ["spin", "exit"].map(|stem| self.fresh(stem)));
        self.line(format_args!("br label %{spin}"));
        self.start_block(&spin);
        self.line(format_args!("br i1 {condition}, label %{spin}, label %{exit}"));
        self.start_block(&exit);
        self.parked = self.model.active & runs;
        self.model.active = self.model.active & !runs;
        self.body.effects.may_not_return = true;
        true
    }

    /// Throws or jumps in some runs, if there is somewhere to go.
    pub(super) fn leave(&mut self) -> bool {
        let choices = self.jump_targets.len() + usize::from(self.thrown.is_some());
        if choices == 0 {
            return false;
        }
        let (choice, runs) = (self.rng.usize(..choices), self.any_runs());
        self.branch(runs, |this| this.leave_for(choice), |_| {});
        true
    }

    /// Jumps to the target with this index, or throws if there is none.
    fn leave_for(&mut self, target: usize) {
        let leaving = std::mem::take(&mut self.model.active);
        if let Some(target) = self.jump_targets.get_mut(target) {
            target.arrivals = target.arrivals | leaving;
            let buffer = target.buffer.clone();
            self.declare("void @longjmp(ptr, i32) noreturn nounwind");
            self.line(format_args!("call void @longjmp(ptr {buffer}, i32 1)"));
            self.body.effects.may_not_return = true;
        } else {
            self.thrown = self.thrown.map(|thrown| thrown | leaving);
            self.call_or_invoke(None, "i32 @_Unwind_ForcedUnwind(ptr @exception, ptr @keep_unwinding, ptr null)");
        }
        self.body.effects.is_unbounded = true;
        self.line("unreachable");
        let dead = self.fresh("dead");
        self.start_block(&dead);
    }

    /// A call that may unwind.
    pub(super) fn call_or_invoke(&mut self, result: Option<&str>, call: &str) {
        let result = result.map(|name| format!("{name} = ")).unwrap_or_default();
        let Some(pad) = self.body.pad.clone() else { return self.line(format_args!("{result}call {call}")) };
        let normal = self.fresh("normal");
        self.line(format_args!("{result}invoke {call} to label %{normal} unwind label %{pad}"));
        self.start_block(&normal);
    }

    /// What a `try` or a `setjmp` guards.
    fn attempt(&mut self) {
        match self.rng.u32(..4) {
            0 if self.assign_result() => {}
            1 if self.edit_copy() => {}
            _ => {
                self.statements(0..=2);
                self.compound_statement();
            }
        }
        if self.one_in(3) {
            self.leave();
        }
    }

    /// `try { … } catch (...) { … }`, or a cleanup that lets the exception go on.
    pub(super) fn catch(&mut self) -> bool {
        let [pad, join] = ["pad", "join"].map(|stem| self.fresh(stem));
        let (outer_pad, outer_thrown) = (self.body.pad.replace(pad.clone()), self.thrown.replace(Runs::NONE));
        self.scoped(Self::attempt);
        self.body.pad = outer_pad;
        let caught = std::mem::replace(&mut self.thrown, outer_thrown).unwrap_or_default();
        if !self.body.text.contains(&format!("unwind label %{pad}\n")) {
            return true;
        }
        self.line(format_args!("br label %{join}"));
        let finished = std::mem::replace(&mut self.model.active, caught);

        self.start_block(&pad);
        let resumes = self.thrown.is_some() && self.body.pad.is_none() && self.one_in(3);
        let clause = if resumes || self.one_in(2) { "cleanup" } else { "catch ptr null" };
        let exception = self.define(format_args!("landingpad {{ ptr, i32 }} {clause}"));
        self.scoped(|this| this.statements(0..=2));
        if resumes {
            self.line(format_args!("resume {{ ptr, i32 }} {exception}"));
            let leaving = std::mem::take(&mut self.model.active);
            self.thrown = self.thrown.map(|thrown| thrown | leaving);
        } else {
            self.line(format_args!("br label %{join}"));
        }
        self.start_block(&join);
        self.model.active = self.model.active | finished;
        true
    }

    /// `T state = …; if (!setjmp(buffer)) { … } else { … }`
    pub(super) fn set_jump(&mut self) -> bool {
        let storage = self.pick(&[Storage::MarkedSlot, Storage::Heap]);
        let state = self.create(storage, self.record_size);
        self.scoped(|this| {
            this.initialize(&state.pointer);
            this.body.scope.pointers.push(state.pointer.clone());
            this.return_twice(&state.pointer);
        });
        self.release(state);
        true
    }

    fn return_twice(&mut self, state: &Pointer) {
        let buffer = self.fresh(&format!("@jump{}_", self.seed));
        self.definitions += &format!("{buffer} = internal global [256 x i8] undef, align 16\n");
        self.declare("i32 @_setjmp(ptr) nounwind returns_twice");
        self.body.effects.is_unbounded = true;
        self.body.calls_setjmp = true;
        let (sum, start) = (self.define("load i64, ptr %sum, align 8"), self.model.now());
        let result = self.define(format_args!("call i32 @_setjmp(ptr {buffer}) returns_twice"));
        let is_first = self.define(format_args!("icmp eq i32 {result}, 0"));
        let first = |this: &mut Self| {
            this.jump_targets.push(JumpTarget { buffer, arrivals: Runs::NONE });
            this.attempt();
            this.jump_targets.pop().expect("the target is still there").arrivals
        };
        self.arms(&is_first, first, |this, arrivals| {
            this.model.active = arrivals;
            this.forget_changed_slots(start);
            this.line(format_args!("store i64 {sum}, ptr %sum, align 8"));
            this.inspect(state);
            this.statements(0..=2);
        });
    }

    /// A slot that has changed since `setjmp` was called is indeterminate after the jump, unless it is volatile.
    fn forget_changed_slots(&mut self, start: [usize; RUNS]) {
        for run in self.model.active.iter() {
            let state = &mut self.model.runs[run];
            let log = state.log[start[run]..].iter();
            let changes = log.filter(|action| !matches!(action, Action::Write { is_volatile: true, .. }));
            let spans = changes.filter_map(|action| action.written_span());
            let in_slots: Vec<_> = spans.filter(|span| self.body.slots.contains(&span.start.object)).collect();
            for span in in_slots {
                if state.bytes(span).is_some() {
                    state.perform(Action::spoil(span));
                }
            }
        }
    }
}
