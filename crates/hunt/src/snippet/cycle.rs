//! The loop of a snippet.
//!
//! `%k` counts its iterations and is never poison. The other phis are counters, or follow one another, or are anything.

use super::theme::{ARITHMETIC, STARTS};
use super::{Kind, Snippet, Value};

/// The most iterations that `%k` allows. The vectoriser needs some dozens.
const LIMITS: &str = "(1|2|3|4|7|16|16|37)";

/// What a loop needs whose way back is an exception. `@s.retry` passes its own on, so to inline it makes a new edge.
pub const RUNTIME: &str = "
declare i32 @personality(...)
declare i32 @_Unwind_ForcedUnwind(ptr, ptr, ptr)

define void @s.throw() noinline {
  call i32 @_Unwind_ForcedUnwind(ptr null, ptr null, ptr null)
  unreachable
}

define void @s.retry(ptr %trace) alwaysinline personality ptr @personality {
  invoke void @s.throw() to label %never unwind label %pad
never:
  ret void
pad:
  %thrown = landingpad { ptr, i32 } cleanup
  store i8 1, ptr %trace
  resume { ptr, i32 } %thrown
}
";

/// A phi of the loop, as it is planned ahead of it.
#[derive(Clone)]
struct Recurrence {
    start: String,
    step: String,
    /// What it is compared with.
    bound: String,
    /// The earlier phi whose value it has in the next iteration, in place of a step.
    leader: Option<usize>,
}

impl Snippet {
    pub(super) fn loop_body(&mut self) {
        let plans = self.preheader();
        let (before, is_unwinding) = (self.block.clone(), self.dice.percent(5));
        let jump = |callee: &str| {
            if is_unwinding {
                format!("invoke void {callee} to label %never unwind label %loop")
            } else {
                "br label %loop".into()
            }
        };
        self.line(&jump("@s.throw()"));

        // The phis are written last, when it is known what they get from the latch.
        self.start_block("loop");
        let top = self.body.len();
        let phis = Vec::from_iter(plans.iter().map(|_| self.define(Kind::Int, false)));
        if is_unwinding {
            self.line("%thrown = landingpad { ptr, i32 } catch ptr null");
        }
        self.line("%k.next = add nuw nsw i32 %k, 1");
        let tested = self.dice.below(plans.len());
        self.iteration(&phis[tested], &plans[tested].bound);
        let nexts = Vec::from_iter(phis.iter().zip(&plans).map(|(phi, plan)| self.next_value(phi, plan, &phis)));
        let mut header = format!("  %k = phi i32 [ 0, %{before} ], [ %k.next, %latch ]\n");
        for ((phi, Recurrence { start, .. }), next) in phis.iter().zip(&plans).zip(&nexts) {
            header += &format!("  {phi} = phi {} [ {start}, %{before} ], [ {next}, %latch ]\n", self.ty(Kind::Int));
        }
        self.body.insert_str(top, &header);

        let tested = self.dice.pick(&[0, 0, tested]);
        let goes_on = self.exit_test(self.dice.pick(&[&phis[tested], &nexts[tested]]), &plans[tested].bound);
        self.line(&format!("br i1 {goes_on}, label %latch, label %exit"));
        self.start_block("latch");
        self.line(&jump("@s.retry(ptr %trace)"));
        if is_unwinding {
            self.start_block("never");
            self.line("unreachable");
        }
        self.start_block("exit");
        if self.dice.percent(60) {
            self.values.push(Value { name: self.dice.pick(&phis), kind: Kind::Int, is_used: false });
        }
        self.steps(0..2);
    }

    fn preheader(&mut self) -> Vec<Recurrence> {
        self.step(Kind::Pointer, "getelementptr i8, ptr %a(, i32 0|, i32 1|)");
        self.step(Kind::Pointer, "getelementptr i8, ptr (%a|%b|%b), i32 (0|2|8)");
        if self.dice.percent(15) {
            let lanes = ["i8 (1|2|poison)"; 32].join(", ");
            self.step(Kind::Nothing, &format!("store <32 x i8> <{lanes}>, ptr %a, align 1"));
        }
        for _ in 0..self.dice.below(3) {
            self.step(Kind::Int, self.dice.pick(STARTS));
        }
        if self.dice.percent(20) {
            // The other themes may speak of `%k`.
            let theme = std::mem::replace(&mut self.theme, &ARITHMETIC);
            self.guard();
            self.theme = theme;
        }
        let mut plans = Vec::new();
        for _ in 0..1 + self.dice.below(3) {
            let plan = self.plan(&plans);
            plans.push(plan);
        }
        plans
    }

    fn plan(&mut self, earlier: &[Recurrence]) -> Recurrence {
        let (start, bound) = (self.expand("($x|$x|$i|$i|$0|$C)"), self.expand("($x|$x|$i|$C)"));
        if earlier.is_empty() || self.dice.percent(30) {
            let step = match self.dice.below(10) {
                0..6 => self.expand("(1|1|1|-1|2)"),
                6..8 => self.expand("$i"),
                // Unless this is poison, the start and the bound are in order.
                _ => self.integer_of(&format!("sub (nuw|nsw) $I {start}, {bound}\n(lshr|udiv|ashr) $I $t, (1|2)")),
            };
            return Recurrence { start, step, bound, leader: None };
        }
        // It keeps pace with an earlier one, from the same start, from a step before that, or from anywhere.
        let index = self.dice.below(earlier.len());
        let Recurrence { start: leading, step, .. } = earlier[index].clone();
        let start = match self.dice.below(5) {
            0 => start,
            1 | 2 => leading,
            _ => self.integer_of(&format!("sub (nsw|nsw|nuw|) $I {leading}, {step}")),
        };
        let leader = if self.dice.percent(50) { Some(self.dice.below(index + 1)) } else { None };
        Recurrence { start, step, bound, leader }
    }

    fn iteration(&mut self, phi: &str, bound: &str) {
        self.steps(0..3);
        if self.dice.percent(20) {
            self.guard();
        }
        if self.dice.percent(40) {
            self.step(Kind::Int, &format!("icmp $P $I {phi}, {bound}\nzext $B $t to $I"));
        }
        if self.dice.percent(60) {
            let shown = &self.values.iter().rfind(|it| it.kind == Kind::Int).expect("there are phis").name;
            self.step(
                Kind::Nothing,
                &format!("getelementptr inbounds $I, ptr %trace, i32 %k\nstore $I {shown}, ptr $t"),
            );
        }
    }

    fn next_value(&mut self, phi: &str, Recurrence { step, leader, .. }: &Recurrence, phis: &[String]) -> String {
        match *leader {
            Some(leader) => phis[leader].clone(),
            None if self.dice.percent(15) => self.integer_of(&format!("(add|sub|mul|xor|or) $I {phi}, $i")),
            None => self.integer_of(&format!("add $w $I {phi}, {step}")),
        }
    }

    fn integer_of(&mut self, lines: &str) -> String {
        self.step(Kind::Int, lines);
        format!("%v{}", self.count)
    }

    /// The condition under which the loop goes on.
    fn exit_test(&mut self, tested: &str, bound: &str) -> String {
        let by_phi = format!("icmp (ne|ne|ne|ult|slt|ule|ugt|sgt|sge) $I {tested}, {bound}");
        let by_count = format!("icmp (ult|ne) i32 %k.next, {LIMITS}");
        let by_memory = "getelementptr i8, ptr %b, i32 %k\nload volatile i8, ptr $t\nicmp slt i8 $t, 0".to_owned();
        let by_both = format!("{by_count}\n{by_phi}\n(and i1 $u, $t|select i1 $u, i1 $t, i1 false)");
        self.step(Kind::Bool, &self.dice.weighted(&[(3, by_phi), (3, by_count), (2, by_memory), (2, by_both)]));
        format!("%v{}", self.count)
    }
}
