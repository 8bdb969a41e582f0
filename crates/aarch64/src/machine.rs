//! The processor that a function is compiled for, and what the legaliser may leave to the selector on it.

use codegen::mir::RegSet;
use codegen::select::prelude::*;
use codegen::{Settings, attribute_or};
use ir::{AttrSet, CallConv, Intrinsic, RmwOp, Type, Value, VectorType};
use legalize::{Capabilities, Expander, Handler, Overflow, TargetCall, VectorOp};

use crate::abi::STANDARD;
use crate::features::{self, Features};
use crate::registers::PLATFORM;
use crate::select::{is_register_access, vector};

#[derive(Clone, Copy, Default)]
pub struct Processor {
    pub features: Features,
    pub reserved: RegSet,
}

/// The last processor and features that were named, and what they came to. This holds in any module.
#[derive(Default)]
pub struct Processors(Option<([Vec<u8>; 3], Processor)>);

impl Processors {
    pub fn of(&mut self, attrs: &AttrSet, settings: &Settings) -> Processor {
        let named @ [cpu, own, forced] = settings.processor_named(attrs);
        let mut processor = match &self.0 {
            Some((known, processor)) if *known == named => *processor,
            _ => {
                let (features, reserved) = features::of(cpu, [own, forced]);
                self.0.insert((named.map(Vec::from), Processor { features, reserved })).1
            }
        };
        if attribute_or(attrs, "use-soft-float", "") == b"true" {
            processor.features -= Features::NEON;
        }
        if settings.target.is_macos() {
            processor.reserved = processor.reserved.with(PLATFORM);
        }
        // The routines are hidden in a static library, where the JIT cannot find them.
        if settings.in_memory {
            processor.features -= Features::OUTLINE_ATOMICS;
        }
        processor
    }
}

impl Processor {
    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    fn computes(&self, float: Type) -> bool {
        matches!(float, Type::FLOAT | Type::DOUBLE) || (float == Type::HALF && self.has(Features::HALVES))
    }
}

impl legalize::Machine for Processor {
    fn capabilities(&self) -> Capabilities {
        use RmwOp::*;
        const UPDATES: &[RmwOp] = &[Nand, Add, Sub, And, Or, Xor, Max, Min, UMax, UMin];
        let vector_bits = if self.has(Features::NEON) { 128 } else { 0 };
        Capabilities {
            vector_bits,
            passed_vector_bits: vector_bits,
            passes_quads: true,
            converts_unsigned: true,
            overflow: Overflow::Nearest,
            converts_halves: true,
            computes_halves: self.has(Features::HALVES),
            unzips: true,
            widens_products: true,
            passes_short_vectors: vector_bits > 0,
            groups_arguments: true,
            // LSE has no `nand`, and a loop around its `cas` is fairer than one of exclusive accesses.
            atomic_updates: &UPDATES[usize::from(self.has(Features::LSE))..],
            has_double_cmpxchg: true,
            ..Capabilities::default()
        }
    }

    fn has_intrinsic(&self, intrinsic: Intrinsic, operand: Type) -> bool {
        use Intrinsic::*;
        let integer = matches!(operand, Type::I8 | Type::I16 | Type::I32 | Type::I64);
        let word = matches!(operand, Type::I32 | Type::I64);
        match intrinsic {
            Smin | Smax | Umin | Umax | Abs | Ctlz | Cttz | Bitreverse => integer,
            SaddWithOverflow | UaddWithOverflow | SsubWithOverflow | UsubWithOverflow => word,
            SmulWithOverflow | UmulWithOverflow | Fshl | Fshr => word,
            UMulWide | SMulWide | AddWide | SubWide => operand == Type::I64,
            Bswap => word || operand == Type::I16,
            Ctpop => integer && self.has(Features::NEON),
            Sqrt | Fabs | Copysign | Fma | Fmuladd | Minnum | Maxnum | Minimum | Maximum => self.computes(operand),
            Floor | Ceil | Trunc | Rint | Nearbyint | Round | Roundeven => self.computes(operand),
            Lrint | Llrint | Lround | Llround => self.computes(operand),
            _ => false,
        }
    }

    fn returns_in_registers(&self, _: CallConv, parts: &[Type]) -> bool {
        let mut results = STANDARD.results();
        parts.iter().all(|&part| results.next(part).is_some())
    }

    fn has_vector_op(&self, op: VectorOp, result: VectorType, source: VectorType) -> bool {
        let is_dot_product = matches!(op, VectorOp::Intrinsic(Intrinsic::UMulAddBytes | Intrinsic::SMulAddBytes));
        vector::recipe(op, result, source).is_some() && (!is_dot_product || self.has(Features::DOT_PRODUCTS))
    }

    fn has_shuffle(&self, _: VectorType, _: &[Option<u8>]) -> bool {
        true
    }

    fn shuffle_cost(&self, _: VectorType, mask: &[Option<u8>]) -> u32 {
        vector::Plan::of(mask).cost()
    }

    fn structure_access(&self, loads: bool, fields: u32) -> Option<&'static str> {
        const LOADS: [&str; 3] = ["aarch64.neon.ld2", "aarch64.neon.ld3", "aarch64.neon.ld4"];
        const STORES: [&str; 3] = ["aarch64.neon.st2", "aarch64.neon.st3", "aarch64.neon.st4"];
        if !self.has(Features::NEON) {
            return None;
        }
        let names = if loads { LOADS } else { STORES };
        names.get(fields.checked_sub(2)? as usize).copied()
    }

    fn handler_of(&self, name: &[u8]) -> Option<Handler> {
        (name.starts_with(b"llvm.aarch64.") || is_register_access(name)).then_some(Handler::Selector)
    }

    fn expand(&self, _: Expander, call: &TargetCall) -> Result<Value, String> {
        Err(format!("the intrinsic `{}`", call.name))
    }
}
