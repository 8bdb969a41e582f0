//! The legaliser: rewrites a verified function, in place, into the subset that a selector takes, or refuses it.
//! This crate is a private part of coldcast and has no stable interface.
//!
//! One scan finds the instructions that are outside the subset, and only those are rewritten. A value of an illegal
//! type becomes a list of legal *parts*. An expansion may itself use any operation on any type, because whatever it
//! emits is legalised on the spot. Time and code are linear in the number of parts.
//!
//! When optimising, a function that computes with vectors also gets the idioms of `vector/idiom`, and is tidied afterwards.
//!
//! # The legal subset
//!
//! A *word* is an integer as wide as a pointer. What is "on request" is legal where [`Capabilities`] says so.
//!
//! - **Types** are `i1`, `i8`, `i16` and so on up to the word, pointers, `float`, `double` and on request `x86_fp80`.
//!   `bfloat`, `fp128` and, but on request, `half` are only loaded, stored, selected, passed and returned.
//! - **`i1`** appears only in `and`, `or`, `xor`, equality, integer casts and the operations that move any value.
//! - **Casts** go between integers, between pointers and words, between computed floats, between those and `i32` or
//!   words (signed, and on request unsigned), and by `bitcast` between a float and a legal integer. There is no `frem`.
//! - **Aggregates** exist only as the flat struct that a call, `landingpad` or `cmpxchg` yields, and only
//!   `extractvalue` uses one. `ret` has an operand for each part, and `resume` takes the exception pointer alone.
//! - **Calls** and parameters are flattened, with attributes to match. The first part of an `i128` is marked
//!   `alignstack(16)`, or on request as a [`Group`]. A result that does not fit in registers goes through a hidden `sret` pointer. Inline assembly
//!   keeps one argument for each constraint.
//! - **Intrinsics** that compute remain only where [`Machine::has_intrinsic`] says so, and every machine has
//!   `UMulWide` and `SMulWide` of words. The rest are the selector's, to compile or to refuse.
//! - **Statepoints** and stack maps are plain calls, each with an operand bundle that numbers its [`Point`].
//! - **Funclets** are only for Windows. Each has its own blocks and its own values, and [`Funclets`] has their states.
//! - **Atomics** are aligned loads, stores, `cmpxchg`, `xchg` and on request other updates, of integers and pointers. A
//!   `cmpxchg` of two words takes `pointer, expected low, expected high, new low, new high` and yields `{ low, high, i1 }`.
//!   Where two words are 64 bits, they are on request loaded and stored as a `double`.
//! - **Constants** are plain scalars, globals, block addresses, `inttoptr` of a word, and a global plus an offset.
//!
//! A legal **vector** fills a register of 128 bits or of [`Capabilities::vector_bits`], and has lanes of `i8` to `i64`,
//! `float` or `double`. It may be moved like any value, and `bitcast` to another of its size. Besides:
//!
//! - A lane of a 128-bit vector may be extracted or inserted at a constant index, if the lane is legal.
//! - A `shufflevector` takes one half of a vector, joins two halves, or has the leave of [`Machine::has_shuffle`].
//! - Everything else has the leave of [`Machine::has_vector_op`]. A comparison gives lanes of all ones or all zeros, as
//!   wide as those compared, and `select` and the masked intrinsics take such lanes. A masked load gives zero in the
//!   other lanes. A cast converts as many of the lowest lanes as both its types have, and `half` is then `i16`.
//!
//! The only routines called are those of the C library, of both libgcc and compiler-rt, and of libatomic.

mod aggregate;
mod atomic;
mod build;
mod call;
mod check;
mod constant;
mod control;
mod expander;
mod float;
mod funclet;
mod group;
mod integer;
mod intrinsic;
mod machine;
mod memory;
mod named;
mod rewriter;
mod shape;
mod stack_map;
mod subset;
mod tidy;
mod vector;

use ir::verify::Census;
use ir::{AttrListId, Function, Id, InstId, Module};

pub use self::check::Illegal;
pub use self::expander::Expander;
pub use self::funclet::{Catch, Funclets, NO_STATE, State, Try};
pub use self::group::Group;
pub use self::machine::{Capabilities, Handler, Machine, Overflow, TargetCall, VectorOp};
use self::rewriter::{Rewriter, Tables};
pub use self::stack_map::{Place, Point};
use self::subset::Subset;
pub use self::subset::{Request, is_computation};
use self::tidy::Tidier;
use self::vector::Facts;

/// Something that coldcast cannot compile.
#[derive(Debug)]
pub struct Unsupported {
    pub what: String,
    pub inst: Option<InstId>,
}

/// How a legal function is entered. This, and not the function's header, is its signature.
pub struct Entry<'a> {
    /// An `Op::Param` for each part that the caller passes, in order. A hidden result pointer comes first.
    pub params: &'a [InstId],
    /// The attributes of the function, of its result and of `params`.
    pub attrs: AttrListId,
    /// Whether the function had to be changed.
    pub is_rewritten: bool,
    /// What its stack map is to hold.
    pub points: &'a [Point],
    pub funclets: Option<&'a Funclets>,
}

impl<'a> Entry<'a> {
    /// What the stack map says at a call, if anything.
    #[inline]
    pub fn point_of(&self, f: &Function, call: InstId) -> Option<&'a Point> {
        if self.points.is_empty() {
            return None;
        }
        self.points.get(stack_map::number_of(f, call)?)
    }
}

/// One thread's scratch space.
#[derive(Default)]
pub struct Legalizer {
    params: Vec<InstId>,
    illegal: Vec<InstId>,
    points: Vec<Point>,
    funclets: Funclets,
    tables: Tables,
    facts: Facts,
    tidier: Tidier,
}

impl Legalizer {
    /// Rewrites a verified function into the legal subset.
    pub fn run(
        &mut self,
        module: &Module,
        f: &mut Function,
        census: Option<&Census>,
        machine: &impl Machine,
        request: Request,
    ) -> Result<Entry<'_>, Unsupported> {
        if module.types.has_scalable() {
            refuse_scalable_memory(module, f)?;
        }
        let capabilities = machine.capabilities();
        let subset = Subset::new(module, machine, &capabilities, request);
        let global = module.global(f.id);
        let mut attrs = global.as_function().map_or(AttrListId::EMPTY, |header| header.attrs);
        self.params.clear();
        self.params.extend(f.params());
        self.illegal.clear();
        subset.scan(f, census, &mut self.illegal);
        let has_funclets = request.target.is_windows() && self.illegal.iter().any(|&id| f[id].op.is_funclet_pad());
        if has_funclets {
            funclet::separate(module, f)?;
            self.illegal.clear();
            subset.scan(f, None, &mut self.illegal);
        }
        self.points.clear();
        let has_points = self.illegal.iter().any(|&id| stack_map::concerns(module, f, id));
        if has_points {
            self.points = stack_map::lower(module, f)?;
            self.illegal.clear();
            subset.scan(f, None, &mut self.illegal);
        }
        let may_have_structures = request.optimize && machine.structure_access(true, 2).is_some();
        let has_structures = may_have_structures && vector::structures::run(module, f, &self.illegal, machine);
        if has_structures {
            self.illegal.clear();
            subset.scan(f, None, &mut self.illegal);
        }

        if has_funclets {
            self.illegal.retain(|&id| !funclet::concerns(f[id].op));
        }
        let has_legal_signature = subset.has_signature(global);
        let is_rewritten = has_points || has_structures || !has_legal_signature || !self.illegal.is_empty();
        if is_rewritten {
            self.facts.clear();
            if request.optimize && capabilities.vector_bits > 0 {
                self.facts.survey(module, f, &self.illegal);
            }
            control::split_assembly_edges(f, &self.illegal);
            let first_new = f.inst_capacity();
            let rewriter = Rewriter::new(subset, f, &mut self.tables, &self.facts);
            if !has_legal_signature {
                attrs = rewriter.enter(global, &mut self.params);
            }
            rewriter.run(&self.illegal)?;
            // Constrained operations have become plain ones, which only their order keeps right.
            if self.facts.has_vectors && !module.attrs.function(attrs).has(ir::AttrKind::StrictFp) {
                self.tidier.run(module, f, first_new);
            }
        }
        if has_funclets {
            // The rewriter adds values of its own, such as the address for a result.
            if is_rewritten {
                funclet::confine_values(module, f);
            }
            self.funclets = Funclets::of(module, f)?;
        }
        let (is_rewritten, funclets) = (is_rewritten || has_funclets, has_funclets.then_some(&self.funclets));
        Ok(Entry { params: &self.params, attrs, is_rewritten, points: &self.points, funclets })
    }
}

/// Finds the first instruction of a legalised function that is outside the subset. There is none, short of a bug.
pub fn check(
    module: &Module,
    f: &Function,
    entry: &Entry,
    machine: &impl Machine,
    request: Request,
) -> Result<(), Illegal> {
    check::run(Subset::new(module, machine, &machine.capabilities(), request), f, entry)
}

/// A legalised function as text, for a dump. The parameters that it has gained stand at its top, each as a `param`.
pub fn print(module: &Module, f: &Function, entry: &Entry) -> String {
    let (mut shown, top) = (f.clone(), f.first(f.entry()));
    for &param in entry.params.iter().filter(|param| param.index() >= f.params().len()) {
        shown.insert(param, f.entry(), top);
    }
    ir::print::function(module, &shown)
}

/// A scalable type may size a slot or a step without being the type of any value.
#[cold]
fn refuse_scalable_memory(module: &Module, f: &Function) -> Result<(), Unsupported> {
    let is_scalable = |ty| module.types.layout(ty).is_some_and(|layout| layout.scalable);
    match f.find_all(|op| matches!(op, ir::Op::Alloca(ty, ..) | ir::Op::Gep(ty) if is_scalable(ty)))[..] {
        [] => Ok(()),
        [first, ..] => Err(Unsupported { what: "a scalable vector".into(), inst: Some(first) }),
    }
}
