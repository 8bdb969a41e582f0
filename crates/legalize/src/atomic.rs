//! Atomics. Whatever the machine has no instruction for becomes a loop around `cmpxchg`, and what is too wide or
//! misaligned for that goes to libatomic, as in LLVM, so that both agree on which objects have a lock.

use ir::IntPredicate::{Eq, Uge, Ugt};
use ir::{Access, Builder, Flags, Intrinsic, Op, Ordering, RmwOp, Type, Value};

use crate::rewriter::{NOTHING, Rewriter, Values};

/// Who can reach an object atomically.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Means {
    Word,
    DoubleWord,
    Library,
}

impl Rewriter<'_> {
    fn means(&self, access: Access, ty: Type) -> Means {
        let bits = 8 * self.module.types.store_size(ty);
        match bits.div_ceil(self.subset.word_bits.into()) {
            _ if 8 * access.align.bytes() < bits || !bits.is_power_of_two() => Means::Library,
            1 => Means::Word,
            2 if self.subset.can.has_double_cmpxchg => Means::DoubleWord,
            _ => Means::Library,
        }
    }

    /// Whether two words are loaded and stored as one `double`, which is quicker and does not write to what it reads.
    fn moves_as_double(&self, int: Type) -> bool {
        int == Type::I64 && self.subset.can.moves_doubles_atomically
    }

    /// The integer type that holds the bytes of `ty`.
    fn atomic_type(&self, ty: Type) -> Type {
        Type::int(8 * self.module.types.store_size(ty) as u32)
    }

    fn atomic_bits(&self, value: Value) -> Value {
        let width = self.module.types.bits(self.ty(value)).unwrap_or(0) as u32;
        self.zext(self.bitcast(self.bits(value), Type::int(width)), self.atomic_type(self.ty(value)))
    }

    fn atomic_bits_as(&self, bits: Value, ty: Type) -> Value {
        let types = &self.module.types;
        let bits = self.trunc(bits, Type::int(types.bits(ty).unwrap_or(0) as u32));
        let lanes = types.with_scalar(ty, Type::int(types.scalar_bits(ty).unwrap_or(0)));
        self.bits_as(self.bitcast(bits, lanes), types.scalar(ty))
    }

    /// Calls one of libatomic's routines for objects of any size, which take values by address.
    fn libatomic(&self, name: &str, result: Type, ty: Type, pointers: &[Value], orderings: &[Ordering]) -> Value {
        if self.ty(pointers[0]) != Type::PTR {
            self.refuse(ty, "an atomic access that needs libatomic, outside of the default address space");
        }
        let size = self.word(self.module.types.store_size(ty) as i64);
        let memory_order = |&ordering| match ordering {
            Ordering::NotAtomic | Ordering::Unordered | Ordering::Monotonic => self.i32(0),
            Ordering::Acquire => self.i32(2),
            Ordering::Release => self.i32(3),
            Ordering::AcqRel => self.i32(4),
            Ordering::SeqCst => self.i32(5),
        };
        let args: Values = [size].iter().chain(pointers).copied().chain(orderings.iter().map(memory_order)).collect();
        self.call_named(name, result, &args)
    }

    pub fn atomic_load(&self, access: Access, flags: Flags, ty: Type, pointer: Value) -> Value {
        let int = self.atomic_type(ty);
        let bits = match self.means(access, ty) {
            Means::Word => self.insert(Op::Load(access), flags, int, &[pointer]),
            Means::DoubleWord if self.moves_as_double(int) => {
                self.bits(self.insert(Op::Load(access), flags, Type::DOUBLE, &[pointer]))
            }
            Means::DoubleWord if self.subset.can.loads_vectors_atomically => {
                let words = self.module.types.vector(2, self.subset.word);
                self.bitcast(self.insert(Op::Load(access), flags, words, &[pointer]), int)
            }
            Means::DoubleWord => {
                self.exchange_if(access, flags, pointer, self.module.zero(int), self.module.zero(int)).0
            }
            Means::Library => {
                let slot = self.slot(int);
                self.libatomic("__atomic_load", Type::VOID, ty, &[pointer, slot], &[access.ordering]);
                self.load_unaligned(int, slot)
            }
        };
        self.atomic_bits_as(bits, ty)
    }

    pub fn atomic_store(&self, access: Access, flags: Flags, value: Value, pointer: Value) -> Value {
        let (ty, bits) = (self.ty(value), self.atomic_bits(value));
        match self.means(access, ty) {
            Means::Word => self.insert(Op::Store(access), flags, Type::VOID, &[bits, pointer]),
            Means::DoubleWord if self.moves_as_double(self.ty(bits)) => {
                self.insert(Op::Store(access), flags, Type::VOID, &[self.bitcast(bits, Type::DOUBLE), pointer])
            }
            Means::DoubleWord => self.atomic_rmw(access, RmwOp::Xchg, flags, pointer, bits),
            Means::Library => {
                self.libatomic("__atomic_store", Type::VOID, ty, &[pointer, self.spill(bits)], &[access.ordering])
            }
        };
        NOTHING
    }

    pub fn cmpxchg(&self, access: Access, failure: Ordering, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let [expected, new] = [operands[1], operands[2]].map(|operand| self.atomic_bits(operand));
        let (old, exchanged) = self.exchange_with_orderings(access, failure, flags, operands[0], expected, new);
        self.compose(ty, &[self.atomic_bits_as(old, self.ty(operands[1])), exchanged])
    }

    /// A `cmpxchg` of integers that, if it fails, is as strong as a load can be made from `access`.
    fn exchange_if(&self, access: Access, flags: Flags, pointer: Value, expected: Value, new: Value) -> (Value, Value) {
        let (ordering, failure) = match access.ordering {
            Ordering::Unordered => (Ordering::Monotonic, Ordering::Monotonic),
            Ordering::Release => (Ordering::Release, Ordering::Monotonic),
            Ordering::AcqRel => (Ordering::AcqRel, Ordering::Acquire),
            ordering => (ordering, ordering),
        };
        self.exchange_with_orderings(Access { ordering, ..access }, failure, flags, pointer, expected, new)
    }

    /// Gives the old value, and whether it was replaced.
    fn exchange_with_orderings(
        &self,
        access: Access,
        failure: Ordering,
        flags: Flags,
        pointer: Value,
        expected: Value,
        new: Value,
    ) -> (Value, Value) {
        let ty = self.ty(expected);
        if self.means(access, ty) == Means::Library {
            let pointers = [pointer, self.spill(expected), self.spill(new)];
            let orderings = [access.ordering, failure];
            let exchanged = self.libatomic("__atomic_compare_exchange", Type::I1, ty, &pointers, &orderings);
            return (self.load_unaligned(ty, pointers[1]), exchanged);
        }
        let mut result = self.part_types(ty);
        result.push(Type::I1);
        let operands: Values = [pointer].into_iter().chain(self.parts(expected)).chain(self.parts(new)).collect();
        let result = self.module.types.structure(&result, false);
        let mut fields = self.fields(self.insert(Op::CmpXchg(access, failure), flags, result, &operands));
        let exchanged = fields.pop().expect("a flag");
        (self.join(ty, &fields), exchanged)
    }

    pub fn atomic_rmw(&self, access: Access, update: RmwOp, flags: Flags, pointer: Value, value: Value) -> Value {
        let (ty, int) = (self.ty(value), self.atomic_type(self.ty(value)));
        let means = self.means(access, ty);
        if update == RmwOp::Xchg && means == Means::Word {
            let old = self.insert(Op::AtomicRmw(access, update), flags, int, &[pointer, self.atomic_bits(value)]);
            return self.atomic_bits_as(old, ty);
        }
        // A torn first guess only costs one more round.
        let [old] = self.repeat_until([self.load_unaligned(int, pointer)], |[guess]| {
            let new = self.atomic_bits(self.updated(update, self.atomic_bits_as(guess, ty), value));
            let (old, exchanged) = self.exchange_if(access, flags, pointer, guess, new);
            ([old], exchanged)
        });
        self.atomic_bits_as(old, ty)
    }

    fn updated(&self, update: RmwOp, old: Value, value: Value) -> Value {
        let by = |intrinsic| self.compute(intrinsic, &[old, value]);
        match update {
            RmwOp::Xchg => value,
            RmwOp::Add => self.add(old, value),
            RmwOp::Sub => self.sub(old, value),
            RmwOp::And => self.and(old, value),
            RmwOp::Nand => self.not(self.and(old, value)),
            RmwOp::Or => self.or(old, value),
            RmwOp::Xor => self.xor(old, value),
            RmwOp::Max => by(Intrinsic::Smax),
            RmwOp::Min => by(Intrinsic::Smin),
            RmwOp::UMax => by(Intrinsic::Umax),
            RmwOp::UMin => by(Intrinsic::Umin),
            RmwOp::FAdd => self.fadd(old, value),
            RmwOp::FSub => self.fsub(old, value),
            RmwOp::FMax => by(Intrinsic::Maxnum),
            RmwOp::FMin => by(Intrinsic::Minnum),
            RmwOp::FMaximum => by(Intrinsic::Maximum),
            RmwOp::FMinimum => by(Intrinsic::Minimum),
            RmwOp::UIncWrap => {
                self.select(self.icmp(Uge, old, value), self.like(old, 0), self.add(old, self.like(old, 1)))
            }
            RmwOp::UDecWrap => {
                let wraps = self.or(self.icmp_to(Eq, old, 0), self.icmp(Ugt, old, value));
                self.select(wraps, value, self.sub(old, self.like(old, 1)))
            }
            RmwOp::USubCond => self.select(self.icmp(Uge, old, value), self.sub(old, value), old),
            RmwOp::USubSat => by(Intrinsic::UsubSat),
        }
    }
}
