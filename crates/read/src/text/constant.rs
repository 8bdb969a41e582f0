//! Operands, and constants of every kind.

use bstr::ByteSlice;
use ir::{
    ApInt, BlockId, Constant, ConstantExpr, Float, FloatFormat, Function, GlobalId, Id, Op, Type, TypeData, Value,
    spelling,
};

use super::scan::{byte_at, digits_at, name_end};
use super::{Fault, Mode, Parser, Result, Scratch};
use crate::Detail;

/// A wider constant would take much more room than its text, and quadratic time to print.
const MAX_CONSTANT_WIDTH: u32 = 1 << 16;

impl Parser<'_> {
    /// A value whose type is known.
    #[inline(always)]
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        if self.next == b'%' && self.sees_locals { self.local(ty) } else { self.constant(ty) }
    }

    /// A type and a value.
    #[inline(always)]
    pub(super) fn typed_value(&mut self) -> Result<(Type, Value)> {
        if let Some(found) = self.quick_typed_value() {
            return Ok(found);
        }
        let ty = self.ty()?;
        Ok((ty, self.value(ty)?))
    }

    /// Reads a type and a value, and makes that the next operand.
    #[inline]
    pub(super) fn operand(&mut self) -> Result<Type> {
        let (ty, value) = self.typed_value()?;
        self.scratch.operands.push(value);
        Ok(ty)
    }

    /// Reads a value, and makes it the next operand.
    #[inline(always)]
    pub(super) fn operand_of(&mut self, ty: Type) -> Result<()> {
        let value = self.value(ty)?;
        self.scratch.operands.push(value);
        Ok(())
    }

    pub(super) fn constant(&mut self, ty: Type) -> Result<Value> {
        match self.next {
            b'0'..=b'9' | b'-' if ty.is_int() => {
                let start = self.at + usize::from(self.next == b'-');
                let (magnitude, end) = digits_at(self.text, start);
                let is_plain = (1..=18).contains(&(end - start)) && name_end(self.text, end) == end;
                if !is_plain || ty.int_width() > Some(MAX_CONSTANT_WIDTH) {
                    return Ok(self.module.ap_int(self.integer(ty)?));
                }
                let value = if start > self.at { -(magnitude as i64) } else { magnitude as i64 };
                self.seek(end);
                Ok(self.module.int(ty, value))
            }
            b'@' => self.global_address(ty).map(Value::from),
            b'n' if ty == Type::PTR && self.sees("null") => self.expect_word("null").map(|()| Value::NULL),
            _ => self.rarer_constant(ty),
        }
    }

    #[inline(never)]
    fn rarer_constant(&mut self, ty: Type) -> Result<Value> {
        let (at, module) = (self.at, self.module);
        let has_values =
            !matches!(ty, Type::VOID | Type::LABEL | Type::METADATA) && module.types.as_function(ty).is_none();
        let value = match (self.next, self.second()) {
            (b'%', _) if has_values => return Err(self.error(at, format!("{} is no constant", self.quote(at)))),
            _ if !has_values => return Err(self.expected(&format!("a value of type {}", self.show(ty)))),
            (b'0'..=b'9' | b'-' | b'+', _) => return self.float(ty),
            (b'u' | b's', b'0') if ty.is_int() => return Ok(module.ap_int(self.integer(ty)?)),
            (b'c', b'"') => return self.byte_string(ty),
            (b'[' | b'{' | b'<', _) => return self.inside_constant(|parser| parser.aggregate(ty)),
            _ => match self.word() {
                b"true" => Value::TRUE,
                b"false" => Value::FALSE,
                b"null" if ty.is_ptr() => module.zero(ty),
                b"null" => return Err(self.error(at, format!("`null` is a pointer, not {}", self.show(ty)))),
                b"none" => module.zero(Type::TOKEN),
                b"zeroinitializer" => module.zero(self.narrow_enough(at, ty)?),
                b"undef" => module.undef(ty),
                b"poison" => module.poison(ty),
                word => return self.inside_constant(|parser| parser.built_constant(at, word, ty)),
            },
        };
        self.check_constant(at, module.type_of(value), ty).map(|()| value)
    }

    fn inside_constant<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let sees_locals = std::mem::replace(&mut self.sees_locals, false);
        let result = self.nested(read);
        self.sees_locals = sees_locals;
        result
    }

    fn check_constant(&self, at: usize, found: Type, wanted: Type) -> Result<()> {
        if found == wanted {
            return Ok(());
        }
        Err(self.error(at, format!("this constant has type {}, not {}", self.show(found), self.show(wanted))))
    }

    fn narrow_enough(&self, at: usize, ty: Type) -> Result<Type> {
        if ty.int_width() > Some(MAX_CONSTANT_WIDTH) {
            let limit = format!("the limit of {MAX_CONSTANT_WIDTH} bits");
            return Err(self.error(at, format!("a constant of type {} is past {limit}", self.show(ty))));
        }
        Ok(ty)
    }

    /// An integer in any notation, wrapped to fit.
    pub(super) fn integer(&mut self, ty: Type) -> Result<ApInt> {
        let at = self.at;
        let end = name_end(self.text, at);
        let width = self.narrow_enough(at, ty)?.int_width();
        let value = width.and_then(|width| match &self.text[at..end] {
            [b'u', b'0', b'x', digits @ ..] => ApInt::parse_hex(width, digits),
            // The sign is the highest bit that is set.
            [b's', b'0', b'x', digits @ ..] => {
                let bits = ApInt::parse_hex(width, digits)?;
                let used = width - bits.leading_zeros();
                Some(if used == 0 { bits } else { bits.trunc(used).sext(width) })
            }
            digits => ApInt::parse_decimal(width, digits),
        });
        let value = value.ok_or_else(|| self.expected(&format!("a value of type {}", self.show(ty))))?;
        self.seek(end);
        Ok(value)
    }

    fn float(&mut self, ty: Type) -> Result<Value> {
        let at = self.at;
        let mut end = name_end(self.text, at + 1);
        if byte_at(self.text, end) == b'+' {
            end = digits_at(self.text, end + 1).1;
        }
        let wanted = || format!("a value of type {}", self.show(ty));
        let format = ty.float_format().ok_or_else(|| self.expected(&wanted()))?;
        let written = float_literal(&self.text[at..end]);
        let written = written.ok_or_else(|| self.expected(&format!("{}, such as `1.0`", wanted())))?;
        let float = match (written.format, format) {
            (from, to) if from == to => written,
            (FloatFormat::Double, FloatFormat::Half | FloatFormat::BFloat | FloatFormat::Single) => {
                narrowed(written, format).ok_or_else(|| self.inexact(at, ty, written, format))?
            }
            _ => return Err(self.error(at, format!("this notation is not that of {}", self.show(ty)))),
        };
        self.seek(end);
        Ok(self.module.float(ty, float.bits))
    }

    #[cold]
    fn inexact(&self, at: usize, ty: Type, written: Float, format: FloatFormat) -> Fault {
        let nearest = ir::print::operand(self.module, None, self.module.float(ty, written.convert(format).0.bits));
        self.error(at, format!("{} cannot hold this number exactly; the nearest is {nearest}", self.show(ty)))
    }

    fn byte_string(&mut self, ty: Type) -> Result<Value> {
        let (at, types) = (self.at, &self.module.types);
        self.seek(at + 1);
        let bytes = self.string()?;
        let len = bytes.len() as u64;
        if types.data(ty) != Some(&TypeData::Array { len, element: Type::I8 }) {
            self.check_constant(at, types.array(len, Type::I8), ty)?;
        }
        Ok(self.module.data(ty, bytes.into()))
    }

    fn aggregate(&mut self, ty: Type) -> Result<Value> {
        let (at, types) = (self.at, &self.module.types);
        let packed = types.as_struct(ty).map(|body| body.packed);
        let (open, close) = match (packed, types.element_count(ty)) {
            (Some(_), _) => (b'{', b'}'),
            (_, Some(_)) if ty.is_array() => (b'[', b']'),
            (_, Some(_)) => (b'<', b'>'),
            _ => return Err(self.expected(&format!("a value of type {}", self.show(ty)))),
        };
        if (packed == Some(true) && !self.eat(b'<')) || !self.eat(open) {
            return Err(self.expected(&format!("a value of type {}", self.show(ty))));
        }
        if let Some(data) = self.array_of_integers(ty) {
            return Ok(data);
        }
        let start = self.scratch.operands.len();
        self.list(close, |parser| {
            let (at, index) = (parser.at, parser.scratch.operands.len() - start);
            let found = parser.operand()?;
            types.element(ty, index as u64).map_or(Ok(()), |wanted| parser.check_constant(at, found, wanted))
        })?;
        if packed == Some(true) {
            self.expect(b'>')?;
        }
        let (elements, wanted) = (&self.scratch.operands[start..], types.element_count(ty).unwrap_or(0));
        if elements.len() as u64 != wanted {
            return Err(self.error(at, format!("{} has {wanted} elements, not {}", self.show(ty), elements.len())));
        }
        let value =
            if ty.is_array() && wanted == 0 { self.module.poison(ty) } else { self.module.aggregate(ty, elements) };
        self.scratch.operands.truncate(start);
        Ok(value)
    }

    /// Reads a table of plain numbers straight into bytes. Leaves anything else unread.
    fn array_of_integers(&mut self, ty: Type) -> Option<Value> {
        let &TypeData::Array { len, element } = self.module.types.data(ty)? else { return None };
        let size = element.int_width().filter(|width| matches!(width, 8 | 16 | 32 | 64))? as usize / 8;
        let (start, mut bytes) = (self.at, Vec::new());
        while self.next == b'i' && self.ty().is_ok_and(|found| found == element) {
            let is_negative = self.next == b'-';
            let digits = self.at + usize::from(is_negative);
            let (magnitude, end) = digits_at(self.text, digits);
            if end == digits {
                break;
            }
            let value = if is_negative { magnitude.wrapping_neg() } else { magnitude };
            bytes.extend_from_slice(&value.to_le_bytes()[..size]);
            self.seek(end);
            if (bytes.len() / size) as u64 == len && self.eat(b']') {
                return Some(self.module.data(ty, bytes.into()));
            } else if !self.eat(b',') {
                break;
            }
        }
        self.seek(start);
        None
    }

    /// `@name`, which is given the type `ty`.
    #[inline]
    pub(super) fn global_address(&mut self, ty: Type) -> Result<GlobalId> {
        let at = self.at;
        let id = self.global_name()?;
        self.use_global(id, ty, at).map(|()| id)
    }

    #[inline]
    fn global_name(&mut self) -> Result<GlobalId> {
        let at = self.at;
        let name = self.name_after(b'@', "the name of a global")?;
        self.source.index.global_names.get(&name).ok_or_else(|| self.never_defined(at))
    }

    #[cold]
    pub(super) fn never_defined(&self, at: usize) -> Fault {
        self.error(at, format!("{} is never defined", self.quote(at)))
    }

    #[inline]
    pub(super) fn use_global(&mut self, id: GlobalId, ty: Type, at: usize) -> Result<()> {
        if id.index() < self.source.index.globals_read {
            return self.check_global(id, ty, at);
        }
        self.scratch.early_uses.push((id, ty, at));
        Ok(())
    }

    #[inline]
    pub(super) fn check_global(&self, id: GlobalId, ty: Type, at: usize) -> Result<()> {
        match Type::ptr(self.module.global(id).address_space) {
            defined if defined == ty => Ok(()),
            defined => Err(self.wrong_type(at, ty, self.source.index.globals[id].name_at, defined)),
        }
    }

    /// A name is used at `at` with another type than it is defined with.
    #[cold]
    pub(super) fn wrong_type(&self, at: usize, used: Type, defined_at: usize, defined: Type) -> Fault {
        let message = format!("{} has type {}, but is used as {}", self.quote(at), self.show(defined), self.show(used));
        self.conflict(at, message, defined_at, "defined here")
    }

    /// A constant that starts with `word`, which is at `at` and has been read, and that holds other constants.
    fn built_constant(&mut self, at: usize, word: &[u8], ty: Type) -> Result<Value> {
        let module = self.module;
        Ok(match word {
            b"blockaddress" => self.in_parens(|parser| parser.block_address(ty))?,
            b"dso_local_equivalent" => module.intern(Constant::DsoLocalEquivalent(self.global_address(ty)?)),
            b"no_cfi" => module.intern(Constant::NoCfi(self.global_address(ty)?)),
            b"splat" => {
                let (found, lane) = self.in_parens(Self::typed_value)?;
                let vector = module.types.as_vector(ty);
                let vector =
                    vector.ok_or_else(|| self.error(at, format!("a splat is a vector, not {}", self.show(ty))))?;
                self.check_constant(at, found, vector.element)?;
                module.splat(ty, lane)
            }
            b"ptrauth" => {
                let mut parts = Vec::new();
                self.expect(b'(')?;
                self.list(b')', |parser| parser.typed_value().map(|part| parts.push(part)))?;
                if !(2..=5).contains(&parts.len()) || !ty.is_ptr() || parts[0].0 != ty || parts[1].0 != Type::I32 {
                    return Err(self.error(at, "`ptrauth` takes a pointer, an `i32` key and up to three more operands"));
                }
                let defaults = [module.zero(Type::I64), Value::NULL].into_iter().skip(parts.len() - 2);
                module.intern(Constant::PtrAuth(parts.iter().map(|part| part.1).chain(defaults).collect()))
            }
            _ => {
                self.seek(at);
                let (found, value) = self.expression(Some(ty))?;
                self.check_constant(at, found, ty)?;
                value
            }
        })
    }

    /// A constant expression, and its type.
    pub(super) fn expression(&mut self, wanted: Option<Type>) -> Result<(Type, Value)> {
        let op =
            self.eat_keyword(|word| super::instruction::opcode(word).filter(|op| op.is_pure() && *op != Op::Freeze));
        let what = || wanted.map_or("a constant".into(), |ty| format!("a value of type {}", self.show(ty)));
        let op = op.ok_or_else(|| self.expected(&what()))?;
        let flags = self.flags(spelling::flags_of(op));
        let op = self.predicate(op)?;
        let mut in_range = None;
        if matches!(op, Op::Gep(_)) && self.eat_word("inrange") {
            in_range = Some(self.offset_range()?);
        }
        let start = self.scratch.operands.len();
        let (op, ty) = self.in_parens(|parser| parser.computation(op))?;
        let operands = self.scratch.operands.drain(start..).collect();
        let expr = ConstantExpr { op, flags, ty, operands, in_range };
        Ok(match *expr.operands {
            // A cast between typed pointers is no cast at all today.
            [source] if op == Op::Bitcast && self.module.type_of(source) == ty => (ty, source),
            _ => (ty, self.module.intern(Constant::Expr(Box::new(expr)))),
        })
    }

    /// `(start, end)`
    pub(super) fn offset_range(&mut self) -> Result<(i64, i64)> {
        let at = self.at;
        self.expect(b'(')?;
        let start = self.signed_number()?;
        self.expect(b',')?;
        let end = self.signed_number()?;
        self.expect(b')')?;
        if start < end { Ok((start, end)) } else { Err(self.error(at, "a range must end after it starts")) }
    }

    fn block_address(&mut self, ty: Type) -> Result<Value> {
        let function_at = self.at;
        let function = self.global_address(ty)?;
        self.expect(b',')?;
        let at = self.at;
        let name = self.name_after(b'%', "the name of a block")?;
        if self.mode == Mode::Labels {
            return Ok(self.module.zero(ty));
        }
        let item = self.source.index.body(function);
        let item = item.ok_or_else(|| self.error(function_at, "`blockaddress` needs a function that has a body"))?;
        let labels = self.source.index.globals[function].labels.get_or_init(|| {
            let mut scratch = Scratch::default();
            let mut parser = Parser::new(self.source, self.module, &mut scratch, Detail::CODE, item);
            parser.mode = Mode::Labels;
            let read = parser.body(function, &mut Function::default(), None);
            read.map(|()| Box::new(scratch.locals.names)).map_err(|mut errors| Box::new(errors.swap_remove(0)))
        });
        let labels = labels.as_ref().map_err(|error| Fault(error.clone()))?;
        let block: Option<BlockId> = labels.get(&name).and_then(|local| local.value.as_block());
        let missing = || format!("{} has no block {}", self.quote(function_at), self.quote(at));
        let block = block.ok_or_else(|| self.error(at, missing()))?;
        Ok(self.module.intern(Constant::BlockAddress(function, block)))
    }
}

/// A float in the format that its notation gives it.
fn float_literal(text: &[u8]) -> Option<Float> {
    let text = text.to_str().ok()?;
    let Some(hex) = text.strip_prefix("0x") else {
        return if text.contains('.') { text.parse().ok().map(Float::from_f64) } else { None };
    };
    let (format, digits) = match hex.split_at_checked(1)? {
        ("H", digits) => (FloatFormat::Half, digits),
        ("R", digits) => (FloatFormat::BFloat, digits),
        ("K", digits) => (FloatFormat::X87, digits),
        ("L", digits) => (FloatFormat::Quad, digits),
        ("M", digits) => (FloatFormat::DoubleDouble, digits),
        _ => (FloatFormat::Double, hex),
    };
    let number = |digits: &str| if digits.is_empty() { Some(0) } else { u64::from_str_radix(digits, 16).ok() };
    let (low, high) = match format {
        FloatFormat::X87 => digits.split_at_checked(digits.len().min(4)).map(|(high, low)| (low, high))?,
        // The low half comes first.
        FloatFormat::Quad | FloatFormat::DoubleDouble => digits.split_at_checked(16).unwrap_or(("", digits)),
        _ => (digits, ""),
    };
    let bits = u128::from(number(high)?) << 64 | u128::from(number(low)?);
    (bits.checked_shr(format.bits()).unwrap_or(0) == 0).then(|| Float::from_bits(format, bits))
}

/// A double in a narrower format, if that loses nothing. Unlike a conversion, this keeps a NaN signalling.
fn narrowed(double: Float, format: FloatFormat) -> Option<Float> {
    if double.is_nan() {
        let dropped = FloatFormat::Double.precision() - format.precision();
        let payload = double.bits & ((1 << 52) - 1);
        let bits = Float::infinity(format).with_sign(double.is_negative()).bits | payload >> dropped;
        return (payload.trailing_zeros() >= dropped).then(|| Float::from_bits(format, bits));
    }
    let narrow = double.convert(format).0;
    (narrow.convert(FloatFormat::Double).0.bits == double.bits).then_some(narrow)
}
