//! Functions, variables, aliases and ifuncs, as the linker sees them.

use bstr::BString;

use crate::op::keywords;
use crate::{Align, AttrListId, AttrSetId, CallConv, Intrinsic, MdId, MdKind, Type, Types, Value};

crate::id! {
    pub struct ComdatId;
}

keywords! {
    #[derive(Default)]
    Linkage {
        #[default]
        External = "external",
        ExternWeak = "extern_weak",
        AvailableExternally = "available_externally",
        LinkOnce = "linkonce",
        LinkOnceOdr = "linkonce_odr",
        Weak = "weak",
        WeakOdr = "weak_odr",
        Common = "common",
        Appending = "appending",
        Internal = "internal",
        Private = "private",
    }
}

impl Linkage {
    /// Whether the symbol is invisible outside its module.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Internal | Self::Private)
    }

    /// Whether the linker may pick a definition that behaves differently from this one.
    pub fn is_interposable(self) -> bool {
        matches!(self, Self::ExternWeak | Self::LinkOnce | Self::Weak | Self::Common)
    }

    /// Whether the definition may be dropped when its own module does not use it.
    pub fn is_discardable(self) -> bool {
        self.is_local() || matches!(self, Self::LinkOnce | Self::LinkOnceOdr | Self::AvailableExternally)
    }
}

keywords! {
    #[derive(Default)]
    Visibility { #[default] Default = "default", Hidden = "hidden", Protected = "protected", }
}

keywords! {
    DllStorage { Import = "dllimport", Export = "dllexport", }
}

keywords! {
    UnnamedAddr { Global = "unnamed_addr", Local = "local_unnamed_addr", }
}

keywords! {
    /// From the most general to the most restricted, which is also their order in bitcode.
    #[derive(PartialOrd, Ord)]
    TlsModel {
        GeneralDynamic = "generaldynamic",
        LocalDynamic = "localdynamic",
        InitialExec = "initialexec",
        LocalExec = "localexec",
    }
}

keywords! {
    /// In the order of their bitcode numbers, which start at 1.
    ComdatKind {
        Any = "any", ExactMatch = "exactmatch", Largest = "largest", NoDeduplicate = "nodeduplicate",
        SameSize = "samesize",
    }
}

keywords! {
    /// In the order of their bitcode numbers, which start at 1.
    CodeModel { Tiny = "tiny", Small = "small", Kernel = "kernel", Medium = "medium", Large = "large", }
}

#[derive(Clone, Debug)]
pub struct Comdat {
    pub name: BString,
    pub kind: ComdatKind,
}

#[derive(Clone, Debug)]
pub struct Global {
    /// Empty for a global that goes by a number.
    pub name: BString,
    pub kind: GlobalKind,
    /// The type of what the symbol points to.
    pub value_type: Type,
    pub address_space: u32,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dll_storage: Option<DllStorage>,
    pub dso_local: bool,
    pub unnamed_addr: Option<UnnamedAddr>,
    pub tls: Option<TlsModel>,
    pub align: Option<Align>,
    pub comdat: Option<ComdatId>,
    pub section: Option<Box<[u8]>>,
    pub partition: Option<Box<[u8]>>,
    /// For a function with a body, readers may leave these to [`crate::Annotations::function_attachments`].
    pub attachments: Vec<(MdKind, MdId)>,
}

#[derive(Clone, Debug)]
pub enum GlobalKind {
    Function(FunctionHeader),
    Variable(Variable),
    /// With the constant that it stands for.
    Alias(Value),
    /// With its resolver.
    IFunc(Value),
}

impl GlobalKind {
    /// The constants that a global mentions outside any body.
    pub fn operands(&self) -> impl Iterator<Item = Value> + use<> {
        let operands = match self {
            Self::Function(header) => [header.personality, header.prefix, header.prologue],
            Self::Variable(variable) => [variable.initializer, None, None],
            Self::Alias(target) | Self::IFunc(target) => [Some(*target), None, None],
        };
        operands.into_iter().flatten()
    }

    /// The same, in the same order.
    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let operands = match self {
            Self::Function(header) => [header.personality.as_mut(), header.prefix.as_mut(), header.prologue.as_mut()],
            Self::Variable(variable) => [variable.initializer.as_mut(), None, None],
            Self::Alias(target) | Self::IFunc(target) => [Some(target), None, None],
        };
        operands.into_iter().flatten()
    }
}

#[derive(Clone, Debug, Default)]
pub struct FunctionHeader {
    pub conv: CallConv,
    pub attrs: AttrListId,
    pub has_body: bool,
    /// Set by the module, from the name.
    pub intrinsic: Option<Intrinsic>,
    pub personality: Option<Value>,
    pub prefix: Option<Value>,
    pub prologue: Option<Value>,
    pub gc: Option<Box<[u8]>>,
}

#[derive(Clone, Debug, Default)]
pub struct Variable {
    pub initializer: Option<Value>,
    pub constant: bool,
    pub externally_initialized: bool,
    pub attrs: AttrSetId,
    pub code_model: Option<CodeModel>,
    pub sanitizer: Sanitizer,
}

bitflags::bitflags! {
    /// With the values that they have in bitcode.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Sanitizer: u8 {
        const NO_ADDRESS = 1;
        const NO_HWADDRESS = 2;
        const MEMTAG = 4;
        const ADDRESS_DYNINIT = 8;
    }
}

impl Global {
    /// Drops its definition, as another has taken its place. An alias becomes a function or a variable.
    pub fn make_declaration(&mut self, is_function: bool) {
        (self.linkage, self.comdat, self.dll_storage) = (Linkage::External, None, None);
        self.attachments.clear();
        self.kind = match self.kind {
            GlobalKind::Function(FunctionHeader { conv, attrs, .. }) => {
                GlobalKind::Function(FunctionHeader { conv, attrs, ..FunctionHeader::default() })
            }
            GlobalKind::Variable(ref variable) => GlobalKind::Variable(Variable { initializer: None, ..*variable }),
            _ if is_function => GlobalKind::Function(FunctionHeader::default()),
            _ => GlobalKind::Variable(Variable::default()),
        };
    }

    /// An external global with no other property.
    pub fn new(name: BString, value_type: Type, kind: GlobalKind) -> Self {
        Self {
            name,
            kind,
            value_type,
            address_space: 0,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dll_storage: None,
            dso_local: false,
            unnamed_addr: None,
            tls: None,
            align: None,
            comdat: None,
            section: None,
            partition: None,
            attachments: Vec::new(),
        }
    }

    /// The name without the mark that keeps a target's prefix from being added.
    pub fn symbol_name(&self) -> &[u8] {
        self.name.strip_prefix(b"\x01").unwrap_or(&self.name)
    }

    /// What another module can rely on of it, short of its definition.
    pub fn declaration(&self, types: &Types) -> Self {
        let kind = match &self.kind {
            &GlobalKind::Function(FunctionHeader { conv, attrs, .. }) => {
                GlobalKind::Function(FunctionHeader { conv, attrs, ..Default::default() })
            }
            GlobalKind::Variable(variable) => {
                GlobalKind::Variable(Variable { constant: variable.constant, ..Default::default() })
            }
            _ if types.as_function(self.value_type).is_some() => GlobalKind::Function(FunctionHeader::default()),
            _ => GlobalKind::Variable(Variable::default()),
        };
        let linkage = if self.linkage == Linkage::ExternWeak { Linkage::ExternWeak } else { Linkage::External };
        let Self { address_space, tls, align, .. } = *self;
        Self { address_space, tls, align, linkage, ..Self::new(self.name.clone(), self.value_type, kind) }
    }

    #[inline]
    pub fn as_function(&self) -> Option<&FunctionHeader> {
        match &self.kind {
            GlobalKind::Function(header) => Some(header),
            _ => None,
        }
    }

    #[inline]
    pub fn as_variable(&self) -> Option<&Variable> {
        match &self.kind {
            GlobalKind::Variable(variable) => Some(variable),
            _ => None,
        }
    }

    #[inline]
    pub fn has_body(&self) -> bool {
        self.as_function().is_some_and(|header| header.has_body)
    }

    pub fn is_declaration(&self) -> bool {
        match &self.kind {
            GlobalKind::Function(header) => !header.has_body,
            GlobalKind::Variable(variable) => variable.initializer.is_none(),
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => false,
        }
    }

    /// Whether the symbol is sure to resolve inside the executable or library that is being linked.
    pub fn is_dso_local(&self) -> bool {
        self.dso_local
            || self.linkage.is_local()
            || (self.visibility != Visibility::Default && self.linkage != Linkage::ExternWeak)
    }
}
