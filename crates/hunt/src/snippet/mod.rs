//! Functions of a few instructions, whose operands are so often the same that the optimiser finds work.
//!
//! Unlike a program, a snippet may give poison or be undefined, and it may hold poison that nothing comes of. What the
//! passes make of it must refine it.

mod cycle;
mod form;
mod judge;
mod theme;

use std::fmt::Write;
use std::ops::Range;

pub use self::form::Form;
pub use self::judge::refutations;
use self::theme::Theme;
use crate::dice::Dice;

/// A module with a function for each seed.
pub fn module(form: Form, seeds: Range<u64>) -> String {
    seeds.fold(form.header(), |text, seed| text + &Snippet::new(form, seed).write(seed))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Int,
    Bool,
    Float,
    Pointer,
    /// That of a step which is only there for its effect.
    Nothing,
}

#[derive(Clone)]
struct Value {
    name: String,
    kind: Kind,
    is_used: bool,
}

struct Snippet {
    dice: Dice,
    form: Form,
    theme: &'static Theme,
    bits: u32,
    is_vector: bool,
    lanes: u32,
    /// What `$A` stands for.
    anchor: i128,
    /// Those that the next instruction may use.
    values: Vec<Value>,
    /// How many have been defined.
    count: usize,
    /// The label of the block that is being written.
    block: String,
    body: String,
}

impl Snippet {
    fn new(form: Form, seed: u64) -> Self {
        let dice = Dice::new(seed);
        let theme = &form.themes()[dice.below(form.themes().len())];
        let bits = dice.weighted(form.widths());
        let is_vector = theme.needs_vectors || (form == Form::Straight && dice.percent(10));
        // The masks of shuffles are for four.
        let lanes = if !theme.needs_vectors && bits == 8 && dice.percent(3) { 512 } else { 4 };
        let anchor = dice.integer(bits.min(128));
        let (values, block, body) = Default::default();
        Self { dice, form, theme, bits, is_vector, lanes, anchor, values, count: 0, block, body }
    }

    fn write(mut self, seed: u64) -> String {
        let mut params = Vec::new();
        for kind in [Kind::Int, Kind::Bool, Kind::Float] {
            for _ in 0..self.dice.pick(&[1, 2, 2, 3]) {
                let (name, promise) = (self.define(kind, true), self.dice.pick(&["", "noundef "]));
                params.push(format!("{} {promise}{name}", self.ty(kind)));
            }
        }
        if self.form != Form::Straight {
            params.push(self.expand("ptr (noalias ||)%a, ptr (noalias ||)%b, ptr noalias %trace, i32 noundef %far"));
        }
        self.start_block("entry");
        match self.form {
            Form::Straight => self.straight_body(),
            Form::Memory => self.memory_body(),
            Form::Loop => self.loop_body(),
        }
        let is_result = |value: &&Value| value.kind != Kind::Pointer;
        let Value { name, kind, .. } = self.values.iter().rfind(is_result).expect("there are parameters");
        let ty = self.ty(*kind);
        let promise = if *kind == Kind::Float {
            self.dice.pick(&["", "", "", "nofpclass(nan) ", "nofpclass(inf nzero) "])
        } else {
            ""
        };
        let personality = if self.body.contains("landingpad") { "personality ptr @personality " } else { "" };
        let (params, body) = (params.join(", "), &self.body);
        format!("\ndefine {promise}{ty} @s{seed}({params}) {personality}{{\n{body}  ret {ty} {name}\n}}\n")
    }

    fn start_block(&mut self, label: &str) {
        self.body += &format!("{label}:\n");
        self.block = label.to_owned();
    }

    /// An assumption, or a branch whose arms meet in phis.
    fn guard(&mut self) {
        let tests = ["icmp $P $I $i, $C", "icmp $P $I $i, $i", "and $I $i, $M\nicmp $E $I $t, $0", "fcmp $Q $F $f, $D"];
        self.step(Kind::Bool, self.dice.pick(&tests));
        let condition = self.operand(Kind::Bool);
        if self.dice.percent(30) {
            return self.line(&format!("call void @llvm.assume(i1 {condition})"));
        }
        let [then, otherwise, join] = ["then", "else", "join"].map(|label| format!("{label}{}", self.count));
        self.line(&format!("br i1 {condition}, label %{then}, label %{otherwise}"));
        let kinds = Vec::from_iter((0..2).map(|_| self.any_step().0).filter(|&kind| kind != Kind::Nothing));
        let (dominating, mut incoming) = (self.values.len(), vec![Vec::new(); kinds.len()]);
        for arm in [then, otherwise] {
            self.start_block(&arm);
            self.steps(0..4);
            for (&kind, edges) in kinds.iter().zip(&mut incoming) {
                let value = self.expand(["($i|$i|$C)", "($b|$Y|$N)", "($f|$f|$D)", "$p"][kind as usize]);
                edges.push(format!("[ {value}, %{arm} ]"));
            }
            self.line(&format!("br label %{join}"));
            self.values.truncate(dominating);
        }
        self.start_block(&join);
        for (kind, edges) in kinds.into_iter().zip(incoming) {
            let name = self.define(kind, false);
            self.line(&format!("{name} = phi {} {}", self.ty(kind), edges.join(", ")));
        }
    }

    fn any_step(&self) -> theme::Step {
        self.dice.pick(self.dice.pick(self.theme.steps))
    }

    fn steps(&mut self, count: Range<usize>) {
        for _ in 0..count.start + self.dice.below(count.len()) {
            let (kind, lines) = self.any_step();
            self.step(kind, lines);
        }
    }

    fn step(&mut self, kind: Kind, lines: &str) {
        // `$T` is one type throughout a step.
        let lines =
            if lines.contains("$T") { lines.replace("$T", self.dice.pick(theme::ACCESSED)) } else { lines.into() };
        for line in lines.lines() {
            let mut instruction = self.expand(line);
            if instruction.starts_with("call ") && !instruction.starts_with("call void") && self.dice.percent(4) {
                instruction += &self.expand(" [ \"note\"($I $i) ]");
            }
            if instruction.starts_with("store ") || instruction.starts_with("call void") {
                self.line(&instruction);
            } else {
                self.count += 1;
                self.line(&format!("%v{} = {instruction}", self.count));
            }
        }
        if kind != Kind::Nothing {
            self.values.push(Value { name: format!("%v{}", self.count), kind, is_used: false });
        }
    }

    fn define(&mut self, kind: Kind, is_used: bool) -> String {
        self.count += 1;
        let name = format!("%v{}", self.count);
        self.values.push(Value { name: name.clone(), kind, is_used });
        name
    }

    fn line(&mut self, line: &str) {
        writeln!(self.body, "  {line}").expect("a string takes it");
    }

    /// Mostly one that nothing has used yet, so that little is dead.
    fn operand(&mut self, kind: Kind) -> String {
        let mut candidates = Vec::from_iter(self.values.iter_mut().filter(|value| value.kind == kind));
        if self.dice.percent(70) && candidates.iter().any(|value| !value.is_used) {
            candidates.retain(|value| !value.is_used);
        }
        let value = candidates.swap_remove(self.dice.below(candidates.len()));
        value.is_used = true;
        value.name.clone()
    }

    /// Chooses among the words of each group, and then fills in each placeholder.
    fn expand(&mut self, template: &str) -> String {
        let mut chosen = template.to_owned();
        while let Some(bar) = chosen.find('|') {
            let open = chosen[..bar].rfind('(').expect("a group opens");
            let close = bar + chosen[bar..].find(')').expect("a group closes");
            let word = self.dice.pick(&Vec::from_iter(chosen[open + 1..close].split('|'))).to_owned();
            chosen.replace_range(open..=close, &word);
        }
        let mut pieces = chosen.split('$');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |text, piece| text + &self.fill(piece.as_bytes()[0]) + &piece[1..])
    }

    fn fill(&mut self, placeholder: u8) -> String {
        let (dice, bits) = (&self.dice, self.bits);
        let word = |words: &str| dice.pick(&Vec::from_iter(words.split(','))).to_owned();
        match placeholder {
            b'I' => self.ty(Kind::Int),
            b'B' => self.ty(Kind::Bool),
            b'F' => self.ty(Kind::Float),
            b'W' => self.lift(&format!("i{}", (2 * bits).max(16))),
            b'V' if self.is_vector => format!("<{} x i{}>", self.lanes / 2, 2 * bits),
            b'V' => format!("<2 x i{}>", bits / 2),
            b'e' => format!("i{bits}"),
            b'i' => self.operand(Kind::Int),
            b'b' => self.operand(Kind::Bool),
            b'f' => self.operand(Kind::Float),
            b'p' => self.operand(Kind::Pointer),
            b't' => format!("%v{}", self.count),
            b'u' => format!("%v{}", self.count - 1),
            b'C' => self.integer(|| dice.integer(bits.min(128))),
            b'A' => self.integer(|| self.anchor),
            b'x' => {
                let integers = self.values.iter().take_while(|value| value.kind == Kind::Int);
                dice.pick(&Vec::from_iter(integers.map(|value| value.name.as_str()))).to_owned()
            }
            b'S' => self.integer(|| dice.between(1..=i128::from(bits) - 1)),
            b'M' => self.integer(|| dice.pick(&[1, 1, 3, -1]) << dice.below(bits.min(126) as usize - 1)),
            b'0' => self.integer(|| 0),
            b'-' => self.integer(|| -1),
            b'Y' => self.constant("i1", || "true".to_owned()),
            b'N' => self.constant("i1", || "false".to_owned()),
            b'D' => self.constant("half", || word("0.0,0.0,-0.0,1.0,-1.0,2.0,0.5,3.5,0xH0400,0xH7C00,0xH7C00,0xHFC00")),
            b'P' => word("eq,ne,ult,ule,ugt,uge,slt,sle,sgt,sge"),
            b'E' => word("eq,ne"),
            b'Q' => word("oeq,one,olt,ole,ogt,oge,ord,ueq,une,ult,ule,ugt,uge,uno"),
            b'w' => word(",,,nsw,nuw,nuw nsw"),
            b'm' => word(",,,,nnan,ninf,nsz,nnan nsz"),
            b'r' => word("reassoc nsz,reassoc nsz,fast,reassoc,"),
            b'K' => dice.pick(&[3, 516, 96, 240, 519, dice.below(1024)]).to_string(),
            b'L' => dice.below(4).to_string(),
            b'G' => innermost_field(dice.below(12)),
            b'X' => self.shuffle_mask(),
            other => unreachable!("`${}` stands for nothing", char::from(other)),
        }
    }

    fn shuffle_mask(&self) -> String {
        let (dice, shape) = (&self.dice, self.dice.below(4));
        let lane = |index: usize| match [0, 3 - index, index + 4 * dice.below(2), dice.below(8)][shape] {
            _ if dice.percent(5) => "i32 poison".to_owned(),
            source => format!("i32 {source}"),
        };
        format!("<{}>", [0, 1, 2, 3].map(lane).join(", "))
    }

    fn integer(&self, number: impl Fn() -> i128) -> String {
        self.constant(&format!("i{}", self.bits), || number().to_string())
    }

    fn constant(&self, scalar: &str, lane: impl Fn() -> String) -> String {
        if !self.is_vector {
            return lane();
        }
        if self.dice.percent(60) {
            return format!("splat ({scalar} {})", lane());
        }
        let lane = |_| format!("{scalar} {}", if self.dice.percent(8) { "poison".to_owned() } else { lane() });
        format!("<{}>", Vec::from_iter((0..self.lanes).map(lane)).join(", "))
    }

    fn ty(&self, kind: Kind) -> String {
        match kind {
            Kind::Int => self.lift(&format!("i{}", self.bits)),
            Kind::Bool => self.lift("i1"),
            Kind::Float => self.lift("half"),
            Kind::Pointer => "ptr".to_owned(),
            Kind::Nothing => "void".to_owned(),
        }
    }

    fn lift(&self, scalar: &str) -> String {
        if self.is_vector { format!("<{} x {scalar}>", self.lanes) } else { scalar.to_owned() }
    }
}

/// The tag of an `int` that lies this deep in structs without names, which differ only far down.
fn innermost_field(depth: usize) -> String {
    const INT: &str = r#"!{!"int", !{!"types"}, i64 0}"#;
    let holder = (0..depth).fold(INT.to_owned(), |inner, _| format!("!{{!\"\", {INT}, i64 0, {inner}, i64 4}}"));
    format!("!{{{holder}, {INT}, i64 {}}}", 4 * depth)
}
