//! What the legaliser asks of a back end.

use ir::{CallConv, Intrinsic, Op, RmwOp, Type, Value, VectorType};

use crate::Expander;

/// An operation on vector registers that not every machine has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorOp {
    Inst(Op),
    /// A shift whose amount is one scalar.
    UniformShift(Op),
    Intrinsic(Intrinsic),
}

/// What a `float` or a `double` is converted to that does not fit an `i32` or a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overflow {
    #[default]
    Unknown,
    /// The least signed number.
    Least,
    /// The nearest number, and zero for a NaN.
    Nearest,
}

/// The answers that do not depend on an operand. The default is the least that a machine can have.
#[derive(Clone, Copy, Debug, Default)]
pub struct Capabilities {
    /// The width of the widest vector that is selected: 128, 256, or 0 if there is none.
    pub vector_bits: u32,
    /// The width of the widest register in which LLVM passes vectors on this processor.
    pub passed_vector_bits: u32,
    /// Whether it has `x86_fp80`. If not, values of that type are only moved, compared and classified.
    pub has_extended_floats: bool,
    /// Whether an `fp128` is passed and returned as it is, and not as an `i128`.
    pub passes_quads: bool,
    /// Whether it converts between floats and unsigned integers, and not only signed ones.
    pub converts_unsigned: bool,
    pub overflow: Overflow,
    /// Whether it converts between `half` and the other computed floats, and whether it computes with `half` too.
    pub converts_halves: bool,
    pub computes_halves: bool,
    /// Whether one shuffle takes the even lanes of two registers, whatever their width.
    pub unzips: bool,
    /// Whether a product of lanes that are extended to twice their width is one instruction, extensions included.
    pub widens_products: bool,
    /// Whether a vector of 64 bits is passed in half a register. Its piece is then a `double`.
    pub passes_short_vectors: bool,
    /// Whether the pieces of an argument may have to stay together. The first then says so, as a [`Group`](crate::Group).
    pub groups_arguments: bool,
    /// The kinds of `atomicrmw` that it has for integers, besides `xchg`.
    pub atomic_updates: &'static [RmwOp],
    /// Whether it can compare and exchange two words at once.
    pub has_double_cmpxchg: bool,
    /// Whether an aligned `double` is loaded and stored atomically, even where that is two words.
    pub moves_doubles_atomically: bool,
    /// Whether an aligned vector of two words is loaded atomically, so that memory which is only read is not written.
    pub loads_vectors_atomically: bool,
}

/// Who compiles an intrinsic that belongs to one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handler {
    /// The selector, or it refuses.
    Selector,
    /// [`Machine::expand`].
    Expansion,
}

/// A call of an intrinsic that belongs to one target. Nothing has verified its signature.
#[derive(Clone, Copy)]
pub struct TargetCall<'a> {
    pub name: &'a str,
    pub result: Type,
    pub args: &'a [Value],
    /// Whether the program may look at the floating-point exceptions that it raises.
    pub is_strict: bool,
}

/// A processor with the features of one function.
pub trait Machine {
    fn capabilities(&self) -> Capabilities;

    /// Whether an arithmetic intrinsic is selected as it stands. `operand` is the legal type of its first argument.
    fn has_intrinsic(&self, intrinsic: Intrinsic, operand: Type) -> bool;

    /// Whether a result made of these legal parts needs no memory.
    fn returns_in_registers(&self, conv: CallConv, parts: &[Type]) -> bool;

    /// Whether an operation is selected as it stands. `result` counts only for a cast.
    /// `insertelement` is always selected, so the question about it is whether it takes one instruction.
    fn has_vector_op(&self, op: VectorOp, result: VectorType, source: VectorType) -> bool;

    /// Whether a `shufflevector` of two registers into a third of the same type is selected as it stands.
    fn has_shuffle(&self, ty: VectorType, mask: &[Option<u8>]) -> bool;

    /// How many instructions such a shuffle takes.
    fn shuffle_cost(&self, _ty: VectorType, _mask: &[Option<u8>]) -> u32 {
        1
    }

    /// The intrinsic, without its types, that loads or stores a register of each of so many fields. A machine that has any has
    /// that for loading two.
    fn structure_access(&self, _loads: bool, _fields: u32) -> Option<&'static str> {
        None
    }

    /// Who compiles the intrinsic of this name, if it is one of this target's own.
    fn handler_of(&self, name: &[u8]) -> Option<Handler>;

    /// Writes a call of such an intrinsic as other operations, and gives its result. The error is what to refuse.
    fn expand(&self, expander: Expander, call: &TargetCall) -> Result<Value, String>;
}
