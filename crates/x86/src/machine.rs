//! The processor that a function is compiled for, and what the legaliser may leave to the selector on it.

use bstr::ByteSlice;
use codegen::Settings;
use ir::{AttrKind, AttrListId, AttrSet, CallConv, GlobalId, Intrinsic, Module, Type, VectorType};
use legalize::VectorOp;
use rustc_hash::FxHashMap;

use crate::abi::{Convention, Results};
use crate::features::Features;
use crate::mode::Mode;
use crate::select::vector;

/// What a function's attributes and the settings ask of its code.
#[derive(Clone, Copy)]
pub struct Processor {
    pub mode: &'static Mode,
    pub features: Features,
    pub optimize: bool,
    pub frame_pointer: FramePointer,
    pub probes_stack: bool,
    pub realigns_stack: bool,
    pub jump_tables: bool,
    pub tail_calls: bool,
    pub marks_landings: bool,
    /// An attribute or a feature that asks for code that coldcast does not generate.
    pub refused: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FramePointer {
    WhereNeeded,
    WhereCalling,
    Always,
}

/// Most functions of a module share their attributes, so each set is only parsed once.
#[derive(Default)]
pub struct Processors {
    by_attributes: FxHashMap<ir::AttrSetId, Processor>,
    /// The last processor and features that were named, and what they came to. This holds in any module.
    last: Option<([Vec<u8>; 2], Features)>,
}

impl Processors {
    pub fn forget_module(&mut self) {
        self.by_attributes.clear();
    }

    pub fn of(&mut self, module: &Module, id: GlobalId, settings: &Settings) -> Processor {
        let list = module.global(id).as_function().map_or(AttrListId::EMPTY, |header| header.attrs);
        *self.by_attributes.entry(module.attrs.list(list).function).or_insert_with(|| {
            let attrs = module.attrs.function(list);
            let text = |key: &str, default| attrs.string(key).map_or(str::as_bytes(default), |text| text);
            let marks_landings = codegen::module_flag(module, "cf-protection-branch").is_some_and(|flag| flag > 0);
            let named = [text("target-cpu", &settings.cpu), text("target-features", &settings.features)];
            self.last.take_if(|last| last.0 != named);
            let last = self.last.get_or_insert_with(|| (named.map(Vec::from), Features::of(named[0], named[1])));
            Processor {
                mode: Mode::of(settings.architecture),
                features: last.1,
                optimize: settings.optimize && !attrs.has(AttrKind::OptNone),
                frame_pointer: match text("frame-pointer", &settings.frame_pointer) {
                    b"all" => FramePointer::Always,
                    b"non-leaf" | b"non-leaf-no-reserve" | b"reserved" => FramePointer::WhereCalling,
                    _ => FramePointer::WhereNeeded,
                },
                probes_stack: attrs.string("probe-stack").is_some(),
                realigns_stack: attrs.string("stackrealign").is_some() || attrs.has(AttrKind::AlignStack),
                // Each target of a table would need a mark of its own.
                jump_tables: text("no-jump-tables", "") != b"true" && !marks_landings,
                tail_calls: text("disable-tail-calls", "") != b"true",
                marks_landings,
                refused: refused(attrs, named[1]),
            }
        })
    }
}

/// Instrumentation and hardening would be lost without a word if they were ignored.
fn refused(attrs: &AttrSet, features: &[u8]) -> Option<&'static str> {
    const STRINGS: [&str; 10] = [
        "instrument-function-entry",
        "instrument-function-entry-inlined",
        "instrument-function-exit",
        "fentry-call",
        "patchable-function",
        "patchable-function-entry",
        "patchable-function-prefix",
        "function-instrument",
        "split-stack",
        "zero-call-used-regs",
    ];
    const KINDS: [AttrKind; 4] = [
        AttrKind::SafeStack,
        AttrKind::ShadowCallStack,
        AttrKind::SpeculativeLoadHardening,
        AttrKind::FnRetThunkExtern,
    ];
    const FEATURES: [&str; 4] = ["+retpoline", "+lvi-", "+seses", "+harden-sls-"];
    let is_set = |key: &&str| {
        attrs.string(key).is_some_and(|value| !matches!(&**value, b"0" | b"false" | b"skip" | b"xray-never"))
    };
    let kind = || KINDS.into_iter().find(|&kind| attrs.has(kind)).map(AttrKind::name);
    let feature =
        || FEATURES.into_iter().find(|name| features.contains_str(name)).map(|name| name.trim_end_matches('-'));
    STRINGS.into_iter().find(is_set).or_else(kind).or_else(feature)
}

impl Processor {
    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// The size of a vector register.
    pub fn vector_bytes(&self) -> u8 {
        if self.has(Features::AVX) { 32 } else { 16 }
    }
}

impl legalize::Machine for Processor {
    fn has_intrinsic(&self, intrinsic: Intrinsic, operand: Type) -> bool {
        use Intrinsic::*;
        let integer = matches!(operand, Type::I8 | Type::I16 | Type::I32 | Type::I64);
        let word = matches!(operand, Type::I32 | Type::I64);
        let float = matches!(operand, Type::FLOAT | Type::DOUBLE);
        match intrinsic {
            Smin | Smax | Umin | Umax | Abs | Ctlz | Cttz => integer,
            SaddWithOverflow | UaddWithOverflow | SsubWithOverflow | UsubWithOverflow => integer,
            SmulWithOverflow | UmulWithOverflow => integer,
            UMulWide | SMulWide | AddWide | SubWide | Fshl | Fshr => word,
            Bswap => word || operand == Type::I16,
            Ctpop => integer && self.has(Features::POPCNT),
            Sqrt | Fabs => float || operand == Type::X86_FP80,
            Copysign | Fmuladd => float,
            Fma => float && self.has(Features::FMA),
            Floor | Ceil | Trunc | Rint | Nearbyint | Roundeven => float && self.has(Features::SSE4_1),
            _ => false,
        }
    }

    fn returns_in_registers(&self, conv: CallConv, parts: &[Type]) -> bool {
        let mut results = Results::new(Convention::of(self.mode, conv).unwrap_or(Convention::c(self.mode)));
        parts.iter().all(|&part| results.next(part).is_some())
    }

    fn passes_quads(&self) -> bool {
        self.mode.is_64()
    }

    fn has_double_cmpxchg(&self) -> bool {
        self.has(Features::CX16) || !self.mode.is_64()
    }

    fn vector_bits(&self) -> u32 {
        if self.has(Features::SSE2) { 8 * u32::from(self.vector_bytes()) } else { 0 }
    }

    fn passed_vector_bits(&self) -> u32 {
        if self.has(Features::AVX512F) { 512 } else { self.vector_bits() }
    }

    fn has_vector_op(&self, op: VectorOp, result: VectorType, source: VectorType) -> bool {
        vector::recipe(self.features, op, result, source).is_some()
    }

    fn has_shuffle(&self, ty: VectorType, mask: &[Option<u8>]) -> bool {
        vector::has_plan(self.features, ty, mask)
    }
}
