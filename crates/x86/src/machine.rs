//! The processor that a function is compiled for, and what the legaliser may leave to the selector on it.

use codegen::select::prelude::*;
use codegen::{Settings, attribute_or};
use ir::{AttrSet, CallConv, Intrinsic, RmwOp, Type, Value, VectorType};
use legalize::{Capabilities, Expander, Handler, Overflow, TargetCall, VectorOp};
use target::Architecture;

use crate::abi::Convention;
use crate::features::Features;
use crate::mode::Mode;
use crate::select::{StateAccess, vector};
use crate::{avx512, sse4a};

#[derive(Clone, Copy, Default)]
pub struct Processor {
    pub mode: &'static Mode,
    pub features: Features,
}

/// The last processor and features that were named, and what they came to. This holds in any module.
#[derive(Default)]
pub struct Processors(Option<([Vec<u8>; 3], Architecture, Features)>);

impl Processors {
    pub fn of(&mut self, attrs: &AttrSet, settings: &Settings) -> Processor {
        let architecture = settings.target.architecture;
        let [cpu, own, forced] = settings.processor_named(attrs);
        let features = match &self.0 {
            Some((named, known, features)) if *named == [cpu, own, forced] && *known == architecture => *features,
            _ => {
                let features = Features::of(architecture, cpu, [own, forced]);
                self.0 = Some(([cpu, own, forced].map(Vec::from), architecture, features));
                features
            }
        };
        let is_soft = attribute_or(attrs, "use-soft-float", "") == b"true";
        Processor {
            mode: Mode::of(settings.target),
            features: if is_soft { features.with_soft_float() } else { features },
        }
    }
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
            has_extended_floats: true,
            passes_quads: self.mode.is_64(),
            converts_unsigned: false,
            overflow: Overflow::Least,
            atomic_updates: &[RmwOp::Add, RmwOp::Sub],
            has_double_cmpxchg: self.has(Features::CX16) || !self.mode.is_64(),
            moves_doubles_atomically: vector_bits > 0,
            loads_vectors_atomically: self.has(Features::AVX) && self.mode.is_64(),
            ..Capabilities::default()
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
            Copysign | Fmuladd | Lrint | Llrint => float,
            Fma => float && self.has(Features::FMA),
            Floor | Ceil | Trunc | Rint | Nearbyint | Roundeven => float && self.has(Features::SSE4_1),
            _ => false,
        }
    }

    fn returns_in_registers(&self, conv: CallConv, parts: &[Type]) -> bool {
        let mut results = Convention::of(self.mode, conv).unwrap_or(Convention::c(self.mode)).results();
        parts.iter().all(|&part| results.next(part).is_some())
    }

    fn has_vector_op(&self, op: VectorOp, result: VectorType, source: VectorType) -> bool {
        vector::recipe(self.features, op, result, source).is_some()
    }

    fn has_shuffle(&self, ty: VectorType, mask: &[Option<u8>]) -> bool {
        vector::has_plan(self.features, ty, mask)
    }

    fn shuffle_cost(&self, ty: VectorType, mask: &[Option<u8>]) -> u32 {
        vector::plan(self.features, ty, mask).map_or(u32::MAX, |plan| plan.cost())
    }

    fn handler_of(&self, name: &[u8]) -> Option<Handler> {
        if !name.starts_with(b"llvm.x86.") {
            return StateAccess::named(name).map(|_| Handler::Selector);
        }
        Some(if avx512::operation(name).is_some() || name.starts_with(sse4a::FAMILY.as_bytes()) {
            Handler::Expansion
        } else {
            Handler::Selector
        })
    }

    fn expand(&self, expander: Expander, call: &TargetCall) -> Result<Value, String> {
        if call.name.starts_with(sse4a::FAMILY) {
            return sse4a::expand(expander, call).ok_or_else(|| format!("the intrinsic `{}`", call.name));
        }
        avx512::expand(expander, call)
    }
}
