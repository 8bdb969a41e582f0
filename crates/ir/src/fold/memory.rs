//! Reading part of a constant as it lies in memory.

use smallvec::{SmallVec, smallvec};

use super::{Folder, MAX_LANES};
use crate::{ApInt, Constant, Flags, Op, Type, Value};

/// The largest struct or array that is read field by field, in bytes.
const MAX_AGGREGATE_BYTES: u64 = 64;

impl Folder<'_> {
    /// What a load through a constant pointer gives.
    pub fn load(self, pointer: Value, ty: Type) -> Option<Value> {
        let (base, offset) = self.object_address(pointer);
        self.read(self.contents(base)?, offset.try_into().ok()?, ty)
    }

    /// What a global holds for the whole run of the program.
    pub fn contents(self, base: Value) -> Option<Value> {
        let id = base.as_global()?;
        let variable = self.module.global(id).as_variable()?;
        let fixed = variable.constant && !variable.externally_initialized && !self.module.is_replaceable(id);
        if fixed { variable.initializer } else { None }
    }

    /// The value of type `ty` that lies `offset` bytes into `constant`, and wholly within it.
    pub fn read(self, constant: Value, offset: u64, ty: Type) -> Option<Value> {
        let (module, types) = (self.module, &self.module.types);
        let own = module.type_of(constant);
        if own == ty && offset == 0 {
            return Some(constant);
        }
        let size = types.store_size(ty);
        let fixed = |ty| types.layout(ty).is_some_and(|layout| !layout.scalable);
        let plain = ty.is_scalar() || ty.is_vector() || ty.is_aggregate();
        if !plain || !fixed(ty) || !fixed(own) || offset.checked_add(size)? > types.store_size(own) {
            return None;
        }
        match module.constant(constant) {
            Some(Constant::Zero(_)) => return Some(module.zero(ty)),
            Some(Constant::Undef(_)) => return Some(module.undef(ty)),
            Some(Constant::Poison(_)) => return Some(module.poison(ty)),
            _ => {}
        }
        if let Some((element, start)) = self.element_at(constant, offset)
            && offset - start + size <= types.store_size(module.type_of(element))
        {
            return self.read(element, offset - start, ty);
        }
        if ty.is_aggregate() {
            let field =
                |index| self.read(constant, offset + types.element_offset(ty, index), types.element(ty, index)?);
            return if size <= MAX_AGGREGATE_BYTES { self.build(ty, field) } else { None };
        }
        if own.is_ptr() && ty.is_int() && types.bits(own) == types.bits(ty) {
            let integral = !types.data_layout().non_integral_spaces.contains(&own.address_space()?);
            return if integral { self.op(Op::PtrToInt, Flags::empty(), ty, &[constant]) } else { None };
        }
        if size > MAX_LANES {
            return None;
        }
        let mut bytes: SmallVec<[u8; 16]> = smallvec![0; size as usize];
        self.read_bytes(constant, offset, &mut bytes)?;
        self.with_bytes(ty, &mut bytes)
    }

    /// The scalar or vector that these bytes of memory hold.
    pub fn with_bytes(self, ty: Type, bytes: &mut [u8]) -> Option<Value> {
        let (module, types) = (self.module, &self.module.types);
        if types.data_layout().big_endian {
            bytes.reverse();
        }
        let number = module.ap_int(ApInt::from_le_bytes(types.bits(ty)?.try_into().ok()?, bytes));
        self.op(if ty.is_ptr() { Op::IntToPtr } else { Op::Bitcast }, Flags::empty(), ty, &[number])
    }

    /// The element or field of an aggregate that starts last at or before `offset`, and where it starts.
    fn element_at(self, constant: Value, offset: u64) -> Option<(Value, u64)> {
        let types = &self.module.types;
        let ty = self.module.type_of(constant);
        if !ty.is_aggregate() {
            return None;
        }
        let index = self.index_at(ty, offset).filter(|&index| Some(index) < types.element_count(ty))?;
        Some((self.module.element(constant, index)?, types.element_offset(ty, index)))
    }

    fn index_at(self, ty: Type, offset: u64) -> Option<u64> {
        let types = &self.module.types;
        if ty.is_struct() {
            (types.field_offsets(ty).partition_point(|&start| start <= offset) as u64).checked_sub(1)
        } else {
            offset.checked_div(types.size_of(types.element(ty, 0)?))
        }
    }

    /// Copies the bytes of `constant` from `offset` on. Bytes that are undefined, or past its end, are left alone.
    /// `None` if some are not known, as those of an address are not.
    pub fn read_bytes(self, constant: Value, offset: u64, out: &mut [u8]) -> Option<()> {
        let (module, types) = (self.module, &self.module.types);
        let ty = module.type_of(constant);
        let big_endian = types.data_layout().big_endian;
        let mut copy = |bytes: &mut dyn Iterator<Item = u8>| {
            for (out, byte) in out.iter_mut().zip(bytes.skip(offset as usize)) {
                *out = byte;
            }
        };
        match module.constant(constant) {
            Some(Constant::Undef(_) | Constant::Poison(_)) => {}
            Some(Constant::Zero(_)) => copy(&mut std::iter::repeat_n(0, types.store_size(ty) as usize)),
            Some(Constant::Data(_, bytes)) if types.element(ty, 0) == Some(Type::I8) => {
                copy(&mut bytes.iter().copied())
            }
            _ if ty.is_aggregate() => {
                let end = offset.checked_add(out.len() as u64)?;
                let indices = self.index_at(ty, offset)?..types.element_count(ty)?;
                for (index, start) in
                    indices.map(|index| (index, types.element_offset(ty, index))).take_while(|&(_, start)| start < end)
                {
                    let out = &mut out[start.saturating_sub(offset) as usize..];
                    self.read_bytes(module.element(constant, index)?, offset.saturating_sub(start), out)?;
                }
            }
            _ => {
                let width = types.bits(ty).filter(|&bits| bits <= 8 * MAX_LANES)? as u32;
                let number = if ty.is_ptr() {
                    self.op(Op::PtrToInt, Flags::empty(), Type::int(width), &[constant])
                } else {
                    self.bitcast(constant, Type::int(width))
                };
                let bits = module.as_int(number?)?;
                if big_endian { copy(&mut bits.le_bytes().rev()) } else { copy(&mut bits.le_bytes()) }
            }
        }
        Some(())
    }
}
