//! The records of instructions.

use ir::view::Call;
use ir::{
    Access, Align, AllocaKind, CallId, Constant, Flags, Function, Inst, InstId, Op, SyncScope, TailKind, Type, Value,
};
use read::codes::function::*;
use read::codes::operator::FIRST_INT_PREDICATE;

use crate::Writer;
use crate::constants::{bits_that_hold, flag_bits, operator_code};
use crate::globals::alignment;
use crate::stream::{Block, signed};

/// The fields of one instruction, as they are gathered.
pub(crate) struct Record<'w, 'a> {
    pub writer: &'w mut Writer<'a>,
    pub function: &'a Function,
    /// The number that the next result gets. Operands count back from it.
    pub next: u64,
    pub fields: Vec<u64>,
}

/// Each of these adds to the record.
impl Record<'_, '_> {
    fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        self.fields.push(number.into());
        self
    }

    fn ty(&mut self, ty: Type) -> &mut Self {
        let number = self.writer.ty(ty);
        self.number(number)
    }

    fn type_of(&mut self, value: Value) -> &mut Self {
        self.ty(self.function.type_of(self.writer.module, value))
    }

    /// An operand whose type follows from the rest.
    fn value(&mut self, value: Value) -> &mut Self {
        let number = match self.writer.module.constant(value) {
            Some(&Constant::Metadata(id)) => self.writer.node(id),
            _ => self.writer.value(value),
        };
        self.number(self.next.wrapping_sub(number) as u32)
    }

    /// An operand, with its type if it is not defined yet.
    fn operand(&mut self, value: Value) -> &mut Self {
        self.value(value);
        if self.writer.value(value) >= self.next { self.type_of(value) } else { self }
    }

    fn operands(&mut self, values: &[Value]) -> &mut Self {
        values.iter().fold(self, |record, &value| record.operand(value))
    }

    fn absolute(&mut self, value: Value) -> &mut Self {
        self.number(self.writer.value(value))
    }

    fn labels(&mut self, labels: &[Value]) -> &mut Self {
        let body = self.writer.bodies[self.function.id].as_ref().expect("it is being written");
        self.fields.extend(labels.iter().filter_map(|label| label.as_block()).map(|block| body.block_numbers[block]));
        self
    }

    /// The path of an `extractvalue` or an `insertvalue`.
    fn indices(&mut self, path: &[Value]) -> &mut Self {
        self.fields.extend(path.iter().filter_map(|&index| self.writer.module.as_u64(index)));
        self
    }

    /// The flags that end a record, unless there are none.
    fn flags(&mut self, inst: &Inst) -> &mut Self {
        match flag_bits(inst.op, inst.flags) {
            0 => self,
            bits => self.number(bits),
        }
    }

    fn synchronization(&mut self, ordering: ir::Ordering, scope: SyncScope) -> &mut Self {
        let scope = self.writer.sync_scopes.add(scope);
        self.number(ordering as u64).number(scope)
    }

    /// What ends a load or a store.
    fn access(&mut self, access: Access, is_volatile: bool) -> &mut Self {
        self.number(alignment(access.align)).number(is_volatile);
        if access.is_atomic() { self.synchronization(access.ordering, access.scope) } else { self }
    }

    fn write(&mut self, code: u32, out: &mut Block) {
        out.record(code, &self.fields);
        self.fields.clear();
    }
}

impl Record<'_, '_> {
    pub fn instruction(&mut self, id: InstId, out: &mut Block) {
        let function = self.function;
        let (inst, operands) = (&function[id], function.operands(id));
        let is_volatile = inst.flags.contains(Flags::VOLATILE);
        let (code, record) = match (inst.op, operands) {
            (Op::Call(site) | Op::Invoke(site) | Op::CallBr(site), _) => return self.call(id, site, out),
            (op, &[left, right]) if op.is_binary() => {
                (BINARY, self.operand(left).value(right).number(operator_code(op)).flags(inst))
            }
            (op, &[source]) if op.is_cast() => {
                (CAST, self.operand(source).ty(inst.ty).number(operator_code(op)).flags(inst))
            }
            (Op::FNeg, &[source]) => (UNARY, self.operand(source).number(0u64).flags(inst)),
            (Op::Freeze, _) => (FREEZE, self.operands(operands)),
            (Op::ICmp(predicate), &[left, right]) => {
                (COMPARE, self.operand(left).value(right).number(FIRST_INT_PREDICATE + predicate as u64).flags(inst))
            }
            (Op::FCmp(predicate), &[left, right]) => {
                (COMPARE, self.operand(left).value(right).number(predicate as u64).flags(inst))
            }
            (Op::Select, &[condition, if_true, if_false]) => {
                (SELECT, self.operand(if_true).value(if_false).operand(condition).flags(inst))
            }
            (Op::Gep(source), _) => (GEP, self.number(flag_bits(inst.op, inst.flags)).ty(source).operands(operands)),
            (Op::ExtractElement, _) => (EXTRACT_ELEMENT, self.operands(operands)),
            (Op::InsertElement, &[vector, element, index]) => {
                (INSERT_ELEMENT, self.operand(vector).value(element).operand(index))
            }
            (Op::ShuffleVector, &[first, second, mask]) => (SHUFFLE, self.operand(first).value(second).value(mask)),
            (Op::ExtractValue, &[aggregate, ref path @ ..]) => (EXTRACT_VALUE, self.operand(aggregate).indices(path)),
            (Op::InsertValue, &[aggregate, element, ref path @ ..]) => {
                (INSERT_VALUE, self.operands(&[aggregate, element]).indices(path))
            }
            (Op::Phi, _) => (PHI, self.ty(inst.ty).incoming(operands).flags(inst)),
            (Op::Alloca(ty, align, kind), &[count]) => {
                (ALLOCA, self.ty(ty).type_of(count).absolute(count).slot(align, kind, inst.ty))
            }
            (Op::Load(access), &[pointer]) => {
                let code = if access.is_atomic() { ATOMIC_LOAD } else { LOAD };
                (code, self.operand(pointer).ty(inst.ty).access(access, is_volatile))
            }
            (Op::Store(access), &[value, pointer]) => {
                let code = if access.is_atomic() { ATOMIC_STORE } else { STORE };
                (code, self.operands(&[pointer, value]).access(access, is_volatile))
            }
            (Op::CmpXchg(access, failure), &[pointer, expected, new]) => {
                self.operands(&[pointer, expected]).value(new).number(is_volatile);
                self.synchronization(access.ordering, access.scope).number(failure as u64);
                (COMPARE_EXCHANGE, self.number(inst.flags.contains(Flags::WEAK)).number(alignment(access.align)))
            }
            (Op::AtomicRmw(access, operator), _) => {
                self.operands(operands).number(operator as u64).number(is_volatile);
                (READ_MODIFY_WRITE, self.synchronization(access.ordering, access.scope).number(alignment(access.align)))
            }
            (Op::Fence(ordering, scope), _) => (FENCE, self.synchronization(ordering, scope)),
            (Op::VaArg, &[list]) => (VA_ARG, self.type_of(list).value(list).ty(inst.ty)),
            _ => self.control(inst, operands),
        };
        record.write(code, out);
    }

    /// Terminators and the pads of exceptions.
    fn control(&mut self, inst: &Inst, operands: &[Value]) -> (u32, &mut Self) {
        match (inst.op, operands) {
            (Op::Ret, _) => (RET, self.operands(operands)),
            (Op::Resume, _) => (RESUME, self.operands(operands)),
            (Op::Unreachable, _) => (UNREACHABLE, self),
            (Op::Br, _) => (BRANCH, self.labels(operands)),
            (Op::CondBr, &[condition, ref targets @ ..]) => (BRANCH, self.labels(targets).value(condition)),
            (Op::Switch, &[value, default, ref cases @ ..]) => {
                self.type_of(value).value(value).labels(&[default]);
                for &[case, target] in cases.as_chunks().0 {
                    self.absolute(case).labels(&[target]);
                }
                (SWITCH, self)
            }
            (Op::IndirectBr, &[address, ref targets @ ..]) => {
                (INDIRECT_BRANCH, self.type_of(address).value(address).labels(targets))
            }
            (Op::LandingPad(is_cleanup), clauses) => {
                self.ty(inst.ty).number(is_cleanup).number(clauses.len() as u64);
                for &clause in clauses {
                    let is_filter = self.writer.module.type_of(clause).is_array();
                    self.number(is_filter).operand(clause);
                }
                (LANDING_PAD, self)
            }
            (Op::CatchPad | Op::CleanupPad, &[parent, ref arguments @ ..]) => {
                let code = if inst.op == Op::CatchPad { CATCH_PAD } else { CLEANUP_PAD };
                (code, self.value(parent).number(arguments.len() as u64).operands(arguments))
            }
            (Op::CatchSwitch(unwinds), &[parent, ref targets @ ..]) => {
                (CATCH_SWITCH, self.value(parent).number(targets.len() as u64 - u64::from(unwinds)).labels(targets))
            }
            (Op::CatchRet, &[pad, ref target @ ..]) => (CATCH_RET, self.value(pad).labels(target)),
            (Op::CleanupRet, &[pad, ref target @ ..]) => (CLEANUP_RET, self.value(pad).labels(target)),
            (op, _) => unreachable!("the verifier has counted the operands of `{}`", op.keyword()),
        }
    }

    fn incoming(&mut self, operands: &[Value]) -> &mut Self {
        for &[value, block] in operands.as_chunks().0 {
            let distance = self.next as i64 - self.writer.value(value) as i64;
            self.number(signed(distance)).labels(&[block]);
        }
        self
    }

    /// What ends an `alloca`.
    fn slot(&mut self, align: Align, kind: AllocaKind, pointer: Type) -> &mut Self {
        let align = alignment(align);
        let (low, high) = (align % (1 << alloca::LOW_ALIGN_BITS), align >> alloca::LOW_ALIGN_BITS);
        let flags = bits_that_hold([(kind.inalloca, alloca::INALLOCA), (kind.swifterror, alloca::SWIFTERROR)]);
        self.number(low | high << alloca::HIGH_ALIGN_SHIFT | flags | alloca::EXPLICIT_TYPE);
        match pointer.address_space() {
            Some(space) if space != self.writer.module.types.data_layout().alloca_space => self.number(space),
            _ => self,
        }
    }

    fn call(&mut self, id: InstId, site: CallId, out: &mut Block) {
        let (module, function) = (self.writer.module, self.function);
        let (inst, site, args) = (&function[id], function.call_site(site), function.args(id));
        let mut rest = &function.operands(id)[Call::arg_position(args.len())..];
        for bundle in &site.bundles {
            let tag = self.writer.bundle_tags.add(&bundle.tag);
            self.number(tag);
            for &operand in rest.split_off(..bundle.len as usize).unwrap_or_default() {
                match module.type_of(operand) {
                    Type::METADATA => self.number(BUNDLE_METADATA_MARK).value(operand),
                    _ => self.operand(operand),
                };
            }
            self.write(BUNDLE, out);
        }

        let (attrs, conv, flags) =
            (self.writer.attributes(site.attrs), u64::from(site.conv.0), flag_bits(inst.op, inst.flags));
        let tail = match site.tail {
            TailKind::None => 0,
            TailKind::Tail => call::TAIL,
            TailKind::MustTail => call::TAIL | call::MUST_TAIL,
            TailKind::NoTail => call::NO_TAIL,
        };
        let bits = conv << call::CONVENTION_SHIFT | tail | call::EXPLICIT_TYPE;
        self.number(attrs);
        let (code, _) = match (inst.op, rest) {
            (Op::Invoke(_), targets) => (INVOKE, self.number(conv | invoke::EXPLICIT_TYPE).labels(targets)),
            (_, &[default, ref others @ ..]) => {
                (CALL_BRANCH, self.number(bits).labels(&[default]).number(others.len() as u64).labels(others))
            }
            _ if flags == 0 => (CALL, self.number(bits)),
            _ => (CALL, self.number(bits | call::HAS_FLAGS).number(flags)),
        };

        self.ty(site.signature).operand(function.operand(id, Call::CALLEE));
        let fixed = module.types.as_function(site.signature).map_or(0, |signature| signature.params.len());
        for &arg in &args[..fixed] {
            if arg.as_block().is_some() {
                self.labels(&[arg])
            } else {
                self.value(arg)
            };
        }
        self.operands(&args[fixed..]).write(code, out);
    }
}
