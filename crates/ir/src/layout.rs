//! The data layout string, and the sizes, alignments and offsets that follow from it.

use bstr::{BString, ByteSlice};
use smallvec::SmallVec;

use crate::types::{MAX_NESTING, Type, TypeData, Types};

/// A power of two, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    pub const ONE: Self = Self(0);
    /// The largest alignment that LLVM's language has.
    pub const MAX: Self = Self(32);

    pub fn from_bytes(bytes: u64) -> Option<Self> {
        if bytes.is_power_of_two() { Self::from_log2(bytes.ilog2()) } else { None }
    }

    #[inline]
    pub fn from_log2(log2: u32) -> Option<Self> {
        (log2 <= Self::MAX.log2()).then_some(Self(log2 as u8))
    }

    /// The smallest alignment of at least `bytes`.
    pub const fn covering(bytes: u64) -> Self {
        if bytes > Self::MAX.bytes() { Self::MAX } else { Self(bytes.next_power_of_two().trailing_zeros() as u8) }
    }

    /// What is left of this alignment `offset` bytes further on.
    pub fn at_offset(self, offset: u64) -> Self {
        Self(self.0.min(offset.trailing_zeros() as u8))
    }

    #[inline]
    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    #[inline]
    pub const fn log2(self) -> u32 {
        self.0 as u32
    }
}

#[derive(Clone, Copy, Debug)]
pub struct PointerLayout {
    pub bits: u32,
    /// The width in which `getelementptr` computes offsets.
    pub index_bits: u32,
    pub align: Align,
    pub preferred: Align,
}

/// The alignments of one width of integer, float or vector.
#[derive(Clone, Copy, Debug)]
struct Rule {
    bits: u32,
    abi: Align,
    preferred: Align,
}

/// A parsed `target datalayout`.
#[derive(Clone, Debug)]
pub struct DataLayout {
    pub text: BString,
    /// Whether the module states none, and this one comes from its target.
    pub is_implied: bool,
    pub big_endian: bool,
    /// Whether any address space has offsets of more than 64 bits.
    pub has_wide_indices: bool,
    pub alloca_space: u32,
    pub program_space: u32,
    pub globals_space: u32,
    pub native_widths: Vec<u32>,
    pub non_integral_spaces: Vec<u32>,
    pointer: PointerLayout,
    other_pointers: Vec<(u32, PointerLayout)>,
    ints: Vec<Rule>,
    floats: Vec<Rule>,
    vectors: Vec<Rule>,
    aggregate: Rule,
}

impl Default for DataLayout {
    /// What the language reference prescribes where the string is silent.
    fn default() -> Self {
        let rule =
            |bits, abi, preferred| Rule { bits, abi: Align::covering(abi), preferred: Align::covering(preferred) };
        Self {
            text: BString::default(),
            is_implied: false,
            big_endian: false,
            has_wide_indices: false,
            alloca_space: 0,
            program_space: 0,
            globals_space: 0,
            native_widths: Vec::new(),
            non_integral_spaces: Vec::new(),
            pointer: PointerLayout { bits: 64, index_bits: 64, align: Align(3), preferred: Align(3) },
            other_pointers: Vec::new(),
            ints: vec![rule(8, 1, 1), rule(16, 2, 2), rule(32, 4, 4), rule(64, 4, 8)],
            floats: Vec::new(),
            vectors: Vec::new(),
            aggregate: rule(0, 1, 8),
        }
    }
}

impl DataLayout {
    /// The error is a message that names the part at fault.
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let mut layout = Self { text: text.into(), ..Self::default() };
        if text.is_empty() {
            return Ok(layout);
        }
        for part in text.split(|&byte| byte == b'-') {
            if part.to_str().ok().and_then(|part| layout.apply(part)).is_none() {
                return Err(format!("`{:.40}` is not a valid part of a data layout", part.to_str_lossy()));
            }
        }
        Ok(layout)
    }

    /// `None` if the part is malformed.
    fn apply(&mut self, part: &str) -> Option<()> {
        let (name, rest) = part.split_at(part.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(part.len()));
        let numbers = || -> Option<SmallVec<[u32; 8]>> {
            let number = |(position, digits): (usize, &str)| match digits {
                "" if position == 0 => Some(0),
                _ => digits.parse().ok().filter(|&n| n < 1 << 24),
            };
            rest.split(':').enumerate().map(number).collect()
        };
        match name {
            "e" | "E" if rest.is_empty() => self.big_endian = name == "E",
            "m" | "S" | "Fi" | "Fn" | "s" => {}
            "A" => self.alloca_space = numbers()?[0],
            "P" => self.program_space = numbers()?[0],
            "G" => self.globals_space = numbers()?[0],
            "n" => self.native_widths = numbers()?.to_vec(),
            "ni" => self.non_integral_spaces = numbers()?[1..].to_vec(),
            "a" => self.aggregate = Rule::parse(&numbers()?)?,
            "i" => Rule::parse(&numbers()?)?.insert(&mut self.ints),
            "f" => Rule::parse(&numbers()?)?.insert(&mut self.floats),
            "v" => Rule::parse(&numbers()?)?.insert(&mut self.vectors),
            "p" | "pu" | "pe" | "pue" | "peu" => {
                let numbers = numbers()?;
                let Rule { bits, abi, preferred } = Rule::parse(&numbers[1..])?;
                let index_bits = numbers.get(4).copied().unwrap_or(bits);
                if index_bits == 0 || index_bits > bits || bits > crate::MAX_INT_WIDTH {
                    return None;
                }
                self.has_wide_indices |= index_bits > 64;
                let pointer = PointerLayout { bits, index_bits, align: abi, preferred };
                match numbers[0] {
                    0 => self.pointer = pointer,
                    space => self.other_pointers.insert(0, (space, pointer)),
                }
            }
            _ => return None,
        }
        Some(())
    }

    /// Whether code for `target` can be made with this layout.
    pub fn suits(&self, target: target::Target) -> bool {
        let bits = 8 * u32::from(target.word());
        !self.big_endian && self.pointer.bits == bits && self.pointer.index_bits == bits
    }

    #[inline]
    pub fn pointer(&self, address_space: u32) -> PointerLayout {
        if address_space == 0 {
            return self.pointer;
        }
        self.other_pointers.iter().find(|(space, _)| *space == address_space).map_or(self.pointer, |found| found.1)
    }

    /// An integer with no rule of its own follows the next wider rule, or else the widest.
    #[inline]
    fn int(&self, bits: u32) -> Rule {
        // Nearly always the rules are for 8 bits, 16, 32 and so on.
        if let Some(&rule) = self.ints.get(bits.trailing_zeros().wrapping_sub(3) as usize)
            && rule.bits == bits
        {
            return rule;
        }
        *self.ints.iter().find(|rule| rule.bits >= bits).unwrap_or(&self.ints[self.ints.len() - 1])
    }
}

impl Rule {
    fn parse(numbers: &[u32]) -> Option<Self> {
        let align =
            |bits: u32| if bits.is_multiple_of(8) { Align::from_bytes(u64::from(bits / 8).max(1)) } else { None };
        let abi = align(*numbers.get(1)?)?;
        Some(Self { bits: numbers[0], abi, preferred: numbers.get(2).map_or(Some(abi), |&bits| align(bits))? })
    }

    fn insert(self, rules: &mut Vec<Self>) {
        match rules.binary_search_by_key(&self.bits, |rule| rule.bits) {
            Ok(at) => rules[at] = self,
            Err(at) => rules.insert(at, self),
        }
    }

    /// A float or vector with no rule of its own is aligned to its size.
    fn exact(rules: &[Self], bits: u64) -> Self {
        let natural = Align::covering(bits.div_ceil(8));
        let found = rules.iter().find(|rule| u64::from(rule.bits) == bits);
        found.copied().unwrap_or(Self { bits: 0, abi: natural, preferred: natural })
    }
}

/// How a type sits in memory.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The distance between neighbours in an array, in bytes.
    pub size: u64,
    pub align: Align,
    pub preferred: Align,
    /// Whether `size` is to be multiplied by `vscale`.
    pub scalable: bool,
    depth: u32,
}

impl Layout {
    #[inline]
    fn of_bits(bits: u64, Rule { abi, preferred, .. }: Rule) -> Self {
        Self { size: bits.div_ceil(8).next_multiple_of(abi.bytes()), align: abi, preferred, scalable: false, depth: 0 }
    }
}

/// The cached layout of a compound type, with the offsets of its fields.
pub(crate) struct Compound {
    layout: Layout,
    offsets: Box<[u64]>,
    /// A copy that is quicker to reach.
    fields: Box<[Type]>,
}

/// The search for a layout went deeper than [`MAX_NESTING`], as it does in a struct that contains itself.
struct TooDeep;

impl Types {
    pub fn data_layout(&self) -> &DataLayout {
        &self.data_layout
    }

    pub fn set_data_layout(&mut self, data_layout: DataLayout) {
        self.data_layout = data_layout;
        self.table.clear_caches();
    }

    /// `None` if the type has no size, or nests more than [`MAX_NESTING`] deep. Sizes wrap at 2^64 in
    /// LLVM; here they stick at `u64::MAX`, so that no limit is passed by overflow.
    #[inline]
    pub fn layout(&self, ty: Type) -> Option<Layout> {
        self.layout_within(ty, MAX_NESTING).ok()?
    }

    #[inline]
    pub fn is_sized(&self, ty: Type) -> bool {
        if ty.is_aggregate() {
            matches!(self.compound(ty, MAX_NESTING), Ok(Some(_)))
        } else {
            self.layout(ty).is_some()
        }
    }

    /// The size with padding, in bytes; 0 for a type that has none.
    #[inline]
    pub fn size_of(&self, ty: Type) -> u64 {
        if ty.is_aggregate() {
            return self.compound(ty, MAX_NESTING).ok().flatten().map_or(0, |compound| compound.layout.size);
        }
        if ty == Type::PTR {
            let pointer = self.data_layout.pointer;
            return u64::from(pointer.bits.div_ceil(8)).next_multiple_of(pointer.align.bytes());
        }
        self.layout(ty).map_or(0, |layout| layout.size)
    }

    #[inline]
    pub fn align_of(&self, ty: Type) -> Align {
        self.layout(ty).map_or(Align::ONE, |layout| layout.align)
    }

    /// The number of bytes that a store may overwrite.
    #[inline]
    pub fn store_size(&self, ty: Type) -> u64 {
        self.bits(ty).map_or_else(|| self.size_of(ty), |bits| bits.div_ceil(8))
    }

    /// The width of a scalar or a vector; for a scalable vector, its least width.
    #[inline]
    pub fn bits(&self, ty: Type) -> Option<u64> {
        let lanes = if ty.is_vector() { self.as_vector(ty)?.lanes } else { 1 };
        Some(u64::from(lanes) * u64::from(self.scalar_bits(ty)?))
    }

    /// The width of a scalar, or of one lane of a vector.
    #[inline]
    pub fn scalar_bits(&self, ty: Type) -> Option<u32> {
        let ty = self.scalar(ty);
        ty.int_width().or(ty.float_width()).or_else(|| Some(self.data_layout.pointer(ty.address_space()?).bits))
    }

    /// The offset of each field of a struct; empty for any other type.
    #[inline]
    pub fn field_offsets(&self, ty: Type) -> &[u64] {
        match ty.is_struct().then(|| self.compound(ty, MAX_NESTING)) {
            Some(Ok(Some(compound))) => &compound.offsets,
            _ => &[],
        }
    }

    /// The type and the offset of a field, in a struct that has a size.
    #[inline(always)]
    pub fn field(&self, ty: Type, index: u64) -> Option<(Type, u64)> {
        let compound = self.compound(ty, MAX_NESTING).ok()??;
        Some((*compound.fields.get(index as usize)?, *compound.offsets.get(index as usize)?))
    }

    /// The offset of a field of a struct or an element of an array.
    pub fn element_offset(&self, ty: Type, index: u64) -> u64 {
        match self.field_offsets(ty).get(index as usize) {
            Some(&offset) => offset,
            None => self.element(ty, index).map_or(0, |element| self.size_of(element).wrapping_mul(index)),
        }
    }

    #[inline]
    fn layout_within(&self, ty: Type, depth: u32) -> Result<Option<Layout>, TooDeep> {
        let rules = &self.data_layout;
        Ok(if let Some(bits) = ty.int_width() {
            Some(Layout::of_bits(bits.into(), rules.int(bits)))
        } else if let Some(space) = ty.address_space() {
            let PointerLayout { bits, align, preferred, .. } = rules.pointer(space);
            Some(Layout::of_bits(bits.into(), Rule { bits, abi: align, preferred }))
        } else if let Some(bits) = ty.float_width() {
            Some(Layout::of_bits(bits.into(), Rule::exact(&rules.floats, bits.into())))
        } else if ty == Type::X86_AMX {
            Some(Layout::of_bits(8192, Rule::exact(&[], 512)))
        } else if self.data(ty).is_some() {
            self.compound(ty, depth)?.map(|compound| compound.layout)
        } else {
            None
        })
    }

    #[inline(always)]
    fn compound(&self, ty: Type, depth: u32) -> Result<Option<&Compound>, TooDeep> {
        match self.table.cache(ty.payload()).get() {
            Some(known) => Ok(known.as_ref()),
            None => self.new_compound(ty, depth),
        }
    }

    #[cold]
    fn new_compound(&self, ty: Type, depth: u32) -> Result<Option<&Compound>, TooDeep> {
        let cache = self.table.cache(ty.payload());
        let found = self.lay_out(ty, depth.checked_sub(1).ok_or(TooDeep)?)?;
        // The depth is checked again because parts that were already cached did not count on the way down.
        Ok(cache.get_or_init(|| found.filter(|compound| compound.layout.depth <= MAX_NESTING)).as_ref())
    }

    #[cold]
    fn lay_out(&self, ty: Type, depth: u32) -> Result<Option<Compound>, TooDeep> {
        let rules = &self.data_layout;
        let plain = |layout| Compound { layout, offsets: Box::default(), fields: Box::default() };
        Ok(match self.table.get(ty.payload()) {
            TypeData::Vector(vector) => self.bits(ty).map(|bits| {
                plain(Layout { scalable: vector.scalable, ..Layout::of_bits(bits, Rule::exact(&rules.vectors, bits)) })
            }),
            TypeData::Array { len, element } => self
                .layout_within(*element, depth)?
                .map(|one| plain(Layout { size: one.size.saturating_mul(*len), depth: one.depth + 1, ..one })),
            TypeData::Struct(_) | TypeData::Named(_) => self.lay_out_struct(ty, depth)?,
            // Most targets that give such a type a size represent it as a pointer.
            TypeData::Target { .. } => self.layout(Type::PTR).map(plain),
            TypeData::Function(_) => None,
        })
    }

    fn lay_out_struct(&self, ty: Type, depth: u32) -> Result<Option<Compound>, TooDeep> {
        let Some(body) = self.as_struct(ty) else { return Ok(None) };
        let pad = |size: u64, align: Align| size.checked_next_multiple_of(align.bytes()).unwrap_or(u64::MAX);
        let mut whole = Layout { size: 0, align: Align::ONE, preferred: Align::ONE, scalable: false, depth: 1 };
        let mut offsets = Vec::with_capacity(body.fields.len());
        for &field in &body.fields {
            let Some(field) = self.layout_within(field, depth)? else { return Ok(None) };
            let align = if body.packed { Align::ONE } else { field.align };
            let offset = pad(whole.size, align);
            offsets.push(offset);
            whole.size = offset.saturating_add(field.size);
            whole.align = whole.align.max(align);
            whole.scalable |= field.scalable;
            whole.depth = whole.depth.max(field.depth + 1);
        }
        let least = self.data_layout.aggregate;
        whole.preferred = whole.align.max(least.preferred);
        if !body.packed {
            whole.align = whole.align.max(least.abi);
        }
        whole.size = pad(whole.size, whole.align);
        Ok(Some(Compound { layout: whole, offsets: offsets.into(), fields: body.fields.clone() }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::StructBody;

    fn x86_64() -> Types {
        let mut types = Types::default();
        types.set_data_layout(DataLayout::parse(b"e-p270:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128").unwrap());
        types
    }

    #[test]
    fn sizes_follow_the_string() {
        let types = x86_64();
        let sizes = [Type::I1, Type::int(33), Type::int(129), Type::X86_FP80, Type::ptr(270)].map(|t| types.size_of(t));
        assert_eq!(sizes, [1, 8, 32, 16, 4]);
        let record = types.structure(&[Type::I8, types.vector(3, Type::I32), Type::I16], false);
        assert_eq!((types.size_of(record), types.field_offsets(record)), (48, &[0, 16, 32][..]));
        assert_eq!(types.size_of(types.array(u64::MAX, Type::I32)), u64::MAX);
    }

    #[test]
    fn a_struct_that_contains_itself_has_no_size() {
        let types = x86_64();
        let knot = types.add_named_struct("knot".into());
        types.named_struct(knot).unwrap().body.set(StructBody { fields: [knot, knot].into(), packed: false }).unwrap();
        assert!(types.layout(knot).is_none());
    }

    #[test]
    fn a_bad_part_is_named() {
        assert!(DataLayout::parse(b"e-i64:63").unwrap_err().contains("i64:63"));
    }
}
