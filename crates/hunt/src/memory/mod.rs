//! Generates programs that use memory as front ends do, with no undefined behaviour.
//!
//! An input is a word of *flags* and some data. Bit `n` of the flags is set in the runs of the set `n`, so the generator
//! can write a condition that holds in exactly the runs that it wants, and the compiler can tell nothing of it. The
//! generator thus knows the path and the addresses of every run, and [`model`] tells it which accesses are allowed.
//!
//! A callee is written at its call, with that knowledge, and then gets attributes that are true of what it did. Each
//! function adds what it loads to a checksum in `%sum`.

mod access;
mod call;
mod control;
mod model;
mod motif;
mod pointer;
mod promise;
mod storage;
mod types;

use std::collections::BTreeSet;
use std::fmt::{Display, Write};

use fastrand::Rng;

use self::access::Place;
use self::call::Effects;
use self::control::JumpTarget;
use self::model::{Action, Address, Content, Model, ObjectId, RUNS, Runs};
use self::pointer::Pointer;
use self::types::AccessType;
pub use self::types::TYPE_TREE;
use crate::{Program, Target};

/// The buffer holds the flags, the data and the checksum, and from here on one object.
const OBJECT_OFFSET: u32 = 32;
const OBJECT_BYTES: u32 = 96;
/// How deeply statements may be nested, calls included.
const MAX_DEPTH: u32 = 6;

/// Writes one statement, or gives false if the one that it thought of is not allowed.
type Statement = fn(&mut Generator) -> bool;

/// With the weight that each has on average.
const SIMPLE_STATEMENTS: [(u32, Statement); 9] = [
    (10, Generator::store),
    (10, Generator::load),
    (3, Generator::store_again),
    (5, Generator::copy),
    (1, Generator::set),
    (3, Generator::derive_pointer),
    (3, Generator::promise_on_one_path),
    (2, Generator::leave),
    (1, Generator::park),
];
const COMPOUND_STATEMENTS: [(u32, Statement); 10] = [
    (4, Generator::conditional),
    (3, Generator::repeat),
    (4, Generator::local),
    (5, Generator::call),
    (3, Generator::assign_result),
    (2, Generator::relay),
    (1, Generator::edit_copy),
    (2, Generator::catch),
    (1, Generator::set_jump),
    (3, Generator::motif),
];

pub fn generate(seed: u64, target: Target) -> Program {
    let mut generator = Generator::new(seed, target);
    generator.test_function();
    let inputs = (0..RUNS).map(|run| generator.input(run, target)).collect();
    let (text, declarations) = (generator.definitions, generator.declarations);
    Program { seed, text, declarations, inputs, buffer_bytes: (OBJECT_OFFSET + OBJECT_BYTES) as usize }
}

/// The function that is being written.
#[derive(Default)]
struct Body {
    allocas: String,
    text: String,
    /// The label that instructions now follow.
    label: String,
    scope: Scope,
    /// Its stack slots and its `byval` parameters.
    slots: Vec<ObjectId>,
    /// Its `sret` parameter.
    result: Option<Pointer>,
    /// The landing pad of the calls that are written now.
    pad: Option<String>,
    effects: Effects,
    /// It may loop for ever, so it will not be `mustprogress`.
    may_park: bool,
    calls_setjmp: bool,
}

/// What may be used at this point of a function, the latest last.
#[derive(Clone, Default)]
struct Scope {
    pointers: Vec<Pointer>,
    /// None of them is poison, in any part.
    values: Vec<(AccessType, String)>,
    /// What has been accessed. To come back to it is what gives the optimiser work.
    places: Vec<Place>,
}

struct Generator {
    rng: Rng,
    seed: u64,
    definitions: String,
    declarations: BTreeSet<String>,
    body: Body,
    model: Model,

    /// Each program leaves out some statements and has many of others, so that rare combinations come up.
    simple: Vec<Statement>,
    compound: Vec<Statement>,
    access_types: Vec<AccessType>,
    /// The size of most objects, so that one can often be copied to another whole.
    record_size: u32,
    has_tags: bool,
    pointer_size: u32,

    globals: Vec<Pointer>,
    /// Every pointer that has been stored in memory.
    stored: Vec<Pointer>,
    /// The runs in which an exception is on its way to the innermost handler. `None` if there is no handler.
    thrown: Option<Runs>,
    jump_targets: Vec<JumpTarget>,
    /// The runs that have entered an endless loop.
    parked: Runs,
    /// How many more statements may be written.
    budget: u32,
    depth: u32,
    /// Numbers names.
    next: u32,
}

impl Generator {
    fn new(seed: u64, target: Target) -> Self {
        let mut rng = Rng::with_seed(seed);
        let pointer_size = if target == Target::I686 { 4 } else { 8 };
        let mut weighted = |statements: &[(u32, Statement)]| -> Vec<Statement> {
            let mut chosen = vec![statements[0].1];
            for &(weight, statement) in statements {
                chosen.extend(std::iter::repeat_n(statement, weight as usize * [0, 1, 1, 4][rng.usize(..4)]));
            }
            chosen
        };
        let (simple, compound) = (weighted(&SIMPLE_STATEMENTS), weighted(&COMPOUND_STATEMENTS));
        let mut access_types = vec![AccessType::Int(32 << rng.u32(..2))];
        let scalars = [AccessType::Float, AccessType::Double, AccessType::Pointer(pointer_size), AccessType::Padded];
        let others = [1, 5, 8, 16, 24, 32, 64, 128].map(AccessType::Int).into_iter().chain(scalars);
        for ty in others {
            if rng.u32(..5) == 0 {
                access_types.push(ty);
            }
        }
        if rng.u32(..5) == 0 {
            access_types.extend([AccessType::Vector(2), AccessType::Vector(4)]);
        }
        Self {
            seed,
            definitions: String::new(),
            declarations: BTreeSet::new(),
            body: Body::default(),
            model: Model::default(),
            simple,
            compound,
            access_types,
            record_size: [8, 16, 16, 24, 32, 40, 64][rng.usize(..7)],
            has_tags: rng.u32(..3) > 0,
            pointer_size,
            globals: Vec::new(),
            stored: Vec::new(),
            thrown: None,
            jump_targets: Vec::new(),
            parked: Runs::NONE,
            budget: rng.u32(15..70),
            depth: 0,
            next: 0,
            rng,
        }
    }

    fn input(&mut self, run: usize, target: Target) -> Vec<u8> {
        let mut bytes: Vec<u8> = (0..OBJECT_OFFSET + OBJECT_BYTES).map(|_| self.rng.u8(..)).collect();
        // The flags have each set twice, so that two conditions can agree without being the same.
        let flags: u32 = (0..=Runs::ALL.0).filter(|&set| Runs(set).contains(run)).map(|set| 0x1_0001 << set).sum();
        bytes[..4].copy_from_slice(&if target == Target::BigEndian {
            flags.to_be_bytes()
        } else {
            flags.to_le_bytes()
        });
        bytes
    }

    fn test_function(&mut self) {
        self.model.active = Runs::ALL;
        for _ in 0..self.rng.u32(..3) {
            self.global();
        }
        self.begin_function();
        self.line("%flags = load i32, ptr %buffer, align 4");
        let address = self.define("getelementptr i8, ptr %buffer, i32 8");
        self.line(format_args!("%data = load i64, ptr {address}, align 8"));

        let object = self.model.declare(OBJECT_BYTES, false);
        self.model.perform(Runs::ALL, |_| Action::Create(object, Content::Data));
        let name = self.define(format_args!("getelementptr inbounds i8, ptr %buffer, i32 {OBJECT_OFFSET}"));
        let at = [Address::start_of(object); RUNS];
        self.body.scope.pointers.push(Pointer { name, room: OBJECT_BYTES, align: 16, at });
        while self.budget > 0 {
            self.statement();
        }

        let sum = self.define("load i64, ptr %sum, align 8, !noundef !{}");
        let address = self.define("getelementptr i8, ptr %buffer, i32 16");
        self.line(format_args!("store i64 {sum}, ptr {address}, align 8"));
        self.line("ret void");
        let attributes = self.pick(&["", "", "mustprogress ", "minsize "]);
        self.end_function(&format!("void @test{}(ptr %buffer) {attributes}", self.seed), Body::default());
    }

    /// Gives the function that was being written.
    fn begin_function(&mut self) -> Body {
        let scope = Scope { pointers: self.globals.clone(), ..Scope::default() };
        let outer = std::mem::replace(&mut self.body, Body { label: "entry".to_owned(), scope, ..Body::default() });
        self.line("%sum = alloca i64, align 8");
        self.body.allocas = std::mem::take(&mut self.body.text);
        self.line("store i64 0, ptr %sum, align 8");
        outer
    }

    fn end_function(&mut self, header: &str, outer: Body) {
        let Body { allocas, text, .. } = std::mem::replace(&mut self.body, outer);
        let personality = if text.contains("landingpad") { "personality ptr @__gcc_personality_v0 " } else { "" };
        self.definitions += &format!("define {header}{personality}{{\nentry:\n{allocas}{text}}}\n");
    }

    fn statement(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        let may_nest = self.budget > 0 && self.depth < MAX_DEPTH && !self.model.active.is_empty();
        if may_nest && self.rng.u32(..self.depth + 3) < 2 {
            self.compound_statement();
            return;
        }
        for _ in 0..6 {
            let statement = self.simple[self.rng.usize(..self.simple.len())];
            if statement(self) {
                return;
            }
        }
    }

    fn compound_statement(&mut self) {
        let statement = self.compound[self.rng.usize(..self.compound.len())];
        self.depth += 1;
        statement(self);
        self.depth -= 1;
    }

    fn statements(&mut self, counts: std::ops::RangeInclusive<u32>) {
        for _ in 0..self.rng.u32(counts) {
            self.statement();
        }
    }

    /// Writes code whose values cannot be used after it.
    fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let mut outside = self.body.scope.clone();
        let result = write(self);
        let is_visible = |place: &&Place| outside.pointers.iter().any(|pointer| pointer.name == place.base.name);
        outside.places = self.body.scope.places.iter().filter(is_visible).cloned().collect();
        self.body.scope = outside;
        result
    }

    /// A condition that holds in just these runs.
    fn condition(&mut self, runs: Runs) -> String {
        let bit = 1u32 << (runs.0 + self.pick(&[0, 16]));
        let masked = self.define(format_args!("and i32 %flags, {}", bit as i32));
        self.define(format_args!("icmp ne i32 {masked}, 0"))
    }

    /// An `i32` that is as given in each run, and has no bound that the compiler could know.
    fn number(&mut self, numbers: [u32; RUNS]) -> String {
        // The flag of the empty set is never set.
        let never = self.define("and i32 %flags, 1");
        let mut number = self.define(format_args!("mul i32 {never}, %flags"));
        for bit in (0..u32::BITS).map(|index| 1 << index) {
            let runs = Runs::matching(|run| numbers[run] & bit != 0);
            if !runs.is_empty() {
                let condition = self.condition(runs);
                let term = self.define(format_args!("select i1 {condition}, i32 {bit}, i32 0"));
                number = self.define(format_args!("add i32 {number}, {term}"));
            }
        }
        number
    }

    /// Adds an integer to the checksum.
    fn observe(&mut self, width: u32, value: &str) {
        let value = match width {
            ..64 => self.define(format_args!("zext i{width} {value} to i64")),
            64 => value.to_owned(),
            _ => {
                let high = self.define(format_args!("lshr i{width} {value}, 64"));
                let both = self.define(format_args!("add i{width} {value}, {high}"));
                self.define(format_args!("trunc i{width} {both} to i64"))
            }
        };
        let old = self.define("load i64, ptr %sum, align 8");
        let scaled = self.define(format_args!("mul i64 {old}, 31"));
        let new = self.define(format_args!("add i64 {scaled}, {value}"));
        self.line(format_args!("store i64 {new}, ptr %sum, align 8"));
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// An index below `count`, most often one of the last.
    fn recent(&mut self, count: usize) -> usize {
        count - 1 - self.rng.usize(..count).min(self.rng.usize(..count.min(4)))
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn any_runs(&mut self) -> Runs {
        if self.one_in(4) { self.pick(&[Runs::NONE, Runs::ALL]) } else { Runs(self.rng.u8(..=Runs::ALL.0)) }
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.next += 1;
        format!("{stem}{}", self.next)
    }

    fn line(&mut self, text: impl Display) {
        writeln!(self.body.text, "  {text}").expect("a string accepts every write");
    }

    fn define(&mut self, text: impl Display) -> String {
        let name = self.fresh("%t");
        self.line(format_args!("{name} = {text}"));
        name
    }

    fn declare(&mut self, declaration: impl Display) {
        self.declarations.insert(format!("declare {declaration}"));
    }

    fn start_block(&mut self, label: &str) {
        self.body.text += &format!("{label}:\n");
        self.body.label = label.to_owned();
    }
}
