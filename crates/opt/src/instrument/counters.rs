//! The counters of clang's `-fprofile-instr-generate`, in the form that compiler-rt's runtime has had since LLVM 19.
//!
//! A function's calls of `llvm.instrprof.*` name it by a variable, `__profn_NAME`. It gets counters, `__profc_NAME`, for
//! MC/DC a bitmap, `__profbm_NAME`, and a record that ties those to a hash of its name, `__profd_NAME`. Each kind has a
//! section, which the runtime writes out whole. A function that is never called must be reported too, so every body is read
//! once for this.

use bstr::BString;
use ir::{
    Access, Align, Builder, Comdat, ComdatId, ComdatKind, Constant, Cursor, Flags, Function, Global, GlobalId,
    GlobalKind, InstId, Intrinsic, Linkage, Module, Op, Ordering, RmwOp, Type, Value, Variable, Visibility,
};
use rustc_hash::{FxHashMap, FxHashSet};
use threads::Threads;

use crate::ReadBody;

pub const FAMILY: &[u8] = b"llvm.instrprof.";
const NAME_PREFIX: &[u8] = b"__profn_";
const COUNTERS_PREFIX: &[u8] = b"__profc_";
const BITMAP_PREFIX: &[u8] = b"__profbm_";
const COUNTER_ALIGN: Align = Align::covering(8);
/// The kinds of value that a record has a count of sites for. Front ends profile none.
const VALUE_KINDS: u64 = 3;

/// What only a front end's flags say.
#[derive(Clone, Copy, Default)]
pub struct Counting<'a> {
    pub is_atomic: bool,
    /// Where the program writes its counts, unless its environment says otherwise.
    pub file: Option<&'a str>,
}

#[derive(Clone, Copy)]
enum Action {
    Count {
        counters: u64,
        index: u64,
        step: Value,
    },
    DeclareBitmap {
        bits: u64,
    },
    /// Sets the bit whose number is `first` plus what is at `pointer`.
    SetBit {
        first: Value,
        pointer: Value,
    },
}

/// A call of one of the intrinsics.
#[derive(Clone, Copy)]
struct Probe {
    name: GlobalId,
    /// Of the function's structure, by which a stale profile is known.
    hash: Value,
    action: Action,
}

impl Probe {
    fn of(module: &Module, f: &Function, id: InstId) -> Option<Self> {
        if f.intrinsic(module, id)? != Intrinsic::Other || !matches!(f[id].op, Op::Call(_)) || f[id].ty != Type::VOID {
            return None;
        }
        let stem = module.global(f.callee(id)?).name.strip_prefix(FAMILY)?;
        let &[name, hash, ref rest @ ..] = f.args(id) else { return None };
        let has_type = |value, ty| f.type_of(module, value) == ty;
        let number = |value| if has_type(value, Type::I32) { module.as_u64(value) } else { None };
        let action = match (stem, rest) {
            (b"increment", &[counters, index]) => {
                Action::Count { counters: number(counters)?, index: number(index)?, step: module.int(Type::I64, 1) }
            }
            (b"increment.step", &[counters, index, step]) if has_type(step, Type::I64) => {
                Action::Count { counters: number(counters)?, index: number(index)?, step }
            }
            (b"mcdc.parameters", &[bits]) => Action::DeclareBitmap { bits: number(bits)? },
            (b"mcdc.tvbitmap.update", &[first, pointer])
                if has_type(first, Type::I32) && has_type(pointer, Type::PTR) =>
            {
                Action::SetBit { first, pointer }
            }
            _ => return None,
        };
        let name = name.as_global().filter(|&name| module.global(name).name.starts_with(NAME_PREFIX))?;
        (has_type(hash, Type::I64) && module.as_int(hash).is_some()).then_some(Self { name, hash, action })
    }
}

/// The name of one of the variables that go with `__profn_NAME`.
fn companion(module: &Module, name: GlobalId, prefix: &[u8]) -> BString {
    [prefix, &module.global(name).name[NAME_PREFIX.len()..]].concat().into()
}

/// Turns each probe into its update of memory. One that has no variable stays, and is refused.
pub fn lower(module: &Module, f: &mut Function, is_atomic: bool) {
    for id in f.find_all(|op| matches!(op, Op::Call(_))) {
        let Some(Probe { name, action, .. }) = Probe::of(module, f, id) else { continue };
        let prefix = if let Action::Count { .. } = action { COUNTERS_PREFIX } else { BITMAP_PREFIX };
        let variable = module.find_global(&companion(module, name, prefix));
        let b = Cursor::before(module, f, id);
        let update = |pointer, align, op, atomic_op, value| {
            if is_atomic {
                let access = Access { ordering: Ordering::Monotonic, ..Access::plain(align) };
                b.op(Op::AtomicRmw(access, atomic_op), b.ty(value), &[pointer, value]);
            } else {
                b.store(b.binary(op, b.load(b.ty(value), pointer, align), value), pointer, align);
            }
        };
        match (action, variable) {
            (Action::DeclareBitmap { .. }, _) => {}
            (Action::Count { counters, index, step }, Some(variable)) if index < counters => {
                let counter = b.offset(variable.into(), (index * COUNTER_ALIGN.bytes()) as i64, Flags::empty());
                update(counter, COUNTER_ALIGN, Op::Add, RmwOp::Add, step);
            }
            (Action::SetBit { first, pointer }, Some(variable)) => {
                let number = b.add(b.load(Type::I32, pointer, Align::ONE), first);
                let bit = b.shl(module.int(Type::I8, 1), b.trunc(b.and(number, b.i32(7)), Type::I8));
                update(b.index(Type::I8, variable.into(), b.lshr_by(number, 3)), Align::ONE, Op::Or, RmwOp::Or, bit);
            }
            _ => continue,
        }
        if let Some(next) = f.next(id) {
            f.notes.hand_over_debug_records(id, next);
        }
        f.remove(id);
    }
}

/// What one function's probes need.
struct Record {
    name: GlobalId,
    hash: Value,
    counters: u64,
    bitmap_bytes: u64,
}

/// Adds the variables that the module's probes need, if it has any.
pub fn declare_counters<S: Default, E: Send>(
    module: &mut Module,
    threads: &Threads,
    counting: Counting<'_>,
    read: &impl ReadBody<S, E>,
) -> Result<(), E> {
    if let Some(file) = counting.file {
        name_output(module, file);
    }
    let is_name = |&id: &GlobalId| module.global(id).name.starts_with(NAME_PREFIX) && text_of(module, id).is_some();
    let names = Vec::from_iter(module.globals().filter(is_name));
    if names.is_empty() {
        return Ok(());
    }
    let defined = Vec::from_iter(module.globals().filter(|&id| module.global(id).has_body()));
    let shared = &*module;
    let probes = threads.map(defined, Default::default, |(scratch, f): &mut (S, Function), id| {
        read(shared, id, scratch, f)?;
        Ok(Vec::from_iter(f.all_insts().filter_map(|id| Probe::of(shared, f, id))))
    });
    let mut records = FxHashMap::default();
    for Probe { name, hash, action } in probes.into_iter().collect::<Result<Vec<_>, E>>()?.into_iter().flatten() {
        let record = records.entry(name).or_insert(Record { name, hash, counters: 0, bitmap_bytes: 0 });
        match action {
            Action::Count { counters, .. } => record.counters = record.counters.max(counters),
            Action::DeclareBitmap { bits } => record.bitmap_bytes = record.bitmap_bytes.max(bits.div_ceil(8)),
            Action::SetBit { .. } => {}
        }
    }
    let mut kept = Vec::new();
    for record in names.iter().filter_map(|name| records.get(name)) {
        if module.find_global(&companion(module, record.name, COUNTERS_PREFIX)).is_none() {
            kept.push(declare_record(module, record));
        }
    }
    let all_names = declare_names(module, &names);
    append_to(module, "llvm.compiler.used", &kept);
    append_to(module, "llvm.used", &[all_names]);
    // Only probes name these, and the list of the functions that have no code.
    let names = FxHashSet::from_iter(names);
    for &name in &names {
        let global = module.global_mut(name);
        (global.linkage, global.visibility, global.comdat) = (Linkage::Private, Visibility::Default, None);
        global.section = Some(b"llvm.metadata"[..].into());
    }
    module.retain_globals(|_, global| global.name != "__llvm_coverage_names");
    Ok(())
}

fn text_of(module: &Module, name: GlobalId) -> Option<&[u8]> {
    match module.constant(module.global(name).as_variable()?.initializer?)? {
        Constant::Data(_, bytes) => Some(bytes),
        _ => None,
    }
}

fn variable(module: &Module, name: BString, initializer: Value, section: &str, align: Align) -> Global {
    let kind = GlobalKind::Variable(Variable { initializer: Some(initializer), ..Variable::default() });
    let (linkage, section, align) = (Linkage::Private, Some(section.as_bytes().into()), Some(align));
    Global { linkage, section, align, ..Global::new(name, module.type_of(initializer), kind) }
}

/// Gives the record's variable. The linker keeps it with its counters, and keeps one set for a function that it keeps once.
fn declare_record(module: &mut Module, record: &Record) -> GlobalId {
    let is_local = module.global(record.name).linkage.is_local();
    let kind = if is_local { ComdatKind::NoDeduplicate } else { ComdatKind::Any };
    let comdat: Option<ComdatId> =
        Some(module.comdats.add(Comdat { name: companion(module, record.name, COUNTERS_PREFIX), kind }));
    let mut add_zeros = |prefix, count, element, section, align| {
        let zeros = module.zero(module.types.array(count, element));
        let mut global =
            Global { comdat, ..variable(module, companion(module, record.name, prefix), zeros, section, align) };
        if !is_local {
            (global.linkage, global.visibility) = (Linkage::LinkOnceOdr, Visibility::Hidden);
        }
        module.add_global(global)
    };
    let counters = add_zeros(COUNTERS_PREFIX, record.counters, Type::I64, "__llvm_prf_cnts", COUNTER_ALIGN);
    let bitmap = (record.bitmap_bytes > 0)
        .then(|| add_zeros(BITMAP_PREFIX, record.bitmap_bytes, Type::I8, "__llvm_prf_bits", Align::ONE));

    let own = module.reserve_global(0);
    let word = Type::int(module.types.data_layout().pointer(0).index_bits);
    let address = |id: GlobalId| module.expr(Op::PtrToInt, Flags::empty(), word, &[id.into()]);
    let distance = |id| module.expr(Op::Sub, Flags::empty(), word, &[address(id), address(own)]);
    let digest = md5::compute(text_of(module, record.name).unwrap_or_default());
    let fields = [
        module.int(Type::I64, u128::from_le_bytes(digest.0) as i64),
        record.hash,
        distance(counters),
        bitmap.map_or(module.zero(word), distance),
        // The function's address and its values, which only the profiling of indirect calls needs.
        Value::NULL,
        Value::NULL,
        module.int(Type::I32, record.counters as i64),
        module.zero(module.types.array(VALUE_KINDS, Type::I16)),
        module.int(Type::I32, record.bitmap_bytes as i64),
    ];
    let ty = module.types.structure(&fields.map(|field| module.type_of(field)), false);
    let name = companion(module, record.name, b"__profd_");
    let global = variable(module, name, module.aggregate(ty, &fields), "__llvm_prf_data", COUNTER_ALIGN);
    module.define_global(own, Global { comdat, ..global });
    own
}

/// The names follow their length in LEB128, and a zero that says that they are not compressed.
fn declare_names(module: &mut Module, names: &[GlobalId]) -> GlobalId {
    const SEPARATOR: u8 = 1;
    let text = Vec::from_iter(names.iter().filter_map(|&name| text_of(module, name))).join(&SEPARATOR);
    let (mut bytes, mut left) = (Vec::new(), text.len());
    while left >= 0x80 {
        bytes.push(left as u8 | 0x80);
        left >>= 7;
    }
    bytes.extend([left as u8, 0]);
    bytes.extend(text);
    let mut global =
        variable(module, "__llvm_prf_nm".into(), byte_array(module, bytes), "__llvm_prf_names", Align::ONE);
    make_constant(&mut global);
    module.add_private(global)
}

fn byte_array(module: &Module, bytes: Vec<u8>) -> Value {
    module.data(module.types.array(bytes.len() as u64, Type::I8), bytes.into())
}

fn make_constant(global: &mut Global) {
    if let GlobalKind::Variable(variable) = &mut global.kind {
        variable.constant = true;
    }
}

fn name_output(module: &mut Module, file: &str) {
    const NAME: &str = "__llvm_profile_filename";
    if module.find_global(NAME.as_bytes()).is_some() {
        return;
    }
    let text = byte_array(module, [file.as_bytes(), &[0]].concat());
    let comdat = Some(module.comdats.add(Comdat { name: NAME.into(), kind: ComdatKind::Any }));
    let mut global = Global {
        linkage: Linkage::External,
        visibility: Visibility::Hidden,
        section: None,
        comdat,
        ..variable(module, NAME.into(), text, "", Align::ONE)
    };
    make_constant(&mut global);
    module.add_global(global);
}

/// Adds to one of LLVM's lists of globals that have to be kept.
fn append_to(module: &mut Module, list: &str, more: &[GlobalId]) {
    let known = module.find_global(list.as_bytes());
    let old = known.and_then(|id| module.global(id).as_variable()?.initializer);
    let elements = Vec::from_iter(
        old.into_iter().flat_map(|old| module.constant_operands(old)).chain(more.iter().map(|&id| id.into())),
    );
    let array = module.aggregate(module.types.array(elements.len() as u64, Type::PTR), &elements);
    let global = Global {
        linkage: Linkage::Appending,
        align: None,
        ..variable(module, list.into(), array, "llvm.metadata", Align::ONE)
    };
    match known {
        Some(id) => *module.global_mut(id) = global,
        None => _ = module.add_global(global),
    }
}
