//! The intrinsics that can be declared by their name, and the type of each.

use ir::{GlobalId, Type, TypeData, Types};

use crate::{Context, Misuse, ModuleId, Result};

/// Each form, with the names that have it, less `llvm.`. A form is the result and then the parameters.
///
/// A digit is one of the types that the intrinsic is overloaded on. After `m` it is a mask of as many lanes, and after `e` one
/// lane. A comma joins the fields of a struct.
#[rustfmt::skip]
const FORMS: &[(&str, &str)] = &[
    ("0 0", "bswap bitreverse ctpop sqrt fabs floor ceil trunc rint nearbyint round roundeven sin cos tan asin acos atan sinh \
             cosh tanh exp exp2 exp10 log log2 log10 canonicalize arithmetic.fence strip.invariant.group \
             launder.invariant.group threadlocal.address ssa.copy vector.reverse"),
    ("0 0 0", "smax smin umax umin sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat expect copysign minnum maxnum minimum \
               maximum minimumnum maximumnum atan2 pow"),
    ("0 0 0 0", "fshl fshr fma fmuladd"),
    ("0 0 i1", "abs ctlz cttz"),
    ("0 0 0 i32", "smul.fix umul.fix smul.fix.sat umul.fix.sat"),
    ("0 0 0 double", "expect.with.probability"),
    ("0 0 1", "powi ldexp ptrmask"),
    ("0 1", "fptosi.sat fptoui.sat lround llround lrint llrint"),
    ("0 1 1", "scmp ucmp get.active.lane.mask"),
    ("0,m0 0 0", "sadd.with.overflow uadd.with.overflow ssub.with.overflow usub.with.overflow smul.with.overflow \
                  umul.with.overflow"),
    ("0,0 0", "sincos modf"),
    ("0,1 0", "frexp"),
    ("m0 0 i32", "is.fpclass"),
    ("i1 0", "is.constant"),
    ("0 1 i1 i1 i1", "objectsize"),
    ("0", "vscale stepvector stacksave addressofreturnaddress thread.pointer get.dynamic.area.offset coro.size coro.align"),
    ("e0 0", "vector.reduce.add vector.reduce.mul vector.reduce.and vector.reduce.or vector.reduce.xor vector.reduce.smax \
              vector.reduce.smin vector.reduce.umax vector.reduce.umin vector.reduce.fmax vector.reduce.fmin \
              vector.reduce.fmaximum vector.reduce.fminimum"),
    ("e0 e0 0", "vector.reduce.fadd vector.reduce.fmul"),
    ("0 0 1 i64", "vector.insert"),
    ("0 1 i64", "vector.extract"),
    ("0 1 m0 0", "masked.load masked.gather"),
    ("0 ptr m0 0", "masked.expandload"),
    ("void 0 1 m0", "masked.store masked.scatter"),
    ("void 0 ptr m0", "masked.compressstore"),
    ("void 0 1 2 i1", "memcpy memcpy.inline memmove"),
    ("void 0 i8 1 i1", "memset memset.inline"),
    ("void 0", "lifetime.start lifetime.end va_start va_end stackrestore"),
    ("void 0 0", "va_copy"),
    ("void 0 i32 i32 i32", "prefetch"),
    ("ptr i64 0", "invariant.start"),
    ("void ptr i64 0", "invariant.end"),
    ("ptr ptr 0", "load.relative"),
    ("0 i32", "frameaddress"),
    ("i32 0", "eh.typeid.for"),
    ("void 0 1 1 i32 1", "var.annotation"),
    ("0 0 1 1 i32 1", "ptr.annotation"),
    ("0 0 1 1 i32", "annotation"),
    ("void", "donothing sideeffect trap debugtrap eh.unwind.init"),
    ("void ...", "fake.use"),
    ("void i1", "assume"),
    ("void i8", "ubsantrap"),
    ("void i32", "set.rounding"),
    ("void ptr", "coro.resume coro.destroy"),
    ("void ptr ptr", "stackprotector clear_cache gcroot"),
    ("void ptr ptr ptr", "init.trampoline gcwrite"),
    ("void metadata", "experimental.noalias.scope.decl"),
    ("i1 metadata", "allow.runtime.check"),
    ("i1 i8", "allow.ubsan.check"),
    ("i32", "get.rounding"),
    ("i64", "readcyclecounter"),
    ("ptr", "stackguard coro.frame coro.noop"),
    ("ptr i32", "returnaddress eh.dwarf.cfa"),
    ("ptr ptr", "adjust.trampoline"),
    ("ptr ptr ptr", "gcread"),
    ("token i32 ptr ptr ptr", "coro.id"),
    ("ptr token ptr", "coro.begin coro.free"),
    ("i1 token", "coro.alloc"),
    ("token ptr", "coro.save"),
    ("i8 token i1", "coro.suspend"),
    ("void ptr i1 token", "coro.end"),
    ("i1 ptr", "coro.done"),
    ("ptr ptr i32 i1", "coro.promise"),
    ("void i64 i32 ...", "experimental.stackmap"),
    ("token i64 i32 0 i32 i32 ...", "experimental.gc.statepoint"),
    ("0 token", "experimental.gc.result"),
    ("0 token i32 i32", "experimental.gc.relocate"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct KnownIntrinsic {
    /// They count from 1.
    pub number: u32,
    /// The name, less `llvm.` and the types.
    pub stem: &'static str,
    form: &'static str,
}

impl KnownIntrinsic {
    pub fn all() -> impl Iterator<Item = Self> {
        let named = FORMS.iter().flat_map(|&(form, stems)| stems.split(' ').map(move |stem| (form, stem)));
        named.zip(1..).map(|((form, stem), number)| Self { number, stem, form })
    }

    /// The name of one that is overloaded may end in types.
    pub fn find(name: &[u8]) -> Option<Self> {
        let name = str::from_utf8(name).ok()?.strip_prefix("llvm.")?;
        let stem = ir::intrinsic_stem(name);
        Self::all().find(|known| known.stem == stem && (stem == name || known.overload_count() > 0))
    }

    pub fn overload_count(self) -> usize {
        let position = |word: &str| word.trim_start_matches(['m', 'e']).parse::<usize>().ok();
        self.form.split([' ', ',']).filter_map(position).max().map_or(0, |last| last + 1)
    }
}

fn named_type(types: &Types, word: &str, overloads: &[Type]) -> Type {
    if word.contains(',') {
        return types
            .structure(&Vec::from_iter(word.split(',').map(|field| named_type(types, field, overloads))), false);
    }
    let number: usize = word.trim_start_matches(char::is_alphabetic).parse().unwrap_or(0);
    match word.trim_end_matches(char::is_numeric) {
        "" => overloads[number],
        "m" => types.with_scalar(overloads[number], Type::I1),
        "e" => types.scalar(overloads[number]),
        "i" => Type::int(number as u32),
        "ptr" => Type::PTR,
        "double" => Type::DOUBLE,
        "token" => Type::TOKEN,
        "metadata" => Type::METADATA,
        _ => Type::VOID,
    }
}

impl Context {
    pub fn intrinsic_type(&mut self, intrinsic: KnownIntrinsic, overloads: &[Type]) -> Result<Type> {
        let (stem, wanted, given) = (intrinsic.stem, intrinsic.overload_count(), overloads.len());
        if wanted != given {
            return Err(Misuse::new(format_args!("`llvm.{stem}` is overloaded on {wanted} types, and not on {given}")));
        }
        let fixed = intrinsic.form.trim_end_matches(" ...");
        let types = Vec::from_iter(fixed.split(' ').map(|word| named_type(&self.store.types, word, overloads)));
        let signature =
            ir::FunctionType { result: types[0], params: types[1..].into(), variadic: fixed != intrinsic.form };
        self.compound_type(TypeData::Function(signature))
    }

    pub fn intrinsic_name(&self, intrinsic: KnownIntrinsic, overloads: &[Type]) -> Vec<u8> {
        self.store.overloaded_name(intrinsic.stem, overloads)
    }

    pub fn declare_intrinsic(
        &mut self,
        module: ModuleId,
        intrinsic: KnownIntrinsic,
        overloads: &[Type],
    ) -> Result<GlobalId> {
        let signature = self.intrinsic_type(intrinsic, overloads)?;
        self.declare_function(module, &self.intrinsic_name(intrinsic, overloads), signature)
    }
}
