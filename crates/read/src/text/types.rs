//! Types.

use ir::{MAX_INT_WIDTH, MAX_NESTING, StructBody, Type, TypeData, Types, VectorType};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::index::TypeName;
use super::scan::digits_at;
use super::{Parser, Result};
use crate::Span;

type TypeList = SmallVec<[Type; 8]>;

/// The compound types that this thread has met.
#[derive(Default)]
pub struct Cache {
    sequences: FxHashMap<(Sequence, u64, Type), Type>,
    structs: FxHashMap<(TypeList, bool), Type>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Sequence {
    Array,
    Vector,
    ScalableVector,
}

/// How many levels of arrays and structs a type has, unless that is more than `most`.
pub fn depth(types: &Types, ty: Type, most: u32, known: &mut FxHashMap<Type, u32>) -> Option<u32> {
    let parts = match (types.data(ty), types.as_struct(ty)) {
        (Some(TypeData::Array { element, .. }), _) => std::slice::from_ref(element),
        (_, Some(body)) => &body.fields,
        _ => return Some(0),
    };
    if let Some(&depth) = known.get(&ty) {
        return (depth <= most).then_some(depth);
    }
    let inside = most.checked_sub(1)?;
    let deepest = parts.iter().try_fold(0, |deepest, &part| Some(depth(types, part, inside, known)?.max(deepest)))?;
    known.insert(ty, deepest + 1);
    Some(deepest + 1)
}

impl Parser<'_> {
    /// Any type, `void` and function types included.
    #[inline]
    pub(super) fn ty(&mut self) -> Result<Type> {
        let base = if self.eat_word("ptr") {
            if !matches!(self.next, b'a' | b'*' | b'(') {
                return Ok(Type::PTR);
            }
            self.pointer_type()?
        } else if self.next == b'i' && self.second().is_ascii_digit() {
            let (width, end) = digits_at(self.text, self.at + 1);
            if !(1..=MAX_INT_WIDTH.into()).contains(&width) || end - self.at > 12 {
                return Err(self.bad_width());
            }
            self.seek(end);
            Type::int(width as u32)
        } else {
            self.other_type()?
        };
        if matches!(self.next, b'*' | b'(' | b'a') { self.type_suffixes(base) } else { Ok(base) }
    }

    /// Whether one of the commonest types comes next, so that there is no need to look for a word before it.
    #[inline(always)]
    pub(super) fn sees_common_type(&self) -> bool {
        self.sees("void") || self.sees("ptr") || (self.next == b'i' && self.second().is_ascii_digit())
    }

    /// A type, and what it points to if it is a typed pointer or a vector of them.
    #[inline(always)]
    pub(super) fn ty_and_pointee(&mut self) -> Result<(Type, Option<Type>)> {
        self.pointee = None;
        let ty = self.ty()?;
        match self.pointee {
            Some(pointee) if self.module.types.scalar(ty).is_ptr() => Ok((ty, Some(pointee))),
            _ => Ok((ty, None)),
        }
    }

    #[cold]
    fn bad_width(&self) -> super::Fault {
        self.error(self.at, format!("the width of an integer must be between 1 and the limit of {MAX_INT_WIDTH} bits"))
    }

    fn pointer_type(&mut self) -> Result<Type> {
        let ty = Type::ptr(self.address_space()?.unwrap_or(0));
        if self.next == b'*' { Err(self.error(self.at, "`ptr*` is no type; write `ptr`")) } else { Ok(ty) }
    }

    /// `addrspace(N)`, if it comes next.
    #[inline]
    pub(super) fn address_space(&mut self) -> Result<Option<u32>> {
        if self.eat_word("addrspace") { self.in_parens(Self::address_space_number).map(Some) } else { Ok(None) }
    }

    fn address_space_number(&mut self) -> Result<u32> {
        let (at, layout) = (self.at, self.module.types.data_layout());
        if self.next != b'"' {
            return Some(self.number()?).filter(|&space| space < 1 << 24).ok_or_else(|| self.out_of_range(at));
        }
        match &*self.string()? {
            b"A" => Ok(layout.alloca_space),
            b"G" => Ok(layout.globals_space),
            b"P" => Ok(layout.program_space),
            _ => Err(self.error(at, "an address space is a number, or \"A\", \"G\" or \"P\"")),
        }
    }

    fn other_type(&mut self) -> Result<Type> {
        let at = self.at;
        match self.next {
            b'%' => match self.source.index.type_names.get(&self.name()?) {
                Some(TypeName::Struct(ty)) => Ok(ty),
                // Nothing asks what a pointer this far inside a type points to, and it may be the type itself.
                Some(TypeName::Alias(_)) if self.alias_depth >= 2 && self.next == b'*' => Ok(Type::I8),
                Some(TypeName::Alias(position)) => self.alias(position),
                None => Err(self.error(at, format!("the type {} is never defined", self.quote(at)))),
            },
            b'[' | b'{' | b'<' => self.nested(Self::compound_type),
            _ => Ok(match self.word() {
                b"void" => Type::VOID,
                b"label" => Type::LABEL,
                b"double" => Type::DOUBLE,
                b"float" => Type::FLOAT,
                b"half" => Type::HALF,
                b"bfloat" => Type::BFLOAT,
                b"x86_fp80" => Type::X86_FP80,
                b"fp128" => Type::FP128,
                b"ppc_fp128" => Type::PPC_FP128,
                b"metadata" => Type::METADATA,
                b"token" => Type::TOKEN,
                b"x86_amx" => Type::X86_AMX,
                b"target" => self.nested(Self::target_type)?,
                _ => {
                    self.seek(at);
                    self.old_type()?
                }
            }),
        }
    }

    fn compound_type(&mut self) -> Result<Type> {
        let at = self.at;
        if self.sees_struct() {
            let key = self.fields()?;
            if let Some(&ty) = self.scratch.caches.types.structs.get(&key) {
                return Ok(ty);
            }
            let ty = self.checked(at, self.module.types.structure(&key.0, key.1))?;
            self.scratch.caches.types.structs.insert(key, ty);
            return Ok(ty);
        }
        let sequence = if self.eat(b'[') {
            Sequence::Array
        } else if self.eat(b'<') && self.eat_word("vscale") {
            self.expect_word("x")?;
            Sequence::ScalableVector
        } else {
            Sequence::Vector
        };
        let len_at = self.at;
        let len: u64 = self.number()?;
        self.expect_word("x")?;
        let element = self.ty()?;
        self.expect(if sequence == Sequence::Array { b']' } else { b'>' })?;
        if let Some(&ty) = self.scratch.caches.types.sequences.get(&(sequence, len, element)) {
            return Ok(ty);
        }
        let data = match (sequence, len.try_into()) {
            (Sequence::Array, _) => TypeData::Array { len, element },
            (_, Ok(lanes)) => TypeData::Vector(VectorType { lanes, element, scalable: sequence != Sequence::Vector }),
            _ => return Err(self.out_of_range(len_at)),
        };
        let ty = self.checked(at, self.module.types.intern(data))?;
        self.scratch.caches.types.sequences.insert((sequence, len, element), ty);
        Ok(ty)
    }

    /// Whether `{` or `<{` comes next. In a type, `<{` cannot start a vector.
    fn sees_struct(&self) -> bool {
        let after = || super::scan::skip_trivia(self.text, self.at + 1);
        self.next == b'{' || (self.next == b'<' && self.text.get(after()) == Some(&b'{'))
    }

    /// The fields of a struct, and whether it is packed.
    fn fields(&mut self) -> Result<(TypeList, bool)> {
        let (mut fields, packed) = (TypeList::new(), self.eat(b'<'));
        self.expect(b'{')?;
        self.list(b'}', |parser| parser.ty().map(|field| fields.push(field)))?;
        if packed {
            self.expect(b'>')?;
        }
        Ok((fields, packed))
    }

    fn target_type(&mut self) -> Result<Type> {
        let at = self.at;
        self.expect(b'(')?;
        let (name, mut types, mut ints) = (self.string()?.into_owned().into(), Vec::new(), Vec::new());
        while self.eat(b',') {
            if self.next.is_ascii_digit() || !ints.is_empty() {
                ints.push(self.number()?);
            } else {
                types.push(self.ty()?);
            }
        }
        self.expect(b')')?;
        self.checked(at, self.module.types.intern(TypeData::Target { name, types: types.into(), ints: ints.into() }))
    }

    /// The parameter lists and stars that may follow a type.
    fn type_suffixes(&mut self, mut ty: Type) -> Result<Type> {
        loop {
            ty = match self.next {
                b'(' => self.nested(|parser| parser.function_type(ty))?,
                b'*' => self.typed_pointer(ty)?,
                b'a' if self.sees("addrspace") => self.typed_pointer(ty)?,
                _ => return Ok(ty),
            };
        }
    }

    fn function_type(&mut self, result: Type) -> Result<Type> {
        let (at, mut params) = (self.at, TypeList::new());
        self.expect(b'(')?;
        let variadic = self.variadic_list(|parser| {
            params.push(parser.ty()?);
            parser.skip_attributes_in_type();
            Ok(())
        })?;
        self.skip_attributes_before_star();
        self.checked(at, self.module.types.function(result, &params, variadic))
    }

    /// The type, unless it has parts that no type may have.
    pub(super) fn checked(&self, at: usize, ty: Type) -> Result<Type> {
        ir::verify::check_type(&self.module.types, ty).map(|()| ty).map_err(|message| self.error(at, message))
    }

    /// Where the definition in `%name = type ...` is, and whether it is that of a struct.
    pub(super) fn type_item(&mut self) -> Result<(Span, bool)> {
        if self.next == b'%' {
            self.name()?;
            self.expect(b'=')?;
        }
        self.expect_word("type")?;
        let definition = self.at..self.text.len();
        let mut is_struct = self.eat_word("opaque");
        if !is_struct && self.sees_struct() {
            self.eat(b'<');
            self.skip_group()?;
            self.eat(b'>');
            is_struct = true;
        }
        is_struct &= !matches!(self.next, b'*' | b'(') && !self.sees("addrspace");
        self.seek(definition.end);
        Ok((definition, is_struct))
    }

    pub(super) fn struct_definition(&mut self, ty: Type) -> Result<()> {
        let at = self.at;
        if let Some(named) = self.module.types.named_struct(ty)
            && !self.eat_word("opaque")
        {
            let (fields, packed) = self.fields()?;
            named.body.get_or_init(|| StructBody { fields: fields.as_slice().into(), packed });
        }
        self.checked(at, ty).map(drop)
    }

    /// The type that an alias stands for. Its brackets count towards the limit wherever it is used.
    pub(super) fn alias(&mut self, position: u32) -> Result<Type> {
        let alias = &self.source.index.aliases[position as usize];
        let before = self.opened;
        let (ty, pointee, brackets) = match alias.meaning.get() {
            Some(&meaning) => meaning,
            None => {
                self.alias_depth += 1;
                let read = self.nested(|parser| parser.visit(alias.definition.clone(), Self::ty_and_pointee));
                self.alias_depth -= 1;
                let (ty, pointee) = read?;
                let meaning = (ty, pointee, if ty.is_ptr() { 0 } else { self.opened.wrapping_sub(before) });
                if self.alias_depth == 0 { *alias.meaning.get_or_init(|| meaning) } else { meaning }
            }
        };
        if self.depth + brackets > MAX_NESTING {
            return Err(
                self.error(alias.definition.start, format!("this type is past the limit of {MAX_NESTING} parts"))
            );
        }
        (self.opened, self.pointee) = (before.wrapping_add(brackets), pointee);
        Ok(ty)
    }
}
