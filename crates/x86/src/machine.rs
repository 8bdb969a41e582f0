//! The processor that a function is compiled for, and what the legaliser may leave to the selector on it.

use bstr::ByteSlice;
use codegen::Settings;
use ir::{Align, AttrKind, AttrListId, AttrSet, CallConv, GlobalId, Intrinsic, Module, RmwOp, Type, Value, VectorType};
use legalize::{Capabilities, Expander, Handler, TargetCall, VectorOp};
use rustc_hash::FxHashMap;
use target::Architecture;

use crate::abi::{Convention, Results};
use crate::avx512;
use crate::features::Features;
use crate::frame::STACK_ALIGN;
use crate::mode::Mode;
use crate::select::vector;

/// What a function's attributes and the settings ask of its code.
#[derive(Clone, Copy)]
pub struct Processor {
    pub mode: &'static Mode,
    pub features: Features,
    pub optimize: bool,
    pub frame_pointer: FramePointer,
    /// Whether `rbp` is left alone even where it is not set up.
    pub reserves_frame_pointer: bool,
    /// Whether it leaves every register as it found it, whatever its convention.
    pub saves_all: bool,
    pub probes_stack: bool,
    /// What the prologue aligns the stack to, if the caller is not trusted to have done so.
    pub realigns_stack: Option<Align>,
    /// Plain `ssp` protects a function with a character array of at least this size.
    pub protected_buffer: u32,
    pub jump_tables: bool,
    pub tail_calls: bool,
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
    last: Option<([Vec<u8>; 3], Architecture, Features)>,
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
            let named = [text("target-cpu", &settings.cpu), text("target-features", &settings.features)];
            let named = [named[0], named[1], settings.forced_features.as_bytes()];
            let architecture = settings.target.architecture;
            self.last.take_if(|last| last.0 != named || last.1 != architecture);
            let &mut (.., features) = self.last.get_or_insert_with(|| {
                (named.map(Vec::from), architecture, Features::of(architecture, named[0], [named[1], named[2]]))
            });
            let policy = text("frame-pointer", &settings.frame_pointer);
            let buffer = text("stack-protector-buffer-size", "8").to_str().ok().and_then(|size| size.parse().ok());
            Processor {
                mode: Mode::of(architecture),
                features: if text("use-soft-float", "") == b"true" { features.with_soft_float() } else { features },
                optimize: settings.optimize && !attrs.has(AttrKind::OptNone),
                frame_pointer: match policy {
                    b"all" => FramePointer::Always,
                    b"non-leaf" | b"non-leaf-no-reserve" => FramePointer::WhereCalling,
                    _ => FramePointer::WhereNeeded,
                },
                reserves_frame_pointer: matches!(policy, b"non-leaf" | b"reserved"),
                saves_all: attrs.string("no_caller_saved_registers").is_some(),
                probes_stack: attrs.string("probe-stack").is_some(),
                realigns_stack: realignment(attrs, settings),
                protected_buffer: buffer.unwrap_or(0),
                // Each target of a table would need a mark of its own.
                jump_tables: text("no-jump-tables", "") != b"true" && !settings.marks_landings,
                tail_calls: text("disable-tail-calls", "") != b"true",
            }
        })
    }
}

/// Where the stack's alignment is not the usual, each function aligns its own frame to at least that.
fn realignment(attrs: &AttrSet, settings: &Settings) -> Option<Align> {
    if attrs.has(AttrKind::Naked) {
        return None;
    }
    let asked = [
        attrs.int(AttrKind::AlignStack).and_then(Align::from_bytes),
        attrs.string("stackrealign").map(|_| STACK_ALIGN),
        settings.stack_align.filter(|&align| align != STACK_ALIGN),
    ];
    asked.into_iter().flatten().max().map(|align| align.max(STACK_ALIGN))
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
    fn capabilities(&self) -> Capabilities {
        let vector_bits = if self.has(Features::SSE2) { 8 * u32::from(self.vector_bytes()) } else { 0 };
        Capabilities {
            vector_bits,
            passed_vector_bits: if self.has(Features::AVX512F) { 512 } else { vector_bits },
            packs_lanes: true,
            has_extended_floats: true,
            passes_quads: self.mode.is_64(),
            converts_unsigned: false,
            atomic_updates: &[RmwOp::Add, RmwOp::Sub],
            has_double_cmpxchg: self.has(Features::CX16) || !self.mode.is_64(),
            moves_doubles_atomically: vector_bits > 0,
        }
    }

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

    fn has_vector_op(&self, op: VectorOp, result: VectorType, source: VectorType) -> bool {
        vector::recipe(self.features, op, result, source).is_some()
    }

    fn has_shuffle(&self, ty: VectorType, mask: &[Option<u8>]) -> bool {
        vector::has_plan(self.features, ty, mask)
    }

    fn handler_of(&self, name: &[u8]) -> Option<Handler> {
        if !name.starts_with(b"llvm.x86.") {
            return None;
        }
        Some(if avx512::operation(name).is_some() { Handler::Expansion } else { Handler::Selector })
    }

    fn expand(&self, expander: Expander, call: &TargetCall) -> Result<Value, String> {
        avx512::expand(expander, call)
    }
}
