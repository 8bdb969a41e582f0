//! Which attributes may stand where, on which types, and together.

use std::sync::atomic::Ordering::Relaxed;

use super::types::holds_floats;
use super::{Check, Context};
use crate::AttrKind::{self, *};
use crate::attribute::AttrPlaces;
use crate::{AttrListId, AttrSet, AttrSetId, Attribute, FunctionType, Type, Types, Value};

// Nearly every set holds only attributes that need no closer look.
const PLAIN: u128 = AttrKind::mask(&[NoUndef]);
const PLAIN_INT: u128 = AttrKind::mask(&[NoUndef, ZExt]);
const PLAIN_POINTER: u128 = AttrKind::mask(&[NoUndef, NonNull, NoAlias, Align, Dereferenceable, DereferenceableOrNull]);
const PLAIN_POINTER_PARAM: u128 = PLAIN_POINTER | AttrKind::mask(&[Captures, ReadOnly, NoFree]);
const PLAIN_FUNCTION: u128 = AttrKind::mask(&[
    NoUnwind,
    NoReturn,
    Cold,
    NoInline,
    InlineHint,
    UwTable,
    MustProgress,
    WillReturn,
    NoFree,
    NoSync,
    NoCallback,
    Memory,
    NonLazyBind,
    NoRecurse,
    Convergent,
    StackProtectStrong,
]);

/// Sets of kinds that exclude each other.
const EXCLUSIVE: [u128; 15] = [
    AttrKind::mask(&[ByVal, InAlloca, Preallocated, InReg, Nest, ByRef]),
    AttrKind::mask(&[ByVal, InAlloca, Preallocated, StructRet, Nest, ByRef]),
    AttrKind::mask(&[ReadNone, ReadOnly, WriteOnly]),
    AttrKind::mask(&[ZExt, SExt, NoExt]),
    AttrKind::mask(&[InAlloca, ReadOnly]),
    AttrKind::mask(&[StructRet, Returned]),
    AttrKind::mask(&[Writable, ReadNone]),
    AttrKind::mask(&[Writable, ReadOnly]),
    AttrKind::mask(&[NoInline, AlwaysInline]),
    AttrKind::mask(&[OptNone, OptSize]),
    AttrKind::mask(&[OptNone, MinSize]),
    AttrKind::mask(&[OptDebug, OptNone]),
    AttrKind::mask(&[OptDebug, OptSize]),
    AttrKind::mask(&[OptDebug, MinSize]),
    AttrKind::mask(&[SanitizeRealtime, SanitizeRealtimeBlocking]),
];

const ON_ONE_PARAM: [AttrKind; 6] = [Nest, Returned, StructRet, SwiftSelf, SwiftAsync, SwiftError];

/// Whose attributes are being checked.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Function { is_intrinsic: bool },
    Call(&'a [Value]),
}

impl Context<'_> {
    /// `signature` is what `function_type` stands for.
    #[inline]
    pub(super) fn attributes(
        self,
        list: AttrListId,
        function_type: Type,
        signature: &FunctionType,
        owner: Owner,
    ) -> Check {
        if list == AttrListId::EMPTY {
            return Ok(());
        }
        let accepted = self.module.attrs.accepted_with(list, !matches!(owner, Owner::Function { is_intrinsic: false }));
        let known = accepted.load(Relaxed);
        if known == function_type.payload() + 1 {
            return Ok(());
        }
        self.new_attributes(list, signature, owner)?;
        if known == 0 && !signature.variadic {
            accepted.store(function_type.payload() + 1, Relaxed);
        }
        Ok(())
    }

    #[inline(never)]
    fn new_attributes(self, list: AttrListId, signature: &FunctionType, owner: Owner) -> Check {
        let (table, list) = (&self.module.attrs, self.module.attrs.list(list));
        if list.function != AttrSetId::EMPTY && table.set(list.function).kinds() & !PLAIN_FUNCTION != 0 {
            self.function_attributes(table.set(list.function), signature)?;
        }
        if list.result != AttrSetId::EMPTY {
            let (set, ty) = (table.set(list.result), signature.result);
            if ty == Type::VOID || !is_plain(set, ty, PLAIN_POINTER) {
                self.value_attributes(set, ty, AttrPlaces::RESULT)?;
            }
        }
        let mut seen = [false; ON_ONE_PARAM.len()];
        for (index, &set) in list.params.iter().enumerate() {
            let ty = signature.params.get(index).copied().or_else(|| match owner {
                Owner::Call(args) => Some(self.type_of(*args.get(index)?)),
                Owner::Function { .. } => None,
            });
            require!(ty.is_some(), "there are attributes for parameter {}, which does not exist", index + 1);
            let (set, ty) = (table.set(set), ty.unwrap_or(Type::VOID));
            if !is_plain(set, ty, PLAIN_POINTER_PARAM) {
                self.value_attributes(set, ty, AttrPlaces::PARAM)?;
                self.position(set, index, signature, owner, &mut seen)?;
            }
        }
        Ok(())
    }

    /// Checks the attributes of a parameter that concern the whole signature.
    fn position(self, set: &AttrSet, index: usize, signature: &FunctionType, owner: Owner, seen: &mut [bool]) -> Check {
        for (kind, seen) in ON_ONE_PARAM.into_iter().zip(seen).filter(|(kind, _)| set.has(*kind)) {
            require!(!std::mem::replace(seen, true), "only one parameter can be `{}`", kind.name());
        }
        let count = signature.params.len();
        require!(
            !set.has(StructRet) || index < 2 || index >= count,
            "`sret` must be on the first or the second parameter"
        );
        require!(!set.has(InAlloca) || index + 1 >= count, "`inalloca` must be on the last parameter");
        if set.has(Returned) && index < count {
            let (types, ty) = (&self.module.types, signature.params[index]);
            let fits = ty == signature.result || (ty.is_vector() && types.bits(ty) == types.bits(signature.result));
            require!(fits, "a `returned` parameter must have the result's type, {}", self.ty(signature.result));
        }
        if let Owner::Function { is_intrinsic: false } = owner {
            require!(!set.has(ImmArg) && !set.has(ElementType), "only an intrinsic can have `immarg` or `elementtype`");
        }
        Ok(())
    }

    #[inline(never)]
    fn value_attributes(self, set: &AttrSet, ty: Type, place: AttrPlaces) -> Check {
        for (attribute, kind) in set.iter().filter_map(|attribute| Some((attribute, attribute.kind()?))) {
            let (name, role) = (kind.name(), if place == AttrPlaces::PARAM { "a parameter" } else { "a result" });
            require!(kind.places().contains(place), "`{name}` is not an attribute of {role}");
            require!(
                attribute_fits(&self.module.types, attribute, ty),
                "`{name}` does not fit {role} of type {}",
                self.ty(ty)
            );
            self.payload(attribute)?;
        }
        exclusive(set)
    }

    fn payload(self, attribute: &Attribute) -> Check {
        match *attribute {
            Attribute::Type(kind @ (ByVal | ByRef | InAlloca | Preallocated), ty) => {
                require!(self.is_sized(ty), "`{}` needs a type with a size, and {} has none", kind.name(), self.ty(ty));
                let is_small = self.module.types.size_of(ty) < 1 << 32;
                require!(is_small, "a `{}` argument is past the limit of 4 GiB", kind.name());
            }
            Attribute::Int(NoFpClass, classes) => {
                require!((1..1 << 10).contains(&classes), "`nofpclass` has a bad mask")
            }
            Attribute::Range(ref lower, ref upper) => require!(
                lower.width() == upper.width() && (lower != upper || lower.is_zero()),
                "the bounds of a `range` can only be equal if they are zero"
            ),
            Attribute::RangeList(ref ranges) => require!(
                !ranges.is_empty()
                    && ranges.iter().all(|range| range.0 < range.1)
                    && ranges.windows(2).all(|pair| pair[0].1 < pair[1].0),
                "the ranges of `initializes` must be in order, and neither be empty nor touch"
            ),
            _ => {}
        }
        Ok(())
    }

    #[inline(never)]
    fn function_attributes(self, set: &AttrSet, signature: &FunctionType) -> Check {
        for kind in set.iter().map_while(Attribute::kind) {
            require!(
                kind.places().contains(AttrPlaces::FUNCTION),
                "`{}` is not an attribute of a function",
                kind.name()
            );
        }
        require!(!set.has(OptNone) || set.has(NoInline), "`optnone` needs `noinline`");
        if let Some(packed) = set.int(AllocSize) {
            let is_int = |index: u32| signature.params.get(index as usize).is_some_and(|param| param.is_int());
            let (size, count) = ((packed >> 32) as u32, packed as u32);
            require!(is_int(size) && (count == u32::MAX || is_int(count)), "`allocsize` must name integer parameters");
        }
        if let Some(kinds) = set.int(AllocKind) {
            require!((kinds & 7).is_power_of_two(), "`allockind` needs exactly one of alloc, realloc and free");
        }
        if let Some(packed) = set.int(VScaleRange) {
            let (least, most) = ((packed >> 32) as u32, packed as u32);
            require!(
                least.is_power_of_two() && (most == 0 || (most.is_power_of_two() && least <= most)),
                "the bounds of `vscale_range` must be powers of two, in order"
            );
        }
        exclusive(set)
    }
}

/// Whether a parameter or a result of this type can have the attribute.
pub fn attribute_fits(types: &Types, attribute: &Attribute, ty: Type) -> bool {
    let (Some(kind), lane) = (attribute.kind(), types.scalar(ty)) else { return true };
    match kind {
        ZExt | SExt | NoExt => lane.is_int(),
        AllocAlign => ty.is_int(),
        Range => matches!(attribute, Attribute::Range(lower, _) if lane.int_width() == Some(lower.width())),
        Align => lane.is_ptr(),
        NoFpClass => holds_floats(types, ty),
        NoAlias
        | NonNull
        | ReadNone
        | ReadOnly
        | WriteOnly
        | Dereferenceable
        | DereferenceableOrNull
        | Writable
        | DeadOnUnwind
        | DeadOnReturn
        | Initializes
        | Captures
        | Nest
        | SwiftError
        | Preallocated
        | InAlloca
        | ByVal
        | StructRet
        | ByRef
        | ElementType
        | AllocPtr => ty.is_ptr(),
        NoUndef => ty != Type::VOID,
        _ => true,
    }
}

#[inline(always)]
fn is_plain(set: &AttrSet, ty: Type, on_pointer: u128) -> bool {
    set.kinds()
        & !(if ty.is_ptr() {
            on_pointer
        } else if ty.is_int() {
            PLAIN_INT
        } else {
            PLAIN
        })
        == 0
}

fn exclusive(set: &AttrSet) -> Check {
    for group in EXCLUSIVE {
        let present = set.kinds() & group;
        let names = || {
            set.iter().filter_map(Attribute::kind).filter(|&kind| present >> kind as u8 & 1 == 1).map(AttrKind::name)
        };
        require!(
            present & present.wrapping_sub(1) == 0,
            "`{}` exclude each other",
            names().collect::<Vec<_>>().join("` and `")
        );
    }
    Ok(())
}

/// Checks the string attributes that change how a function is compiled.
pub(super) fn check_strings(set: &AttrSet) -> Check {
    if let Some(policy) = set.string("frame-pointer") {
        let is_known =
            ["all", "non-leaf", "none", "reserved", "non-leaf-no-reserve"].iter().any(|known| policy == known);
        require!(is_known, "\"frame-pointer\" cannot be {policy:?}");
    }
    for key in ["patchable-function-entry", "patchable-function-prefix", "warn-stack-size"] {
        let is_number = |text: &bstr::BStr| str::from_utf8(text).is_ok_and(|text| text.parse::<u32>().is_ok());
        require!(set.string(key).is_none_or(is_number), "\"{key}\" must be a number");
    }
    Ok(())
}
