//! Functions that are stubs, each of which jumps through a word that can be changed while other threads call it.
//!
//! At first the word leads to code that saves every register, asks where the function is, and jumps again.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use emit::{
    Base, Binding, Definition, Object, RelocationKind, Section, SectionKind, Symbol, SymbolId, SymbolKind, Visibility,
};
use rustc_hash::FxHashMap;

use crate::{Loaded, os, stubs};

/// The local symbol at the first [`Record`]. No symbol from IR can have such a name.
const RECORDS: &[u8] = b".Lstubs\x01";

/// What each stub has in its object's data.
#[repr(C)]
pub struct Record {
    target: AtomicUsize,
    /// What `target` is until the first call.
    first_target: usize,
    owner: *const Stubs,
    index: usize,
}

/// It has to outlive the objects that it has added to: see [`Settings::keeps`](crate::Settings::keeps).
pub struct Stubs(Box<dyn Fn(usize) -> usize + Send + Sync>);

impl Stubs {
    /// `first_call` is given the index of a stub, and says where that leads. Several threads may ask about one stub.
    pub fn new(first_call: impl Fn(usize) -> usize + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self(Box::new(first_call)))
    }

    /// Defines each name as a stub. The object may refer to it already.
    pub fn add_to<'n>(self: &Arc<Self>, object: &mut Object, names: impl IntoIterator<Item = (&'n [u8], Binding)>) {
        let code = object.add_section(Section::named(".text.stubs", SectionKind::Text));
        let data = object.add_section(Section::named(".data.stubs", SectionKind::Data));
        let undefined = object.symbols.iter().zip(0..).filter(|(symbol, _)| symbol.definition == Definition::Undefined);
        let undefined: FxHashMap<_, _> = undefined.map(|(symbol, id)| (symbol.name.to_vec(), SymbolId(id))).collect();
        let symbol = |name: &[u8], (section, offset), kind, binding| {
            let definition = Definition::At(section, offset);
            Symbol { name: name.to_vec().into(), definition, size: 0, kind, binding, visibility: Visibility::Default }
        };
        object.add_symbol(symbol(RECORDS, (data, 0), SymbolKind::Data, Binding::Local));

        for (index, (name, binding)) in names.into_iter().enumerate() {
            let record = object[data].reserve(0, align_of::<Record>() as u64);
            let (start, first_target) = stubs::append_lazy(&mut object[code], (Base::Section(data), record as i64));
            for _target_and_first_target in 0..2 {
                object[data].append_reference(RelocationKind::Absolute64, (Base::Section(code), first_target as i64));
            }
            object[data]
                .append([Arc::as_ptr(self).expose_provenance(), index].map(usize::to_le_bytes).as_flattened(), 1);
            let stub = symbol(name, (code, start), SymbolKind::Function, binding);
            match undefined.get(name) {
                Some(&SymbolId(id)) => object.symbols[id as usize] = stub,
                None => _ = object.add_symbol(stub),
            }
        }
    }

    /// Has a stub lead elsewhere from now on.
    ///
    /// # Safety
    ///
    /// `loaded` keeps all of its names, and has one set of stubs with more than `index` in it.
    pub unsafe fn redirect(loaded: &Loaded, index: usize, target: usize) {
        let records = loaded.local_address(RECORDS).expect("there are stubs");
        // SAFETY: the caller says that there is such a record.
        unsafe { &*std::ptr::with_exposed_provenance::<Record>(records).add(index) }
            .target
            .store(target, Ordering::Release);
    }
}

/// What a stub calls, with every register saved, before it jumps again.
pub unsafe extern "C" fn on_first_call(record: &Record) {
    // SAFETY: the unit whose stub is running keeps the owner.
    let owner = unsafe { &*record.owner };
    let target = os::keeping_errno(|| owner.0(record.index));
    // It may have been redirected meanwhile.
    _ = record.target.compare_exchange(record.first_target, target, Ordering::Release, Ordering::Relaxed);
}
