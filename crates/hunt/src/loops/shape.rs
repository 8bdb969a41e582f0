//! Writes loops and nests of them: guards, headers, latches, exits and hints.

use super::Kernel;
use super::address::Address;
use super::array::Role;
use super::counter::{Counter, Test};
use super::function::{Edge, Label, Type, Value, wrap};
use super::known::{Known, Level, Op, Predicate};

/// The nodes that `!llvm.loop` may name, from `FIRST_HINT` to `LAST_HINT`.
pub const HINTS: &str = r#"!100 = distinct !{!100, !{!"llvm.loop.mustprogress"}}
!101 = distinct !{!101, !{!"llvm.loop.vectorize.enable", i1 true}}
!102 = distinct !{!102, !{!"llvm.loop.vectorize.enable", i1 false}}
!103 = distinct !{!103, !{!"llvm.loop.vectorize.width", i32 1}}
!104 = distinct !{!104, !{!"llvm.loop.vectorize.width", i32 2}, !{!"llvm.loop.interleave.count", i32 3}}
!105 = distinct !{!105, !{!"llvm.loop.vectorize.width", i32 4}, !{!"llvm.loop.vectorize.enable", i1 true}}
!106 = distinct !{!106, !{!"llvm.loop.vectorize.width", i32 16}, !{!"llvm.loop.interleave.count", i32 1}}
!107 = distinct !{!107, !{!"llvm.loop.interleave.count", i32 4}}
!108 = distinct !{!108, !{!"llvm.loop.unroll.disable"}}
!109 = distinct !{!109, !{!"llvm.loop.unroll.count", i32 3}}
!110 = distinct !{!110, !{!"llvm.loop.unroll.count", i32 4}, !{!"llvm.loop.mustprogress"}}
!111 = distinct !{!111, !{!"llvm.loop.unroll.full"}}
"#;
const FIRST_HINT: i128 = 100;
const LAST_HINT: i128 = 111;

/// A loop whose body is being written.
pub struct Loop {
    pub level: usize,
    /// The phi that the loop tests.
    pub phi: Value,
    /// That phi and its start, if it is an integer.
    pub counter: Option<(Known, Known)>,
    /// The element that it has come to, if it is a pointer.
    pub cursor: Option<Address>,
    pub limit: Known,
    /// The other phis that change by the same amount in each iteration.
    followers: Vec<Follower>,
    pub exit: Label,
    /// The edges to the exit, each with the value of the counter that it takes there.
    pub exits: Vec<(Edge, Value)>,
    /// The edges that skip the rest of the body, each to a latch of its own.
    pub skips: Vec<(Edge, Label)>,
}

struct Follower {
    phi: Value,
    start: Value,
    /// The instruction that gives its next value.
    step: String,
}

/// What the tests and latches of one loop have in common.
struct Control {
    counter: Counter,
    header: Label,
    step: String,
    limit: Value,
    /// An instruction that gives the limit again, for each test.
    reload: Option<String>,
    hint: String,
}

impl Kernel {
    /// Writes a loop, with `height - 1` levels of loops inside it.
    pub(super) fn nest(&mut self, height: usize) {
        let (counter, trace) = self.counter(height);
        let (outer_active, outer_values) = (self.active.clone(), self.values.len());
        let (header, exit) = (self.f.new_block(), self.f.new_block());
        let array = counter.element.map(|element| self.array(element, Role::Work));
        let phi = self.f.fresh(if array.is_some() { self.pointer() } else { counter.start.value.ty }, "i");
        let (start, step, limit, reload);
        if let Some(array) = array {
            let end = self.offset(&self.base(array), Type::Int(8), &counter.limit);
            (start, limit, reload) = (self.base(array).value, end.value, None);
            step = format!("getelementptr inbounds i8, {phi}, {}", counter.step.value);
        } else {
            let opcode = self.opcode(counter.op, phi.ty.bits(), trace.steps.iter().copied());
            (start, limit) = (counter.start.value.clone(), self.derived(&counter.limit));
            step = format!("{opcode} {phi}, {}", counter.step.value.text);
            reload = self.reload(&counter.limit);
        }
        let control = Control { counter, header, step, limit, reload, hint: self.any_hint() };

        let mut exits = Vec::new();
        if control.counter.is_guarded {
            let preheader = if self.dice.percent(50) { self.f.new_block() } else { header };
            exits.push((self.go_on_if(&control, &start, [preheader, exit], ""), start.clone()));
            if preheader != header {
                self.f.follow(&exits[0].0, preheader);
            }
        }
        let entry = match exits.first() {
            Some((guard, _)) if self.f.is_terminated() => guard.clone(),
            _ => self.f.jump(header),
        };

        self.f.open_loop(header);
        if control.counter.test == Test::Top {
            let body = self.f.new_block();
            let edge = self.go_on_if(&control, &phi, [body, exit], "");
            self.f.follow(&edge, body);
            exits.push((edge, phi.clone()));
        }
        self.active = vec![true; trace.points.len()];
        self.levels.push(Level { outer: self.level(), points: trace.points });
        let level = self.levels.len() - 1;
        let known = Known { value: phi.clone(), level, numbers: trace.numbers };
        self.loops.push(Loop {
            level,
            phi,
            counter: array.is_none().then(|| (known.clone(), control.counter.start.clone())),
            cursor: None,
            limit: control.counter.limit.clone(),
            followers: Vec::new(),
            exit,
            exits,
            skips: Vec::new(),
        });
        if let Some(array) = array {
            self.place_cursor(Address { array, value: known.value, offsets: known.numbers }, &control.counter);
        }
        if height > 1 {
            self.outer_body(height);
        } else {
            self.inner_body();
        }

        let mut finished = self.loops.pop().expect("the loop is open");
        self.close(&control, &mut finished, entry, &start);
        self.active = outer_active;
        self.values.truncate(outer_values);
        self.leave(&finished, &start);
    }

    /// A loop that walks down starts just past its first element.
    fn place_cursor(&mut self, pointer: Address, counter: &Counter) {
        let is_downwards = counter.step.numbers[0] < 0;
        let cursor = if is_downwards { self.neighbour(&pointer, -1) } else { pointer };
        self.innermost().cursor = Some(cursor);
    }

    pub(super) fn innermost(&mut self) -> &mut Loop {
        self.loops.last_mut().expect("a loop is open")
    }

    fn any_hint(&self) -> String {
        match self.dice.below(100) {
            0..20 => format!(", !llvm.loop !{FIRST_HINT}"),
            20..35 => format!(", !llvm.loop !{}", self.dice.between(FIRST_HINT..=LAST_HINT)),
            _ => String::new(),
        }
    }

    /// A limit, or the same number computed from another parameter, like `n - 1` or a widened `int`.
    fn derived(&mut self, limit: &Known) -> Value {
        if limit.level != 0 || !limit.value.text.starts_with('%') || self.dice.percent(70) {
            return limit.value.clone();
        }
        let numbers = std::array::from_fn(|run| limit.numbers[run]);
        if limit.bits() == 64 && numbers.iter().all(|&number| number == wrap(number, 32)) {
            let narrow = self.parameter(32, numbers);
            let is_signed = numbers.iter().any(|&number| number < 0) || self.dice.percent(50);
            return self.convert(&narrow, 64, is_signed).value;
        }
        let addend = self.dice.pick(&[-1, -1, 1, -3]);
        let other = self.parameter(limit.bits(), numbers.map(|number| number.wrapping_sub(addend)));
        self.compute_with(Op::Add, &other, addend).value
    }

    /// Sometimes, an instruction that finds a limit in memory: as a field, or as the length of a string.
    fn reload(&mut self, limit: &Known) -> Option<String> {
        if limit.level != 0 || self.is_textbook || self.dice.percent(if self.is_plain { 92 } else { 80 }) {
            return None;
        }
        let numbers = std::array::from_fn(|run| limit.numbers[run]);
        if limit.bits() == self.pointer_bits && numbers.iter().all(|number| (0..200).contains(number)) {
            let string = self.string(numbers);
            return Some(format!("call {} @strlen({})", limit.value.ty, string.value));
        }
        if ![8, 16, 32, 64].contains(&limit.bits()) {
            return None;
        }
        let field = self.field(limit.value.ty, numbers);
        Some(format!("load {}, {}", limit.value.ty, field.value))
    }

    /// Tests a value of the counter, and branches to the first target if the loop goes on.
    fn go_on_if(&mut self, control: &Control, value: &Value, [stay, leave]: [Label; 2], hint: &str) -> Edge {
        let limit = match &control.reload {
            Some(instruction) => self.f.define(value.ty, instruction),
            None => control.limit.clone(),
        };
        let mut predicate = control.counter.predicate;
        // The offsets of a pointer have signs, but addresses do not.
        if control.counter.element.is_some() {
            predicate.is_signed = false;
        }
        let (predicate, if_true, if_false) =
            if self.dice.percent(35) { (predicate.inverse(), leave, stay) } else { (predicate, stay, leave) };
        let condition = self.comparison(predicate, value, &limit);
        self.f.terminate(format!("br {condition}, label {if_true}, label {if_false}{hint}"))
    }

    /// Writes the latches, and the header's phis.
    fn close(&mut self, control: &Control, finished: &mut Loop, entry: Edge, start: &Value) {
        let mut counters = vec![(start.clone(), entry.from)];
        let mut followers: Vec<_> = finished.followers.iter().map(|it| vec![(it.start.clone(), entry.from)]).collect();
        let mut edges = vec![entry];
        loop {
            let stepped: Vec<_> = finished.followers.iter().map(|it| self.f.define(it.phi.ty, &it.step)).collect();
            let (edge, next) = self.latch(control, finished);
            counters.push((next, edge.from));
            for (incoming, value) in followers.iter_mut().zip(stepped) {
                incoming.push((value, edge.from));
            }
            edges.push(edge);
            let Some((skip, latch)) = finished.skips.pop() else { break };
            self.f.follow(&skip, latch);
        }
        self.f.phi(control.header, &finished.phi, &counters);
        for (follower, incoming) in finished.followers.iter().zip(&followers) {
            self.f.phi(control.header, &follower.phi, incoming);
        }
        self.f.close_loop(&edges);
    }

    /// Gives the back edge, and the counter's next value.
    fn latch(&mut self, control: &Control, finished: &mut Loop) -> (Edge, Value) {
        let (Control { header, hint, .. }, phi, exit) = (control, finished.phi.clone(), finished.exit);
        if control.counter.test == Test::Inclusive {
            let is_signed = control.counter.predicate.is_signed;
            let has_more = self.comparison(Predicate::less(is_signed, false), &phi, &control.limit);
            let step = self.f.resize(&has_more, phi.ty.bits(), false);
            let next = self.f.binary(if is_signed { "add nsw" } else { "add nuw" }, &phi, &step);
            let is_inside = self.comparison(control.counter.predicate, &next, &control.limit);
            let goes_on = self.f.select(&has_more, &is_inside, &Type::BOOL.constant(0));
            let edge = self.f.terminate(format!("br {goes_on}, label {header}, label {exit}{hint}"));
            finished.exits.push((edge.clone(), next.clone()));
            return (edge, next);
        }
        let next = self.f.define(phi.ty, &control.step);
        if control.counter.test == Test::Top {
            return (self.f.terminate(format!("br label {header}{hint}")), next);
        }
        // A step that is not tested may be poison in the last iteration.
        let tested = if control.counter.test == Test::Next { next.clone() } else { phi.clone() };
        let edge = self.go_on_if(control, &tested, [*header, exit], hint);
        finished.exits.push((edge.clone(), if self.dice.percent(70) { tested } else { phi }));
        (edge, next)
    }

    /// Goes on after a loop, and may use its counter there.
    fn leave(&mut self, finished: &Loop, start: &Value) {
        let edges: Vec<_> = finished.exits.iter().map(|(edge, _)| edge.clone()).collect();
        self.f.join(&edges, finished.exit);
        if self.dice.percent(if self.is_textbook { 75 } else { 50 }) {
            return;
        }
        let incoming: Vec<_> = finished.exits.iter().map(|(edge, value)| (value.clone(), edge.from)).collect();
        let last = self.f.merge(&incoming);
        let progress = self.progress(&last, start);
        if self.loops.is_empty() {
            self.report(&progress);
        } else {
            let total = self.f.declare(progress.ty.constant(0), false);
            let sum = self.f.binary("add", &self.f.get(total), &progress);
            self.f.set(total, &sum);
        }
    }

    /// A value of a counter as a number that does not depend on where its array lies.
    pub(super) fn progress(&mut self, counter: &Value, start: &Value) -> Value {
        let Type::Pointer(bits) = counter.ty else { return counter.clone() };
        let [to, from] = [counter, start].map(|pointer| self.f.cast("ptrtoint", pointer, Type::Int(bits)));
        self.f.binary("sub", &to, &from)
    }

    /// Another counter of the loop at this depth.
    pub(super) fn second_counter(&mut self, depth: usize, bits: u32, start: i128, step: i128) -> Known {
        let (ty, level) = (Type::Int(bits), self.loops[depth].level);
        let points = self.levels[level].points.iter();
        let numbers: Vec<_> = points.map(|point| wrap(start + step * point.iteration, bits)).collect();
        let opcode = self.opcode(Op::Add, bits, numbers.iter().map(|&number| (number, step)));
        let phi = self.f.fresh(ty, "j");
        let step = format!("{opcode} {phi}, {step}");
        self.loops[depth].followers.push(Follower { phi: phi.clone(), start: ty.constant(start), step });
        Known { value: phi, level, numbers }
    }

    /// A pointer that starts at an array and moves by this many elements in each iteration of the innermost loop.
    pub(super) fn moving_pointer(&mut self, array: usize, stride: i128) -> Address {
        let (element, phi) = (self.arrays[array].element, self.f.fresh(self.pointer(), "p"));
        let offsets = self.points().iter().map(|point| point.iteration * stride * element.bytes()).collect();
        let address = Address { array, value: phi.clone(), offsets };
        // Its last step may leave the array and be poison, as nothing uses that.
        let is_inbounds = self.dice.percent(70);
        if is_inbounds {
            self.touch_where(&address, 0, &vec![true; self.active.len()]);
        }
        let flags = if is_inbounds { " inbounds" } else { "" };
        let (start, step) = (self.base(array).value, format!("getelementptr{flags} {element}, {phi}, i32 {stride}"));
        self.innermost().followers.push(Follower { phi, start, step });
        address
    }
}
