//! Pointer arithmetic, comparisons of pointers, and casts to and from them.
//!
//! A constant offset is spelled `getelementptr i8`. `inttoptr (ptrtoint p)` is not `p`: it may point into another object.

use ir::fold::{GepStep, gep_offset, gep_steps};
use ir::view::Call;
use ir::{Builder, Constant, Flags, InstId, IntPredicate, Intrinsic, MdKind, Op, Type, Value};
use smallvec::SmallVec;

use crate::combine::{Combiner, Fold, fold, respelled};

/// How many steps of pointer arithmetic are looked through.
const MAX_STEPS: usize = 6;

/// The `getelementptr` instructions that lead from a base to a pointer, the last one first.
type Path = SmallVec<[InstId; MAX_STEPS]>;

impl Combiner<'_, '_> {
    /// The type of the offsets from a pointer, or from each of a vector of them.
    pub(super) fn index_type(&self, pointer: Type) -> Type {
        let types = &self.module.types;
        let space = types.scalar(pointer).address_space().unwrap_or(0);
        types.with_scalar(pointer, Type::int(types.data_layout().pointer(space).index_bits))
    }

    /// The integer type that holds a whole pointer, if an offset can change all of it.
    fn address_type(&self, pointer: Type) -> Option<Type> {
        let (types, index) = (&self.module.types, self.index_type(pointer));
        let space = types.scalar(pointer).address_space()?;
        let integral = !types.data_layout().non_integral_spaces.contains(&space);
        (integral && types.scalar_bits(pointer) == types.scalar_bits(index)).then_some(index)
    }

    /// The offset of a `getelementptr` that gives one pointer, if it is constant.
    fn constant_offset(&self, id: InstId) -> Option<i64> {
        let Op::Gep(source) = self.ed[id].op else { return None };
        match (source, self.ed.operands(id)) {
            (Type::I8, &[_, index]) if self.ed[id].ty == Type::PTR && index.as_small_int().is_some() => {
                index.as_small_int()
            }
            _ => gep_offset(self.module, source, self.ed.gep_indices(id), self.ed[id].ty.address_space()?),
        }
    }

    /// Splits a pointer into a base and a constant offset.
    pub(super) fn base_and_offset(&self, mut pointer: Value) -> (Value, i64) {
        let mut offset = 0i64;
        for _ in 0..MAX_STEPS {
            let Some(id) = pointer.as_local() else {
                let (base, step) = self.folder.address(pointer);
                return (base, offset.wrapping_add(step));
            };
            let Some(step) = self.constant_offset(id) else { break };
            (pointer, offset) = (self.ed.gep_base(id), offset.wrapping_add(step));
        }
        (pointer, offset)
    }

    fn path_to(&self, mut pointer: Value) -> (Value, Path) {
        let mut path = Path::new();
        while path.len() < MAX_STEPS
            && let Some((id, Op::Gep(_))) = self.ed.def(pointer)
        {
            path.push(id);
            pointer = self.ed.gep_base(id);
        }
        (pointer, path)
    }

    /// What a pointer was derived from, by any offsets.
    pub(super) fn origin(&self, pointer: Value) -> Value {
        let base = |&pointer: &Value| match self.ed.def(pointer) {
            Some((gep, Op::Gep(_))) => Some(self.ed.gep_base(gep)),
            _ => None,
        };
        let last = std::iter::successors(Some(pointer), base).take(1 + MAX_STEPS).last().unwrap_or(pointer);
        if last.is_constant() { self.folder.address(last).0 } else { last }
    }

    pub(super) fn simplify_gep(&mut self, id: InstId, source: Type) -> Option<Fold> {
        let (ir::Inst { ty, flags, .. }, base) = (self.ed[id], self.ed.gep_base(id));
        if let Some(offset) = self.constant_offset(id) {
            return self.constant_gep(id, source, offset);
        }
        let is_zero = |step| matches!(step, GepStep::Offset(0) | GepStep::Scaled(_, 0));
        if self.ed.ty(base) == ty && gep_steps(self.module, source, self.ed.gep_indices(id)).all(is_zero) {
            return fold("zero-offset", base);
        }
        let index_type = self.index_type(self.module.types.scalar(ty));
        let narrow =
            |&index: &Value| !index.is_constant() && self.ed.ty(index).is_int() && self.ed.ty(index) != index_type;
        if let Some(position) = self.ed.operands(id).iter().position(narrow) {
            let index = self.ed.operand(id, position);
            let index = self.builder().sext(index, index_type);
            self.ed.set_operand(id, position, index);
            return fold("index-width", id);
        }
        if let &[_, first, ref rest @ ..] = self.ed.operands(id)
            && source.is_array()
            && self.module.is_zero(first)
            && !self.ed.ty(first).is_vector()
        {
            let operands: SmallVec<[Value; 4]> = std::iter::once(base).chain(rest.iter().copied()).collect();
            self.ed.rewrite(id, Op::Gep(self.module.types.element(source, 0)?), flags, &operands);
            return fold("leading-zero-index", id);
        }
        if !ty.is_ptr() || self.module.types.data_layout().has_wide_indices {
            return None;
        }
        let [_, index] = self.operands(id)?;
        let size = self.module.types.layout(source).filter(|layout| !layout.scalable)?.size;
        // An index that counts a distance in bytes as elements.
        if let Some((division, op @ (Op::AShr | Op::LShr | Op::SDiv | Op::UDiv))) = self.ed.def(index)
            && self.ed[division].flags.contains(Flags::EXACT)
            && let Some(by) = self.module.as_u64(self.ed.rhs(division))
            && Some(size)
                == if matches!(op, Op::AShr | Op::LShr) { 1u64.checked_shl(by.min(64) as u32) } else { Some(by) }
        {
            let kept = if matches!(op, Op::AShr | Op::SDiv) { flags - Flags::NUW } else { flags };
            self.ed.rewrite(id, Op::Gep(Type::I8), kept, &[base, self.ed.lhs(division)]);
            return fold("offset-in-bytes", id);
        }
        // The constant part of an index goes last, where it can join others and the address of an access.
        let narrow = self.sole(index, Op::SExt).map(|[narrow]| narrow);
        let sum = narrow.unwrap_or(index);
        let [variable, constant] = self.sole(sum, Op::Add)?;
        let offset = self.module.as_i64(constant)?.wrapping_mul(size as i64);
        let mut sum_flags = self.ed[sum.as_local()?].flags;
        if narrow.is_some() {
            if !sum_flags.contains(Flags::NSW) {
                return None;
            }
            sum_flags = Flags::NSW;
        }
        let forwards = sum_flags.contains(Flags::NSW) && offset >= 0 && self.ed.known(variable)?.is_nonnegative();
        let kept = if flags.contains(Flags::NUW) && sum_flags.contains(Flags::NUW) {
            flags
        } else if forwards && self.module.as_i64(constant)? >= 0 {
            flags - Flags::NUW
        } else {
            Flags::empty()
        };
        let b = self.builder();
        let inner = b.emit(Op::Gep(source), kept, ty, &[base, b.cast(Op::SExt, variable, index_type)]);
        fold("constant-part-of-index", b.offset(inner, offset, kept))
    }

    fn constant_gep(&mut self, id: InstId, source: Type, mut offset: i64) -> Option<Fold> {
        let (ir::Inst { ty, mut flags, .. }, mut base) = (self.ed[id], self.ed.gep_base(id));
        let mut name = "byte-offset";
        if let Some((inner, earlier)) = base.as_local().and_then(|inner| Some((inner, self.constant_offset(inner)?))) {
            flags &= self.ed[inner].flags;
            if !flags.contains(Flags::INBOUNDS) {
                flags -= Flags::NSW;
            }
            (name, base, offset) = ("merged-offsets", self.ed.gep_base(inner), offset.wrapping_add(earlier));
        } else if let Some((middle, Op::Gep(step))) = self.ed.def(base)
            && self.ed.use_count(middle) == 1
            && let Some(inner) = self.ed.gep_base(middle).as_local()
            && self.ed.use_count(inner) == 1
            && let Some(earlier) = self.constant_offset(inner)
        {
            let mut operands: SmallVec<[Value; 4]> = self.ed.operands(middle).into();
            operands[0] = self.ed.gep_base(inner);
            flags &= self.ed[middle].flags & self.ed[inner].flags;
            flags = if flags.contains(Flags::NUW) { flags } else { Flags::empty() };
            (name, base) = ("merged-offsets", self.builder().emit(Op::Gep(step), flags, ty, &operands));
            offset = offset.wrapping_add(earlier);
        } else if source == Type::I8 && offset != 0 {
            return None;
        }
        let operands = [base, self.module.int(self.index_type(ty), offset)];
        if self.module.is_zero(operands[1]) {
            return fold("zero-offset", base);
        }
        self.ed.rewrite(id, Op::Gep(Type::I8), flags, &operands);
        let may_fold = matches!(self.ed.def(base), Some((_, Op::Gep(_) | Op::Phi | Op::Select)));
        if may_fold || name != "byte-offset" { fold(name, id) } else { respelled(name, id) }
    }

    /// The paths from a common base to two pointers, if their offsets are cheap to compute.
    fn common_paths(&self, a: Value, b: Value) -> Option<[Path; 2]> {
        let ((first, mut left), (second, mut right)) = (self.path_to(a), self.path_to(b));
        while left.last().is_some() && left.last() == right.last() {
            left.pop();
            right.pop();
        }
        if first != second || !self.ed.ty(a).is_ptr() || left.len() + right.len() == 0 {
            return None;
        }
        // What stays for its other users may bring one index. Only what dies may bring arithmetic.
        let mut kept = 0;
        for path in [&left, &right] {
            let mut dies = true;
            for &id in path {
                dies &= self.ed.use_count(id) == 1;
                for step in self.steps(id) {
                    match step {
                        GepStep::Unknown => return None,
                        GepStep::Scaled(..) if !dies => kept += 1,
                        _ => {}
                    }
                }
            }
        }
        (kept <= 1).then_some([left, right])
    }

    fn steps(&self, gep: InstId) -> SmallVec<[GepStep; 4]> {
        let Op::Gep(source) = self.ed[gep].op else { return SmallVec::new() };
        gep_steps(self.module, source, self.ed.gep_indices(gep)).collect()
    }

    fn path_flags(&self, path: &[InstId]) -> Flags {
        path.iter().fold(Flags::all(), |flags, &id| flags & self.ed[id].flags)
    }

    /// The number of bytes that a path adds. It has no step over a scalable type.
    fn path_offset(&mut self, path: &[InstId], ty: Type) -> Value {
        let (mut constant, mut sum) = (0i64, None);
        for &id in path.iter().rev() {
            for step in self.steps(id) {
                match step {
                    GepStep::Scaled(index, size) => {
                        let flags = self.ed[id].flags & (Flags::NSW | Flags::NUW);
                        let b = self.builder();
                        let index = b.resize(Op::SExt, index, ty);
                        let bytes = if size == 1 {
                            index
                        } else {
                            b.emit(Op::Mul, flags, ty, &[index, b.like(index, size as i64)])
                        };
                        sum = Some(sum.map_or(bytes, |sum| b.add(sum, bytes)));
                    }
                    GepStep::Offset(offset) => constant = constant.wrapping_add(offset),
                    GepStep::Unknown => unreachable!("the caller has ruled out scalable types"),
                }
            }
        }
        match (sum, self.module.int(ty, constant)) {
            (Some(sum), _) if constant == 0 => sum,
            (Some(sum), constant) => self.builder().add(sum, constant),
            (None, constant) => constant,
        }
    }

    pub(super) fn compare_pointers(&mut self, id: InstId, predicate: IntPredicate) -> Option<Fold> {
        let [a, b] = self.operands(id)?;
        let (ty, result) = (self.ed.ty(a), self.ed[id].ty);
        if a == b {
            let zero = ir::ApInt::zero(1);
            return fold("same-pointer", self.int(result, ir::fold::int_compare(predicate, &zero, &zero).into()));
        }
        if !predicate.is_signed()
            && let Some([left, right]) = self.common_paths(a, b)
            && (predicate.is_equality() || (self.path_flags(&left) & self.path_flags(&right)).contains(Flags::INBOUNDS))
        {
            let [left, right] = [left, right].map(|path| self.path_offset(&path, self.index_type(ty)));
            return fold("compare-offsets", self.builder().icmp(predicate.signed(), left, right));
        }
        if let Some(([x, y], number)) = self.uncast(Op::IntToPtr, a, b)
            && self.address_type(ty) == Some(number)
        {
            return fold("compare-addresses", self.builder().icmp(predicate, x, y));
        }
        // A comparison sees only the address, which a trip through an integer keeps.
        if let Some((index, pointer)) =
            [a, b].into_iter().enumerate().find_map(|(index, side)| Some((index, self.before_round_trip(side)?)))
        {
            self.ed.set_operand(id, index, pointer);
            return fold("compare-past-integer", id);
        }
        if !predicate.is_equality() {
            return None;
        }
        if let Some((0, [first, second], _)) = self.differing_operand(a, b) {
            return fold("compare-bases", self.builder().icmp(predicate, first, second));
        }
        if let Some((gep, Op::Gep(_))) = self.ed.def(a)
            && self.ed[gep].flags.contains(Flags::INBOUNDS)
            && self.module.is_zero(b)
            && self.ed.ty(self.ed.gep_base(gep)) == ty
            && !self.ed.null_is_valid(ty)
        {
            self.ed.rewrite(id, Op::ICmp(predicate), Flags::empty(), &[self.ed.gep_base(gep), b]);
            return fold("offset-from-null", id);
        }
        if self.module.is_zero(b)
            && !self.ed.null_is_valid(ty)
            && let Some(start) = self.start_of_walk(a)
        {
            self.ed.rewrite(id, Op::ICmp(predicate), Flags::empty(), &[start, b]);
            return fold("walk-from-null", id);
        }
        let inside = |pointer| {
            let (base, offset) = self.base_and_offset(pointer);
            let is_fixed = base.is_constant() || matches!(self.ed.def(base), Some((_, Op::Alloca(..))));
            (is_fixed && (offset as u64) < crate::memory::object_size(self.ed, base)?).then_some(base)
        };
        let (first, second) = (inside(a)?, inside(b)?);
        if first == second || (first.is_constant() && second.is_constant()) {
            return None;
        }
        fold("distinct-objects", Value::bool(predicate == IntPredicate::Ne))
    }

    fn before_round_trip(&self, pointer: Value) -> Option<Value> {
        let [number] = self.parts(pointer, Op::IntToPtr)?;
        let ([original], ty) = (self.parts(number, Op::PtrToInt)?, self.ed.ty(pointer));
        (self.ed.ty(original) == ty && self.address_type(ty) == Some(self.ed.ty(number))).then_some(original)
    }

    /// The one operand in which two like `getelementptr`s of single pointers differ: its index and its values. Also the two.
    fn differing_operand(&self, a: Value, b: Value) -> Option<(usize, [Value; 2], [InstId; 2])> {
        let ((first, op @ Op::Gep(_)), (second, other_op)) = (self.ed.def(a)?, self.ed.def(b)?) else { return None };
        let (left, right) = (self.ed.operands(first), self.ed.operands(second));
        if op != other_op || left.len() != right.len() || !self.ed[first].ty.is_ptr() {
            return None;
        }
        let mut differing = (0..left.len()).filter(|&index| left[index] != right[index]);
        let (Some(index), None) = (differing.next(), differing.next()) else { return None };
        (self.ed.ty(left[index]) == self.ed.ty(right[index])).then_some((
            index,
            [left[index], right[index]],
            [first, second],
        ))
    }

    /// The sources of two casts from one type, and that type. The second may be a constant.
    fn uncast(&self, cast: Op, a: Value, b: Value) -> Option<([Value; 2], Type)> {
        let [x] = self.parts(a, cast)?;
        let ty = self.ed.ty(x);
        let y = match self.module.constant(b) {
            Some(Constant::Expr(expr)) if expr.op == cast => expr.operands[0],
            _ if self.module.is_zero(b) => self.module.zero(ty),
            _ => self.parts::<1>(b, cast)?[0],
        };
        (self.ed.ty(y) == ty).then_some(([x, y], ty))
    }

    /// A comparison or a difference of two addresses.
    pub(super) fn relate_addresses(&mut self, id: InstId) -> Option<Fold> {
        let [a, b] = self.operands(id)?;
        let ([p, q], pointer) = self.uncast(Op::PtrToInt, a, b)?;
        let ty = self.address_type(pointer).filter(|&ty| ty == self.ed.ty(a))?;
        if let Op::ICmp(predicate) = self.ed[id].op {
            return fold("compare-pointers", self.builder().icmp(predicate, p, q));
        }
        if p == q {
            return fold("pointer-difference", self.module.zero(ty));
        }
        let [left, right] = self.common_paths(p, q)?;
        let inside = (self.path_flags(&left) & self.path_flags(&right)).contains(Flags::INBOUNDS);
        let operands = [left, right].map(|path| self.path_offset(&path, ty));
        fold(
            "pointer-difference",
            self.builder().emit(Op::Sub, if inside { Flags::NSW } else { Flags::empty() }, ty, &operands),
        )
    }

    pub(super) fn ptr_to_int(&mut self, id: InstId) -> Option<Fold> {
        let (pointer, ty) = (self.ed.only_operand(id), self.ed[id].ty);
        let whole = self.address_type(self.ed.ty(pointer))?;
        if ty != whole {
            let b = self.builder();
            return fold("address-width", b.resize(Op::ZExt, b.cast(Op::PtrToInt, pointer, whole), ty));
        }
        let (source, op) = self.ed.def(pointer)?;
        let once = self.ed.use_count(source) == 1;
        match op {
            Op::IntToPtr => {
                let [number] = self.operands(source)?;
                fold("address-round-trip", self.builder().resize(Op::ZExt, number, ty))
            }
            Op::Gep(_) if ty.is_int() => {
                let (base, path) = self.path_to(pointer);
                let start = match self.parts(base, Op::IntToPtr) {
                    Some([number]) if self.ed.ty(number) == ty => number,
                    None if self.module.is_zero(base) => self.module.zero(ty),
                    _ => return None,
                };
                let dies = |&id: &InstId| self.ed.use_count(id) == 1 && !self.steps(id).contains(&GepStep::Unknown);
                if !path.iter().all(dies) {
                    return None;
                }
                let offset = self.path_offset(&path, ty);
                fold("address-arithmetic", self.builder().add(offset, start))
            }
            Op::Call(_) if once && self.ed.intrinsic(source) == Some(Intrinsic::Ptrmask) => {
                let [inner, mask] = self.args(source).filter(|&[_, mask]| self.ed.ty(mask) == ty)?;
                let b = self.builder();
                fold("address-of-masked", b.and(b.cast(Op::PtrToInt, inner, ty), mask))
            }
            Op::InsertElement if once => {
                let [vector, lane, index] = self.operands(source)?;
                let [numbers] = self.parts(vector, Op::IntToPtr).filter(|&[numbers]| self.ed.ty(numbers) == ty)?;
                let b = self.builder();
                let lane = b.cast(Op::PtrToInt, lane, b.lane_type(numbers));
                fold("address-of-inserted", b.op(op, ty, &[numbers, lane, index]))
            }
            _ => None,
        }
    }

    pub(super) fn int_to_ptr(&mut self, id: InstId) -> Option<Fold> {
        let number = self.ed.only_operand(id);
        if let Some((inner, Op::PtrToInt)) = self.ed.def(number)
            && (self.ed[id].flags & self.ed[inner].flags).contains(Flags::PUNNED)
            && self.ed.ty(self.ed.only_operand(inner)) == self.ed[id].ty
        {
            return fold("copied-pointer", self.ed.only_operand(inner));
        }
        let whole = self.address_type(self.ed[id].ty).filter(|&whole| whole != self.ed.ty(number))?;
        let address = self.builder().resize(Op::ZExt, number, whole);
        self.ed.set_operand(id, 0, address);
        fold("address-width", id)
    }

    /// Where a pointer starts, if a loop only moves it within its object.
    fn start_of_walk(&self, pointer: Value) -> Option<Value> {
        let phi = self.ed.as_phi(pointer.as_local()?)?;
        let is_step = |value: Value| match self.ed.def(value) {
            Some((step, Op::Gep(_))) => {
                self.ed[step].flags.contains(Flags::INBOUNDS) && self.ed.gep_base(step) == pointer
            }
            _ => false,
        };
        if phi.entry_count() != 2 {
            return None;
        }
        match [phi.value(0), phi.value(1)] {
            [start, next] | [next, start] if is_step(next) && !is_step(start) && start != pointer => Some(start),
            _ => None,
        }
    }

    /// A select of pointers, which no rule matches.
    pub(super) fn select_pointer(&mut self, id: InstId) -> Option<Fold> {
        let select = self.ed.as_select(id)?;
        if let Some(inverse) = self.ed.as_not(select.condition) {
            self.ed.set_operands(id, &[inverse, select.if_false, select.if_true]);
            self.ed.drop_attachment(id, MdKind::PROF);
            return fold("select-on-not", id);
        }
        // Only the base and the first index are sure not to name a field. A slot whose address is chosen stays in memory.
        if let Some((index @ 0..2, [if_true, if_false], [first, second])) =
            self.differing_operand(select.if_true, select.if_false)
            && self.ed.use_count(first) == 1
            && self.ed.use_count(second) == 1
            && !matches!(self.ed.def(self.origin(select.if_true)), Some((_, Op::Alloca(..))))
        {
            let mut operands: SmallVec<[Value; 4]> = self.ed.operands(first).into();
            operands[index] = self.select(select.condition, if_true, if_false);
            let (op, flags) = (self.ed[first].op, self.ed[first].flags & self.ed[second].flags);
            return fold("select-of-offsets", self.builder().emit(op, flags, Type::PTR, &operands));
        }
        // One that gives null where a pointer is null, and otherwise the pointer, is the pointer.
        let (predicate, pointer) = match (select.if_true, select.if_false) {
            (Value::NULL, pointer) => (IntPredicate::Eq, pointer),
            (pointer, Value::NULL) => (IntPredicate::Ne, pointer),
            _ => return None,
        };
        if self.parts(select.condition, Op::ICmp(predicate))? != [pointer, Value::NULL] || self.folder.null_is_valid(0)
        {
            return None;
        }
        fold("null-or-itself", pointer)
    }

    pub(super) fn cast_address_space(&mut self, id: InstId) -> Option<Fold> {
        let [pointer] = self.parts(self.ed.only_operand(id), Op::AddrSpaceCast)?;
        let ty = self.ed[id].ty;
        fold("address-space-pair", self.builder().cast(Op::AddrSpaceCast, pointer, ty))
    }

    pub(super) fn mask_pointer(&mut self, id: InstId) -> Option<Fold> {
        let ([pointer, mask], ty) = (self.args(id)?, self.ed[id].ty);
        let number = self.ed.ty(mask);
        if number != self.index_type(ty) {
            return None;
        }
        let cleared = self.ed.known(mask).map(|known| known.mask() & !known.ones)?;
        let own_address = self.parts(mask, Op::PtrToInt) == Some([pointer]);
        if cleared & self.ed.known(pointer)?.possible() == 0 || own_address || self.module.is_undef_or_poison(mask) {
            return fold("idle-pointer-mask", pointer);
        }
        if self.demand_bits_of(id, Call::arg_position(1), self.ed.known(pointer)?.possible()) {
            return fold("demanded-bits", id);
        }
        let (inner, op) = self.ed.def(pointer)?;
        let [pointer, mask] = if let Op::Gep(_) = op {
            // The low bits of an aligned base are zero, so those of the offset can be cleared on their own.
            let (base, offset) = (self.ed.gep_base(inner), self.constant_offset(inner)?);
            let low = cleared & ir::apint::low_mask(self.ed.known(base)?.trailing_zeros());
            let masked = offset & !(low & self.ed.known(mask)?.zeros) as i64;
            if masked == offset {
                return None;
            }
            [self.builder().offset(base, masked, Flags::empty()), mask]
        } else if self.ed.intrinsic(inner) == Some(Intrinsic::Ptrmask) && self.ed.use_count(inner) == 1 {
            let [pointer, earlier] = self.args(inner).filter(|&[_, earlier]| self.ed.ty(earlier) == number)?;
            [pointer, self.builder().and(earlier, mask)]
        } else {
            return None;
        };
        fold("merged-pointer-mask", self.builder().intrinsic(Intrinsic::Ptrmask, &[ty, number], ty, &[pointer, mask]))
    }
}
