//! The intrinsics whose code is the same on any machine.

use ir::verify::{ConstraintKind, constraints};
use ir::{InlineAsm, InstId, Intrinsic, Type, Value};

use super::{Area, Parameters};
use crate::mir::Reg;

/// How many calls up a frame may be asked for.
const MOST_FRAMES: i64 = 4096;

impl<'a, S: Parameters<'a>> Intrinsics<'a> for S {}

pub trait Intrinsics<'a>: Parameters<'a> {
    /// Gives whether it is one of those.
    fn common_intrinsic(&mut self, id: InstId, intrinsic: Intrinsic) -> bool {
        use Intrinsic::*;
        let (module, args, ty) = (self.module, self.f.args(id), self.f[id].ty);
        let def = self.builder().asked(id);
        match (intrinsic, args) {
            (Trap | Ubsantrap | Debugtrap, _) => {
                let Some(handler) = trap_handler(self, id) else { return false };
                let kind = args.first().map(|&kind| self.extended(kind, 4, false));
                self.call_routine(&handler, kind.as_slice());
            }
            (Stackprotector, &[secret, slot]) => {
                let slot = self.address(slot);
                self.store_value(slot, Type::PTR, secret);
            }
            (VaEnd | DbgDeclare | DbgValue | DbgAssign | DbgLabel, _) => {}
            _ => {
                let Some(def) = def else { return false };
                match (intrinsic, args) {
                    (Expect | ExpectWithProbability | SsaCopy | ArithmeticFence | ThreadlocalAddress, &[value, ..])
                    | (StripInvariantGroup | LaunderInvariantGroup | PtrAnnotation | Annotation, &[value, ..]) => {
                        self.define(def, value);
                    }
                    (IsConstant, &[value]) => self.define(def, Value::bool(module.as_int(value).is_some())),
                    (Objectsize, &[_, least, ..]) => {
                        self.define(def, module.int(ty, if least == Value::TRUE { 0 } else { -1 }));
                    }
                    (AllowRuntimeCheck | AllowUbsanCheck, _) => self.define(def, Value::TRUE),
                    (InvariantStart | GetDynamicAreaOffset, _) => self.define(def, module.zero(ty)),
                    (EhTypeidFor, &[type_info]) => {
                        let selector = self.builder_mut().exceptions.type_id(module, type_info);
                        let selector = self.or_refuse(selector, 0);
                        self.define(def, module.int(Type::I32, selector.into()));
                    }
                    (Stackguard, _) => {
                        let secret = self.secret();
                        self.copy(def, secret);
                    }
                    _ => return false,
                }
            }
        }
        true
    }

    /// Compiles a call as inline assembly with this template and these constraints. `None` if it has other operands.
    fn as_assembly(&mut self, id: InstId, template: &str, places: &str) -> Option<()> {
        let count = |kind| constraints(places.as_bytes()).filter(|constraint| constraint.kind == kind).count();
        let counts = (self.f.args(id).len(), self.parts_of(&self.f[id].ty).len());
        if counts != (count(ConstraintKind::Input), count(ConstraintKind::Output)) {
            return None;
        }
        let asm = InlineAsm {
            signature: Type::VOID,
            template: template.into(),
            constraints: places.into(),
            side_effects: true,
            align_stack: false,
            intel_dialect: false,
            unwind: false,
        };
        self.assembly(id, &asm);
        Some(())
    }

    fn refuse_intrinsic(&mut self, id: InstId) {
        let name = self.f.callee(id).map(|callee| self.module.global(callee).name.to_string());
        self.refuse(format!("the intrinsic `{}`", name.unwrap_or_default()));
    }

    /// The frame pointer of the function `depth` calls up, where each points to its caller's.
    fn frame_address(&mut self, frame_pointer: Reg, depth: Value) -> Reg {
        self.builder_mut().needs.pointer = true;
        let (depth, mut frame) = (self.number_of(depth).unwrap_or(0), self.temp_for(Type::PTR));
        if !(0..=MOST_FRAMES).contains(&depth) {
            self.refuse(format!("a frame {depth} calls up: the limit is {MOST_FRAMES}"));
        }
        if self.settings.target.is_windows() {
            self.refuse("the frame or the return address of a caller on Windows, whose frames are not chained");
        }
        self.copy(frame, frame_pointer);
        for _ in 0..depth.min(MOST_FRAMES) {
            let inner = std::mem::replace(&mut frame, self.temp_for(Type::PTR));
            self.load_from(frame, Type::PTR, Self::address_in(Area::At(inner), 0));
        }
        frame
    }
}

/// The function that a trap is to call instead, as `-ftrap-function` asks.
fn trap_handler<'a>(s: &impl Parameters<'a>, id: InstId) -> Option<String> {
    let name = s.module.attrs.function(s.f.as_call(id)?.site.attrs).string("trap-func-name")?;
    (!name.is_empty()).then(|| name.to_string())
}
