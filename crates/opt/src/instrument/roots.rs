//! What a collector needs of a function before any pass sees it.
//!
//! Under `gc "shadow-stack"`, the variables that `llvm.gcroot` names become the fields of one entry, which is on the list
//! at `llvm_gc_root_chain` until the function returns or an exception leaves it. That is plain IR, in which the entry
//! escapes, so no pass has to know of it.
//!
//! | Entry | Its map |
//! |---|---|
//! | The next entry | The number of roots, in 32 bits |
//! | The address of the map | The number of those that have metadata, in 32 bits |
//! | The roots, those with metadata first | That metadata |
//!
//! With statepoints, a function loses the promises that a moving collector breaks.

use ir::view::Phi;
use ir::{
    Align, AllocaKind, AttrKind, BlockId, Builder, Collector, Cursor, Flags, Function, Global, GlobalId, GlobalKind,
    InstId, Linkage, MdKind, Module, Op, TailKind, Type, Value, Variable,
};
use rustc_hash::FxHashSet;

const ROOT: &[u8] = b"llvm.gcroot";
const READ: &[u8] = b"llvm.gcread";
const WRITE: &[u8] = b"llvm.gcwrite";
/// The starts of the names of the intrinsics that make a module need this.
pub const INTRINSICS: [&[u8]; 4] = [ROOT, READ, WRITE, b"llvm.experimental.gc.statepoint"];
const CHAIN: &[u8] = b"llvm_gc_root_chain";
/// It only runs cleanups, whatever the language of the exception.
const PERSONALITY: &[u8] = b"__gcc_personality_v0";
/// The fields of an entry before its roots.
const HEAD: usize = 2;

/// Gives the module what [`lower`] counts on: the list, and a personality for each function that may have to leave it.
pub fn declare_root_chain(module: &mut Module) {
    let has_entry = |&id: &GlobalId| {
        module
            .global(id)
            .as_function()
            .is_some_and(|it| it.has_body && Collector::of(it) == Some(Collector::ShadowStack))
    };
    let functions = Vec::from_iter(module.globals().filter(has_entry));
    if functions.is_empty() {
        return;
    }
    let variable = Global::new(CHAIN.into(), Type::PTR, GlobalKind::Variable(Variable::default()));
    let chain = module.find_global(CHAIN).unwrap_or_else(|| module.add_global(variable));
    let chain = module.global_mut(chain);
    if let (GlobalKind::Variable(variable @ Variable { initializer: None, .. }), Type::PTR) =
        (&mut chain.kind, chain.value_type)
    {
        (variable.initializer, chain.linkage) = (Some(Value::NULL), Linkage::LinkOnce);
    }
    for id in functions {
        let is_needed = module.global(id).as_function().is_some_and(|header| {
            header.personality.is_none() && !module.attrs.function(header.attrs).has(AttrKind::NoUnwind)
        });
        if is_needed {
            let personality =
                module.declare(PERSONALITY, module.types.function(Type::I32, &[], true), Default::default());
            if let GlobalKind::Function(header) = &mut module.global_mut(id).kind {
                header.personality = Some(personality.into());
            }
        }
    }
}

/// A call that does not have its intrinsic's form is left, and is refused later.
pub fn lower(module: &Module, f: &mut Function) {
    let Some(collector) = module.global(f.id).as_function().and_then(Collector::of) else { return };
    let mut marks = Vec::new();
    for id in f.find_all(|op| matches!(op, Op::Call(_))) {
        let Some(callee) = f.callee(id) else { continue };
        let (ty, is_pointer) = (f[id].ty, |value| f.type_of(module, value).is_ptr());
        let access = ir::Access::plain(module.types.align_of(Type::PTR));
        // No collector that is known has barriers.
        let (op, operands) = match (&module.global(callee).name[..], f.args(id)) {
            (READ, &[_, field]) if ty.is_ptr() && is_pointer(field) => (Op::Load(access), vec![field]),
            (WRITE, &[value, _, field]) if ty == Type::VOID && is_pointer(value) && is_pointer(field) => {
                (Op::Store(access), vec![value, field])
            }
            (ROOT, _) => {
                marks.push(id);
                continue;
            }
            _ => continue,
        };
        (f[id].op, f[id].flags) = (op, Flags::empty());
        f.set_operands(id, &operands);
    }
    match collector {
        Collector::ShadowStack if !marks.is_empty() => keep_entry(module, f, &marks),
        Collector::ShadowStack => {}
        Collector::Statepoints => forget_invariance(f),
    }
}

/// A pointer that is loaded from memory which never changes still changes when its object is moved.
fn forget_invariance(f: &mut Function) {
    if f.notes.may_have(MdKind::INVARIANT_LOAD) {
        for id in f.find_all(|op| matches!(op, Op::Load(_))) {
            f.notes.retain_attachments(id, |kind, _| kind != MdKind::INVARIANT_LOAD);
        }
    }
}

#[derive(Clone, Copy)]
struct Root {
    variable: InstId,
    ty: Type,
    metadata: Value,
}

impl Root {
    fn marked_by(module: &Module, f: &Function, mark: InstId) -> Option<Self> {
        let &[pointer, metadata] = f.args(mark) else { return None };
        let mut variable = pointer.as_local()?;
        // Typed pointers needed a cast.
        while f[variable].op == Op::Bitcast && f.block_of(variable) == Some(f.entry()) {
            variable = f.operand(variable, 0).as_local()?;
        }
        let Op::Alloca(ty, align, _) = f[variable].op else { return None };
        let is_field = f.block_of(variable) == Some(f.entry())
            && module.as_u64(f.operand(variable, 0)) == Some(1)
            && f[variable].ty == Type::PTR
            && align <= module.types.align_of(ty).max(module.types.align_of(Type::PTR));
        let is_plain = f[mark].ty == Type::VOID && metadata.is_constant() && module.type_of(metadata) == Type::PTR;
        (is_field && is_plain).then_some(Self { variable, ty, metadata })
    }
}

fn keep_entry(module: &Module, f: &mut Function, marks: &[InstId]) {
    let roots: Option<Vec<_>> = marks.iter().map(|&mark| Root::marked_by(module, f, mark)).collect();
    let has_funclets = !f.find_all(|op| matches!(op, Op::CleanupPad | Op::CatchSwitch(_))).is_empty();
    let (Some(mut roots), Some(chain), Some(header)) =
        (roots, module.find_global(CHAIN), module.global(f.id).as_function())
    else {
        return;
    };
    let unwinds = !module.attrs.function(header.attrs).has(AttrKind::NoUnwind);
    if has_funclets || (unwinds && header.personality.is_none()) {
        return;
    }
    let mut variables = FxHashSet::default();
    roots.retain(|root| variables.insert(root.variable));
    roots.sort_by_key(|root| root.metadata == Value::NULL);
    // A root lasts as long as its entry.
    let is_marker = |id: InstId| {
        matches!(f.intrinsic(module, id), Some(ir::Intrinsic::LifetimeStart | ir::Intrinsic::LifetimeEnd))
            && f.args(id).last().and_then(|pointer| pointer.as_local()).is_some_and(|id| variables.contains(&id))
    };
    let markers = Vec::from_iter(f.all_insts().filter(|&id| is_marker(id)));
    for &id in marks.iter().chain(&markers) {
        let next = f.next(id).expect("a call does not end its block");
        f.notes.hand_over_debug_records(id, next);
        f.remove(id);
    }

    let below = push_entry(module, f, &roots, chain.into());
    if unwinds {
        catch_all_exceptions(module, f);
    }
    for exit in f.find_all(|op| matches!(op, Op::Ret | Op::Resume)) {
        let next = super::first_of_exit(f, exit);
        Cursor::before(module, f, next).store(below, chain.into(), module.types.align_of(Type::PTR));
    }
}

/// Makes the entry and puts it on the list. Gives the one that was first before.
fn push_entry(module: &Module, f: &mut Function, roots: &[Root], chain: Value) -> Value {
    let types = &module.types;
    let fields = Vec::from_iter([Type::PTR; HEAD].into_iter().chain(roots.iter().map(|root| root.ty)));
    let (ty, word_align) = (types.structure(&fields, false), types.align_of(Type::PTR));
    let (map, block) = (frame_map(module, f.id, roots), f.entry());
    let first = f.first(block).expect("a block has a terminator");
    let b = Cursor::before(module, f, first).with_location(None);
    let entry = b.op(Op::Alloca(ty, types.align_of(ty), AllocaKind::default()), Type::PTR, &[b.i32(1)]);
    let offset_of = |field: usize| types.element_offset(ty, field as u64) as i64;
    let store =
        |value, field: usize, align: Align| b.store(value, b.offset(entry, offset_of(field), Flags::INBOUNDS), align);
    for (field, root) in (HEAD..).zip(roots) {
        store(module.zero(root.ty), field, types.align_of(root.ty));
    }
    let below = b.load(Type::PTR, chain, word_align);
    store(below, 0, word_align);
    store(map, 1, word_align);
    b.store(entry, chain, word_align);

    let index_type = Type::int(types.data_layout().pointer(0).index_bits);
    for (field, root) in (HEAD..).zip(roots) {
        (f[root.variable].op, f[root.variable].flags) = (Op::Gep(Type::I8), Flags::empty());
        f.set_operands(root.variable, &[entry, module.int(index_type, offset_of(field))]);
    }
    below
}

fn frame_map(module: &Module, function: GlobalId, roots: &[Root]) -> Value {
    let name = [b"__gc_", &module.global(function).name[..]].concat();
    let metadata = Vec::from_iter(roots.iter().map(|root| root.metadata).take_while(|&it| it != Value::NULL));
    let list = module.aggregate(module.types.array(metadata.len() as u64, Type::PTR), &metadata);
    let [count, described] = [roots.len(), metadata.len()].map(|count| module.int(Type::I32, count as i64));
    let ty = module.types.structure(&[Type::I32, Type::I32, module.type_of(list)], false);
    let initializer = Some(module.aggregate(ty, &[count, described, list]));
    let variable = GlobalKind::Variable(Variable { initializer, constant: true, ..Variable::default() });
    module.add_private(Global::new(name.into(), ty, variable)).into()
}

/// Has every exception that leaves the function do so by a `resume`.
fn catch_all_exceptions(module: &Module, f: &mut Function) {
    for pad in f.find_all(|op| op == Op::LandingPad(false)) {
        f[pad].op = Op::LandingPad(true);
    }
    let mut cleanup = None;
    for block in f.block_order.clone() {
        // From the last, so that no instruction moves twice.
        for call in Vec::from_iter(f.insts_backward(block).filter(|&id| may_unwind(module, f, id))) {
            let cleanup = *cleanup.get_or_insert_with(|| add_cleanup(module, f));
            make_invoke(f, call, block, cleanup);
        }
    }
}

fn may_unwind(module: &Module, f: &Function, id: InstId) -> bool {
    f.may_unwind_to_handler(module, id) && !f.must_precede_return(module, id)
}

fn add_cleanup(module: &Module, f: &mut Function) -> BlockId {
    let pads = f.find_all(|op| matches!(op, Op::LandingPad(_)));
    let ty = pads.first().map_or_else(|| module.types.structure(&[Type::PTR, Type::I32], false), |&pad| f[pad].ty);
    let block = f.append_block();
    let pad = f.append(block, Op::LandingPad(true), Flags::empty(), ty, &[]);
    f.append(block, Op::Resume, Flags::empty(), Type::VOID, &[pad.into()]);
    block
}

fn make_invoke(f: &mut Function, call: InstId, block: BlockId, cleanup: BlockId) {
    let onward = f.append_block();
    for id in Vec::from_iter(std::iter::successors(f.next(call), |&id| f.next(id))) {
        // A variable is part of the frame only while it is in the first block.
        let is_variable = block == f.entry() && matches!(f[id].op, Op::Alloca(..)) && f.operand(id, 0).is_constant();
        f.remove(id);
        if is_variable { f.insert(id, block, Some(call)) } else { f.insert(id, onward, None) }
    }
    for phi in Vec::from_iter(f.successors(onward).flat_map(|target| f.phis(target))) {
        while let Some(entry) = f.as_phi(phi).and_then(|phi| phi.entry_from(block)) {
            f.operands_mut(phi)[Phi::block_position(entry)] = onward.into();
        }
    }
    let site =
        f.as_call(call).map(|call| ir::CallSite { tail: TailKind::None, ..call.site.clone() }).expect("it is a call");
    let operands = [f.operands(call), &[onward.into(), cleanup.into()]].concat();
    f[call].op = Op::Invoke(f.add_call_site(site));
    f.set_operands(call, &operands);
    f.notes.retain_attachments(call, |kind, _| kind != MdKind::PROF);
}
