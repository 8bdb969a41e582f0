//! The records of variables, functions, aliases, ifuncs and comdats.
//!
//! Each release has added fields at the end of these, so any field after the first few may be missing.

use bstr::BString;
use ir::attribute::AttrSlot;
use ir::{AttrKind, Attribute, CallConv, CodeModel, Comdat, ComdatId, ComdatKind, DllStorage, FunctionHeader};
use ir::{Global, GlobalId, GlobalKind, Id, Sanitizer, TlsModel, Type, UnnamedAddr, Value, Variable, Visibility};

use super::codes::module::{IFUNC, OLD_ALIAS, variable};
use super::codes::{self, CONVENTION_MASK, linkage};
use super::record::{self, Fields, lookup, missing};
use super::skeleton::Skeleton;
use super::typed_pointers::Origin;
use super::values::{Operand, Scope, placeholder};
use super::{Fault, Result, attributes};

/// From how many globals the number of all is estimated, and the least length that their names are taken to have.
const SAMPLED_GLOBALS: usize = 127;
const SHORTEST_MEAN_NAME: usize = 8;

impl Skeleton<'_, '_> {
    pub fn read_comdat(&mut self, mut fields: Fields) -> Result<()> {
        let name = self.name(&mut fields)?;
        let kind = *numbered(ComdatKind::ALL, fields.next()?, "a kind of comdat")?.unwrap_or(&ComdatKind::Any);
        let name = if self.bodies.predates_llvm_5() { fields.counted_text()?.into() } else { name };
        self.module.comdats.add(Comdat { name, kind });
        Ok(())
    }

    pub fn read_variable(&mut self, mut fields: Fields) -> Result<()> {
        let name = self.name(&mut fields)?;
        let [ty, flags, initializer, linkage, align, section] = fields.array()?;
        let (ty, address_space) = match flags & variable::EXPLICIT_TYPE {
            0 => self.behind_pointer(ty)?,
            _ => (ty, record::address_space(flags >> variable::ADDRESS_SPACE_SHIFT)?),
        };
        let mut global = self.global(name, ty, address_space, linkage, fields.or_zero())?;
        self.place(&mut global, align, section)?;
        global.tls = tls(fields.or_zero())?;
        global.unnamed_addr = unnamed_addr(fields.or_zero())?;
        let externally_initialized = fields.or_zero() != 0;
        read_dll_storage(&mut global, &mut fields)?;
        global.comdat = self.comdat(fields.optional(), linkage)?;
        let attrs = self.module.attrs.list(self.bodies.attribute_list(fields.or_zero())?).function;
        global.dso_local = fields.or_zero() != 0;
        global.partition = self.partition(&mut fields)?;
        global.kind = GlobalKind::Variable(Variable {
            initializer: later(initializer)?,
            constant: flags & variable::IS_CONSTANT != 0,
            externally_initialized,
            attrs,
            sanitizer: Sanitizer::from_bits_truncate(fields.or_zero() as u8),
            code_model: numbered(CodeModel::ALL, fields.or_zero(), "a code model")?.copied(),
        });
        self.add(global, ty);
        Ok(())
    }

    pub fn read_function(&mut self, mut fields: Fields) -> Result<()> {
        let name = self.name(&mut fields)?;
        let [mut ty, conv, is_declaration, linkage, attrs, align, section, visibility] = fields.array()?;
        if self.bodies.types.get(ty)?.is_ptr() {
            ty = self.behind_pointer(ty)?.0;
        }
        let program_space = self.module.types.data_layout().program_space;
        let mut global = self.global(name, ty, program_space, linkage, visibility)?;
        let (Some(signature), ..=CONVENTION_MASK) = (self.module.types.as_function(global.value_type), conv) else {
            return Err(Fault::damaged("a function has a bad type or calling convention"));
        };
        let mut attrs = self.bodies.attribute_list(attrs)?;
        if self.bodies.types.has_typed_pointers {
            attrs = attributes::drop_misfits(&self.module, attrs, signature);
        }
        self.place(&mut global, align, section)?;
        let mut header = FunctionHeader {
            conv: CallConv(conv as u16),
            attrs,
            has_body: is_declaration == 0,
            gc: numbered(&self.collectors, fields.or_zero(), "a garbage collector")?.cloned(),
            ..FunctionHeader::default()
        };
        global.unnamed_addr = unnamed_addr(fields.or_zero())?;
        header.prologue = later(fields.or_zero())?;
        read_dll_storage(&mut global, &mut fields)?;
        global.comdat = self.comdat(fields.optional(), linkage)?;
        header.prefix = later(fields.or_zero())?;
        header.personality = later(fields.or_zero())?;
        global.dso_local = fields.or_zero() != 0;
        global.address_space = fields.optional().map_or(Ok(program_space), record::address_space)?;
        global.partition = self.partition(&mut fields)?;
        if self.bodies.types.has_typed_pointers {
            self.complete_parameters(&mut header, ty)?;
        }
        let has_body = header.has_body;
        let id = self.add(Global { kind: GlobalKind::Function(header), ..global }, ty);
        if has_body {
            self.defined.push((id, ty));
        }
        Ok(())
    }

    fn complete_parameters(&self, header: &mut FunctionHeader, signature: u64) -> Result<()> {
        let (types, attrs) = (&self.bodies.types, &self.module.attrs);
        // An interrupt handler's frame was `byval` without saying so.
        if header.conv == CallConv::X86_INTERRUPT
            && types.parts(signature).len() > 1
            && !attrs.param(header.attrs, 0).has(AttrKind::ByVal)
        {
            let by_value = Attribute::Type(AttrKind::ByVal, Type::VOID);
            header.attrs = attrs.edit(header.attrs, AttrSlot::Param(0), |set| set.insert(by_value));
        }
        let params = types.parts(signature).iter().skip(1).map(|&id| Origin::of(id));
        header.attrs = types.complete_attributes(&self.module, header.attrs, params)?;
        Ok(())
    }

    /// Reads an alias or an ifunc. An old alias gives the type of its pointer.
    pub fn read_indirect(&mut self, code: u32, mut fields: Fields) -> Result<()> {
        let name = self.name(&mut fields)?;
        let ty = fields.next()?;
        let (ty, address_space) =
            if code == OLD_ALIAS { self.behind_pointer(ty)? } else { (ty, record::address_space(fields.next()?)?) };
        let [target, linkage] = fields.array()?;
        let mut global = self.global(name, ty, address_space, linkage, fields.or_zero())?;
        if code == IFUNC {
            global.kind = GlobalKind::IFunc(placeholder(target)?);
        } else {
            global.kind = GlobalKind::Alias(placeholder(target)?);
            read_dll_storage(&mut global, &mut fields)?;
            global.tls = tls(fields.or_zero())?;
            global.unnamed_addr = unnamed_addr(fields.or_zero())?;
        }
        global.dso_local = fields.or_zero() != 0;
        global.partition = self.partition(&mut fields)?;
        self.add(global, ty);
        Ok(())
    }

    /// Puts in the constants that globals named before they were read.
    pub fn resolve_globals(&mut self) -> Result<()> {
        let scope = Scope::of_module(&self.bodies.values);
        for id in (0..self.module.global_capacity()).map(GlobalId::new) {
            self.module.global_mut(id).kind.operands_mut().try_for_each(|value| scope.resolve(value))?;
        }
        Ok(())
    }

    /// Before comdats were written out, each weak definition had one of its own name.
    pub fn add_implied_comdats(&mut self) {
        if !self.module.triple.has_comdats() {
            return;
        }
        for &id in &self.implied_comdats {
            let comdat = Comdat { name: self.module.global(id).name.clone(), kind: ComdatKind::Any };
            if !self.module.global(id).is_declaration() && !comdat.name.is_empty() {
                self.module.global_mut(id).comdat = Some(self.module.comdats.add(comdat));
            }
        }
    }

    /// A global with the properties that every kind has. The caller sets its kind.
    fn global(&self, name: BString, ty: u64, address_space: u32, linkage: u64, visibility: u64) -> Result<Global> {
        let mut global = Global::new(name, self.bodies.types.get(ty)?, GlobalKind::Alias(Value::NULL));
        global.address_space = address_space;
        global.linkage = codes::meaning(&linkage::TABLE, linkage).ok_or_else(|| Fault::unknown("linkage", linkage))?;
        global.dll_storage = match linkage {
            linkage::OLD_DLL_IMPORT => Some(DllStorage::Import),
            linkage::OLD_DLL_EXPORT => Some(DllStorage::Export),
            _ => None,
        };
        if !global.linkage.is_local() {
            global.visibility = *lookup(Visibility::ALL, visibility, "a visibility")?;
        }
        Ok(global)
    }

    fn add(&mut self, global: Global, ty: u64) -> GlobalId {
        let (pointer, origin) = (Type::ptr(global.address_space), Origin::pointer_to(ty));
        self.name_bytes += global.name.len();
        let id = self.module.add_global(global);
        // The table is large, and to grow it would touch twice the memory. The names that are left tell how large.
        if id.index() == SAMPLED_GLOBALS {
            let left = self.strings.len().saturating_sub(self.name_bytes);
            self.module.make_room(left / (self.name_bytes / SAMPLED_GLOBALS).max(SHORTEST_MEAN_NAME));
        }
        self.bodies.values.operands.push(Operand { value: id.into(), ty: pointer, origin });
        id
    }

    fn place(&self, global: &mut Global, align: u64, section: u64) -> Result<()> {
        global.align = record::alignment(align)?;
        global.section = numbered(&self.sections, section, "a section")?.cloned();
        Ok(())
    }

    /// The pointee and the address space of a typed pointer.
    fn behind_pointer(&self, pointer: u64) -> Result<(u64, u32)> {
        let types = &self.bodies.types;
        Ok((types.pointee(Origin::of(pointer))?, types.get(pointer)?.address_space().unwrap_or(0)))
    }

    fn comdat(&mut self, number: Option<u64>, linkage: u64) -> Result<Option<ComdatId>> {
        let Some(number) = number else {
            if linkage::OLD_WITH_COMDAT.contains(&linkage) {
                self.implied_comdats.push(GlobalId::new(self.module.global_capacity()));
            }
            return Ok(None);
        };
        Ok(numbered(&self.module.comdats, number, "a comdat")?.map(|_| ComdatId::new(number as usize - 1)))
    }

    /// The name that opens a record. Older files give names in a table at the end.
    fn name(&self, fields: &mut Fields) -> Result<BString> {
        Ok(if self.bodies.predates_llvm_5() { BString::default() } else { self.string(fields.array()?)?.into() })
    }

    fn partition(&self, fields: &mut Fields) -> Result<Option<Box<[u8]>>> {
        match [fields.or_zero(), fields.or_zero()] {
            [_, 0] => Ok(None),
            range => Ok(Some(self.string(range)?.into())),
        }
    }

    fn string(&self, [start, length]: [u64; 2]) -> Result<&[u8]> {
        let string = self.strings.get(start as usize..).and_then(|rest| rest.get(..length as usize));
        string.ok_or_else(|| missing("a string"))
    }
}

/// An item of a table that counts from 1, or none for 0.
fn numbered<'t, T>(table: &'t [T], number: u64, what: &str) -> Result<Option<&'t T>> {
    number.checked_sub(1).map(|index| lookup(table, index, what)).transpose()
}

/// A stand-in for the constant whose number is one less, or none for 0.
fn later(number: u64) -> Result<Option<Value>> {
    number.checked_sub(1).map(placeholder).transpose()
}

fn tls(number: u64) -> Result<Option<TlsModel>> {
    Ok(numbered(TlsModel::ALL, number, "a model of thread-local storage")?.copied())
}

fn unnamed_addr(number: u64) -> Result<Option<UnnamedAddr>> {
    Ok(numbered(UnnamedAddr::ALL, number, "a kind of unnamed_addr")?.copied())
}

fn read_dll_storage(global: &mut Global, fields: &mut Fields) -> Result<()> {
    if let Some(number) = fields.optional()
        && !global.linkage.is_local()
    {
        global.dll_storage = numbered(DllStorage::ALL, number, "a DLL storage class")?.copied();
    }
    Ok(())
}
