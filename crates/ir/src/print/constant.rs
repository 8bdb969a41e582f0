//! Types, constants and the other operands.

use super::numbering::BlockNumbers;
use super::{AddressSpace, Name, Quoted, Spell, Typed, Writer};
use crate::{
    BlockId, Constant, ConstantExpr, Float, FloatFormat, Function, GlobalId, Id, InlineAsm, InstId, Op, StructBody,
    Type, TypeData, Value, ValueKind,
};

impl Spell for Type {
    #[inline]
    fn spell(self, writer: &mut Writer) {
        match (self.int_width(), self.address_space()) {
            (Some(width), _) => put!(writer, "i", width),
            (_, Some(space)) => put!(writer, "ptr", AddressSpace(space)),
            _ => writer.other_type(self),
        }
    }
}

impl Spell for &StructBody {
    fn spell(self, writer: &mut Writer) {
        writer.braces(self.packed, self.fields.iter().copied());
    }
}

impl Spell for Value {
    #[inline]
    fn spell(self, writer: &mut Writer) {
        match self.kind() {
            ValueKind::Local(id) => put!(writer, id),
            ValueKind::Block(block) => put!(writer, "%", Label(block)),
            ValueKind::SmallInt { width: 1, value } => put!(writer, if value == 0 { "false" } else { "true" }),
            ValueKind::SmallInt { value, .. } => put!(writer, (value < 0).then_some("-"), value.unsigned_abs() as u32),
            ValueKind::Global(id) if writer.numbering.is_removed(id) => put!(writer, "poison"),
            ValueKind::Global(id) => put!(writer, id),
            ValueKind::Constant(_) => writer.constant(self),
            ValueKind::Placeholder(_) => put!(writer, "%<undefined>"),
        }
    }
}

impl Spell for InstId {
    #[inline]
    fn spell(self, writer: &mut Writer) {
        let locals = writer.locals.as_ref();
        match locals.and_then(|locals| *locals.values.at(self)?) {
            Some(number) => put!(writer, "%", number),
            None => match locals.map(|locals| locals.function.notes.name(self)) {
                Some(name @ [_, ..]) => put!(writer, "%", Name(name)),
                _ => put!(writer, "%<unplaced ", self.index() as u64, ">"),
            },
        }
    }
}

/// A block of the function that is being printed, without a sigil.
pub(super) struct Label(pub BlockId);

impl Spell for Label {
    fn spell(self, writer: &mut Writer) {
        block_name(writer.locals.as_ref().map(|locals| (locals.function, &locals.blocks)), self.0).spell(writer);
    }
}

fn block_name<'a>(owner: Option<(&'a Function, &BlockNumbers)>, block: BlockId) -> impl Spell + use<'a> {
    let number = owner.and_then(|(_, numbers)| *numbers.at(block)?);
    let name = owner.map(|(function, _)| function.notes.block_name(block)).filter(|name| !name.is_empty());
    let unknown = (number.is_none() && name.is_none()).then_some(("<block ", block.index() as u64, ">"));
    (number, name.map(Name), unknown)
}

impl Spell for GlobalId {
    fn spell(self, writer: &mut Writer) {
        match writer.module.global(self).name.as_slice() {
            [] => put!(writer, "@", writer.numbering.unnamed_global(self)),
            name => put!(writer, "@", Name(name)),
        }
    }
}

impl Writer<'_> {
    fn other_type(&mut self, ty: Type) {
        let types = &self.module.types;
        match types.data(ty) {
            None => put!(self, ty.keyword()),
            Some(TypeData::Vector(vector)) => {
                put!(self, "<", vector.scalable.then_some("vscale x "), vector.lanes, " x ", vector.element, ">");
            }
            Some(&TypeData::Array { len, element }) => put!(self, "[", len, " x ", element, "]"),
            Some(TypeData::Struct(body)) => put!(self, body),
            Some(TypeData::Named(_)) => match types.named_struct(ty).filter(|named| !named.name.is_empty()) {
                Some(named) => put!(self, "%", Name(&named.name)),
                None => put!(self, "%", self.numbering.unnamed_struct(ty)),
            },
            Some(TypeData::Function(function)) => {
                put!(self, function.result, " (");
                self.each(function.params.iter().copied());
                self.close_params(function.variadic, function.params.len());
            }
            Some(TypeData::Target { name, types, ints }) => {
                put!(self, "target(", Quoted(name));
                for &ty in types {
                    put!(self, ", ", ty);
                }
                for &int in ints {
                    put!(self, ", ", int);
                }
                put!(self, ")");
            }
        }
    }

    pub(super) fn close_params(&mut self, variadic: bool, count: usize) {
        put!(self, variadic.then_some(if count == 0 { "..." } else { ", ..." }), ")");
    }

    fn braces(&mut self, packed: bool, fields: impl ExactSizeIterator<Item: Spell>) {
        let space = (fields.len() > 0).then_some(" ");
        put!(self, packed.then_some("<"), "{", space);
        self.each(fields);
        put!(self, space, "}", packed.then_some(">"));
    }

    fn constant(&mut self, value: Value) {
        let module = self.module;
        let Some(constant) = module.constant(value) else { return };
        match constant {
            Constant::Int(int) => put!(self, format_args!("{int}")),
            Constant::Float(ty, bits) => put!(self, ty.float_format().map(|format| Float::from_bits(format, *bits))),
            Constant::Zero(ty) if ty.is_ptr() => put!(self, "null"),
            Constant::Zero(Type::TOKEN) => put!(self, "none"),
            Constant::Zero(_) => put!(self, "zeroinitializer"),
            Constant::Undef(_) => put!(self, "undef"),
            Constant::Poison(_) => put!(self, "poison"),
            Constant::Splat(_, lane) => put!(self, "splat (", Typed(*lane), ")"),
            Constant::Aggregate(ty, elements) => match module.types.as_struct(*ty) {
                Some(body) => self.braces(body.packed, elements.iter().copied().map(Typed)),
                None if ty.is_vector() => self.enclose("<", elements.iter().copied(), ">"),
                None => self.enclose("[", elements.iter().copied(), "]"),
            },
            Constant::Data(ty, bytes) => self.data(value, *ty, bytes),
            Constant::Expr(expr) => self.expression(expr),
            Constant::BlockAddress(function, block) => {
                put!(
                    self,
                    "blockaddress(",
                    *function,
                    ", %",
                    block_name(self.numbering.blocks(*function), *block),
                    ")"
                );
            }
            Constant::DsoLocalEquivalent(function) => put!(self, "dso_local_equivalent ", *function),
            Constant::NoCfi(function) => put!(self, "no_cfi ", *function),
            Constant::PtrAuth(operands) => self.enclose("ptrauth (", operands.iter().copied(), ")"),
            Constant::InlineAsm(asm) => self.inline_asm(asm),
            Constant::Metadata(id) => put!(self, *id),
        }
    }

    pub(super) fn enclose(&mut self, open: &str, values: impl IntoIterator<Item = Value>, close: &str) {
        put!(self, open);
        self.each(values.into_iter().map(Typed));
        put!(self, close);
    }

    fn data(&mut self, value: Value, ty: Type, bytes: &[u8]) {
        let module = self.module;
        if module.types.element(ty, 0) == Some(Type::I8) {
            put!(self, "c", Quoted(bytes));
        } else {
            let indices = 0..module.types.element_count(ty).unwrap_or(0);
            self.enclose("[", indices.filter_map(|index| module.element(value, index)), "]");
        }
    }

    fn expression(&mut self, expr: &ConstantExpr) {
        self.opcode(expr.op, expr.flags);
        put!(self, expr.in_range.map(|(start, end)| (" inrange(", (start, ", ", end), ")")), " (");
        if let Op::Gep(ty) = expr.op {
            put!(self, ty, ", ");
        }
        self.each(expr.operands.iter().copied().map(Typed));
        put!(self, expr.op.is_cast().then_some((" to ", expr.ty)), ")");
    }

    fn inline_asm(&mut self, asm: &InlineAsm) {
        put!(self, "asm ", asm.side_effects.then_some("sideeffect "), asm.align_stack.then_some("alignstack "));
        put!(self, asm.intel_dialect.then_some("inteldialect "), asm.unwind.then_some("unwind "));
        put!(self, Quoted(&asm.template), ", ", Quoted(&asm.constraints));
    }
}

impl Spell for Float {
    fn spell(self, writer: &mut Writer) {
        let (low, high) = (self.bits as u64, (self.bits >> 64) as u64);
        match self.format {
            FloatFormat::Half => put!(writer, format_args!("0xH{low:04X}")),
            FloatFormat::BFloat => put!(writer, format_args!("0xR{low:04X}")),
            FloatFormat::X87 => put!(writer, format_args!("0xK{high:04X}{low:016X}")),
            FloatFormat::Quad => put!(writer, format_args!("0xL{low:016X}{high:016X}")),
            FloatFormat::DoubleDouble => put!(writer, format_args!("0xM{low:016X}{high:016X}")),
            FloatFormat::Double => put!(writer, double_text(low).as_str()),
            // A `float` is written as the double of the same value. Converting would quieten a signalling NaN.
            FloatFormat::Single if self.is_nan() => {
                put!(writer, double_text((low >> 31) << 63 | 0x7ff << 52 | (low & 0x7f_ffff) << 29).as_str());
            }
            FloatFormat::Single => put!(writer, double_text(f64::from(f32::from_bits(low as u32)).to_bits()).as_str()),
        }
    }
}

/// Six digits if they are exact, and otherwise the bits.
fn double_text(bits: u64) -> String {
    let short = format!("{:.5e}", f64::from_bits(bits));
    let is_exact = short.parse().is_ok_and(|value: f64| value.to_bits() == bits);
    match short.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if is_exact => format!("{digits}0e{exponent:+03}"),
        _ => format!("0x{bits:016X}"),
    }
}
