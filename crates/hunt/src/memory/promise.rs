//! Promises that hold on one path only.
//!
//! Each statement computes one thing twice: plainly, and with a promise that may well be false. The second is used only
//! where the promise is known to hold, or where no run goes. So the plain one must not come to depend on the promise.

use super::Generator;
use super::access::Place;
use super::model::{Content, Runs};
use super::types::AccessType;

/// Three spellings of an instruction.
struct Twins {
    ty: AccessType,
    plain: String,
    /// Gives poison if its promise is false.
    hopeful: String,
    /// Is undefined if its promise is false.
    certain: String,
    /// A comparison that is true if the promise is, with `{}` for the plain result.
    test: Option<String>,
}

impl Generator {
    pub(super) fn promise_on_one_path(&mut self) -> bool {
        let twins = match self.rng.u32(..6) {
            0 => Some(self.twin_calls()),
            1 => Some(self.twin_operations()),
            _ => self.twin_loads(),
        };
        let Some(twins) = twins else { return false };
        let plain = |this: &mut Self| this.compute(twins.ty, &twins.plain);
        let certain = |this: &mut Self| this.compute(twins.ty, &twins.certain);
        match (self.rng.u32(..5), &twins.test) {
            (0, Some(test)) => {
                let value = self.define(&twins.plain);
                let holds = self.define(test.replace("{}", &value));
                self.maybe(&holds, certain);
            }
            (1, _) => self.branch(Runs::NONE, certain, plain),
            (2, _) => self.branch(Runs::NONE, certain, |_| {}),
            _ => {
                let hope = self.define(&twins.hopeful);
                let unreached = |this: &mut Self| {
                    this.observe_typed(twins.ty, &hope);
                    this.statements(0..=2);
                };
                self.branch(Runs::NONE, unreached, |_| {});
            }
        }
        plain(self);
        true
    }

    fn compute(&mut self, ty: AccessType, instruction: &str) {
        let value = self.define(instruction);
        self.observe_typed(ty, &value);
    }

    /// Observes a value in the ways that a promise would settle.
    fn observe_typed(&mut self, ty: AccessType, value: &str) {
        let AccessType::Int(width) = ty else {
            let is_null = self.define(format_args!("icmp eq ptr {value}, null"));
            self.observe(1, &is_null);
            let low = self.define(format_args!("ptrtoint ptr {value} to i8"));
            return self.observe(8, &low);
        };
        let is_small = self.define(format_args!("icmp ult {ty} {value}, 100"));
        self.observe(1, &is_small);
        self.observe(width, value);
    }

    fn twin_loads(&mut self) -> Option<Twins> {
        let place = self.place()?;
        let ty = match place.ty {
            AccessType::Int(8..) | AccessType::Pointer(_) => place.ty,
            _ => AccessType::Int(8),
        };
        let plain = self.load_text(&Place { ty, ..place }, Content::Data)?;
        let (promise, test) = match ty {
            AccessType::Pointer(_) if self.one_in(2) => {
                ("!nonnull !{}".to_owned(), Some("icmp ne ptr {}, null".to_owned()))
            }
            AccessType::Pointer(_) => ("!align !{i64 8}".to_owned(), None),
            _ => {
                let limit = self.pick(&[2, 5, 100]);
                (format!("!range !{{{ty} 0, {ty} {limit}}}"), Some(format!("icmp ult {ty} {{}}, {limit}")))
            }
        };
        let hopeful = format!("{plain}, {promise}");
        Some(Twins { ty, certain: format!("{hopeful}, !noundef !{{}}"), hopeful, plain, test })
    }

    fn twin_calls(&mut self) -> Twins {
        let stem = self.pick(&["ctpop", "bswap", "bitreverse"]);
        self.declare(format_args!("i64 @llvm.{stem}.i64(i64)"));
        let call = |result: &str, argument: &str| format!("call {result}i64 @llvm.{stem}.i64(i64 {argument}%data)");
        let (range, ty, plain) = ("range(i64 0, 32) ", AccessType::Int(64), call("", ""));
        if self.one_in(2) {
            return Twins {
                ty,
                plain,
                hopeful: call("", range),
                certain: call("", &format!("noundef {range}")),
                test: None,
            };
        }
        let test = Some("icmp ult i64 {}, 32".to_owned());
        Twins { ty, plain, hopeful: call(range, ""), certain: call(&format!("noundef {range}"), ""), test }
    }

    fn twin_operations(&mut self) -> Twins {
        let choices = [("shl", "nuw"), ("shl", "nsw"), ("mul", "nuw"), ("or", "disjoint"), ("lshr", "exact")];
        let ((op, flag), constant) = (self.pick(&choices), self.rng.u32(3..60));
        let hopeful = format!("{op} {flag} i64 %data, {constant}");
        let plain = format!("{op} i64 %data, {constant}");
        Twins { ty: AccessType::Int(64), plain, certain: hopeful.clone(), hopeful, test: None }
    }
}
