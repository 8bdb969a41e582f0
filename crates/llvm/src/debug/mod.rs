//! The builder of debug info, and what it has to finish.

/// A specialised node with these fields. It goes after `distinct` if that is a condition.
macro_rules! draft {
    ($cx:expr, $kind:ident $(, distinct: $distinct:expr)?; $($key:ident: $value:expr),* $(,)?) => {{
        let mut draft = ir::metadata::Draft::new(ir::metadata::NodeKind::$kind, false $(|| $distinct)?);
        $(
            let value = $value;
            draft.set(ir::metadata::Key::$key, $crate::debug::IntoField::into_field(value, $cx));
        )*
        draft.finish()
    }};
}

/// The same, added to the context.
macro_rules! node {
    ($cx:expr, $($rest:tt)*) => {{
        let node = draft!($cx, $($rest)*);
        $cx.nodes.add(ir::metadata::Md::Node(node))
    }};
}

mod query;
mod record;
mod scope;
mod types;
mod variable;

use context::Context;
use ir::metadata::{Field, Key, Md, Node, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::boundary::Boxed;
use crate::core::metadata::tuple;
use crate::prelude::*;

/// Metadata that may be null.
type Maybe = Option<MdId>;

/// What is only listed once all of it is known.
pub struct DebugBuilder {
    module: Elsewhere<ModuleId>,
    unit: Maybe,
    /// By the node that lists them, and the field that it does so in. `None` is the unit, which may not exist yet.
    lists: FxHashMap<(Maybe, u8), (Key, Vec<MdId>)>,
    /// The files of macros, which are temporary until the end.
    macro_files: Vec<MdId>,
}

impl Boxed for DebugBuilder {
    const WHAT: &str = "builder of debug info";

    fn context(&self) -> Option<ContextRef> {
        Some(self.module.context)
    }
}

type Di = &'static mut DebugBuilder;

impl DebugBuilder {
    fn list(&mut self, owner: Maybe, key: Key, item: MdId) -> MdId {
        self.lists.entry((owner, key as u8)).or_insert((key, Vec::new())).1.push(item);
        item
    }

    /// Lists something with the subprogram that `scope` is in, or else in this field of the unit.
    fn keep(&mut self, cx: &Context, scope: Maybe, key: Key, item: MdId) -> MdId {
        match subprogram_of(cx, scope) {
            Some(subprogram) => self.list(Some(subprogram), Key::retainedNodes, item),
            None => self.list(None, key, item),
        }
    }

    fn write_list(&self, cx: Cx, owner: Maybe, (key, items): &(Key, Vec<MdId>)) -> Result<()> {
        let Some(owner) = owner.or(self.unit) else { return Err(Misuse::new("there is no compile unit")) };
        let mut seen = FxHashSet::default();
        let items =
            Vec::from_iter(items.iter().map(|&item| Some(cx.nodes.current(item))).filter(|&item| seen.insert(item)));
        let list = tuple(cx, &items)?;
        set_field(cx, owner, *key, Field::Ref(list));
        Ok(())
    }
}

/// The fields of a node of one of these kinds.
fn node_of(cx: &Context, id: MdId, key: Key) -> Result<&Node> {
    let node = cx.nodes.node(id).filter(|node| node.kind.field_index(key).is_some());
    node.ok_or_else(|| Misuse::new(format_args!("it needs a node of debug info that has a `{}`", key.name())))
}

fn set_field(cx: Cx, id: MdId, key: Key, field: Field) {
    if let Some(index) = cx.nodes.node(id).and_then(|node| node.kind.field_index(key)) {
        cx.nodes.edit(id, |fields| fields[index] = field);
    }
}

fn subprogram_of(cx: &Context, mut scope: Maybe) -> Maybe {
    loop {
        let node = cx.nodes.node(scope?)?;
        match node.kind {
            NodeKind::Subprogram => return scope.map(|id| cx.nodes.current(id)),
            NodeKind::LexicalBlock | NodeKind::LexicalBlockFile => scope = node.field(Key::scope).id(),
            _ => return None,
        }
    }
}

/// What stands directly in the unit has no scope.
fn inner(cx: &Context, scope: Maybe) -> Maybe {
    scope.filter(|&scope| cx.nodes.node(scope).is_none_or(|node| node.kind != NodeKind::CompileUnit))
}

unsafe fn list_of(cx: Cx, items: &Array<Maybe>, count: impl TryInto<usize>) -> Result<MdId> {
    tuple(cx, &items.read(cx, count)?)
}

trait IntoField {
    fn into_field(self, cx: Cx) -> Field;
}

macro_rules! numbers_into_fields {
    ($($ty:ty),*) => {$(
        impl IntoField for $ty {
            fn into_field(self, _: Cx) -> Field {
                Field::Int(self as u64)
            }
        }
    )*};
}

numbers_into_fields!(bool, u32, u64, i64);

impl IntoField for Field {
    fn into_field(self, _: Cx) -> Field {
        self
    }
}

impl IntoField for MdId {
    fn into_field(self, _: Cx) -> Field {
        Field::Ref(self)
    }
}

impl IntoField for Maybe {
    fn into_field(self, _: Cx) -> Field {
        self.into()
    }
}

impl IntoField for &[u8] {
    fn into_field(self, cx: Cx) -> Field {
        if self.is_empty() { Field::Absent } else { Field::Ref(cx.nodes.add(Md::String(self.into()))) }
    }
}

/// A column that does not fit is not known.
fn column(number: u32) -> u32 {
    if number > u16::MAX.into() { 0 } else { number }
}

fn create(cx: &Session, module: ModuleId) -> Box<DebugBuilder> {
    Box::new(DebugBuilder {
        module: Elsewhere::new(cx, module),
        unit: None,
        lists: FxHashMap::default(),
        macro_files: Vec::new(),
    })
}

const VERSION: u32 = 3;
const VERSION_FLAG: &[u8] = b"Debug Info Version";

in_context!(
    fn LLVMCreateDIBuilder(cx: Cx, module: ModuleId) -> Box<DebugBuilder> {
        create(cx, module)
    }

    fn LLVMCreateDIBuilderDisallowUnresolved(cx: Cx, module: ModuleId) -> Box<DebugBuilder> {
        create(cx, module)
    }

    fn LLVMDIBuilderFinalize(cx: Cx, di: Di) {
        // The order decides the ids, though nothing else.
        let mut lists = Vec::from_iter(&di.lists);
        lists.sort_by_key(|&(&(owner, key), _)| (owner.map(MdId::index), key));
        for (&(owner, _), list) in lists {
            di.write_list(cx, owner, list)?;
        }
        for file in std::mem::take(&mut di.macro_files) {
            let contents = cx.nodes.get(file).clone();
            cx.nodes.settle(file, contents);
        }
    }

    fn LLVMDIBuilderFinalizeSubprogram(cx: Cx, di: Di, subprogram: MdId) {
        if let Some(list) = di.lists.get(&(Some(subprogram), Key::retainedNodes as u8)) {
            di.write_list(cx, Some(subprogram), list)?;
        }
    }

    fn LLVMGetModuleDebugMetadataVersion(cx: Cx, module: ModuleId) -> u32 {
        let version = cx.flag(module, VERSION_FLAG).and_then(|flag| cx.store.as_u64(cx.nodes.value(flag)?));
        version.unwrap_or(0) as u32
    }

    fn LLVMStripModuleDebugInfo(cx: Cx, module: ModuleId) -> bool {
        cx.strip_debug_info(module)
    }
);

standalone!(
    fn LLVMDisposeDIBuilder(di: Option<Box<DebugBuilder>>) {
        drop(di);
    }

    fn LLVMDebugMetadataVersion() -> u32 {
        VERSION
    }
);
