//! The `llvm.coro` intrinsics that are understood. The verifier does not know them, so each call is checked here.

use ir::{Function, GlobalId, InstId, Intrinsic, Module, Op, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    // The parts of a coroutine.
    Id,
    Alloc,
    Size,
    Align,
    Begin,
    Frame,
    Save,
    /// Calls the awaiter.
    Await,
    /// The same, and the awaiter names the coroutine that is to run next.
    AwaitHandle,
    Suspend,
    Free,
    End,
    IsInRamp,
    // What any function may do with a handle.
    Resume,
    Destroy,
    Done,
    Promise,
    Noop,
}

// The arguments that matter, of `Id`, `Begin` and `Free`, `Suspend`, `End` and `Await`.
pub const ALLOCATED_ALIGN: usize = 0;
pub const PROMISE: usize = 1;
pub const MEMORY: usize = 1;
pub const SAVE: usize = 0;
pub const IS_FINAL: usize = 1;
const IS_UNWINDING: usize = 1;
pub const AWAITER: usize = 2;

// The results of `Suspend`.
pub const SUSPENDED: i64 = -1;
pub const RESUMED: i64 = 0;
pub const DESTROYED: i64 = 1;

/// A step's signatures, each as the result and then the parameters: `v` is `void`, `t` a token, `p` a pointer, `b` is
/// `i1`, `c` is `i8` and `i` a wider integer. A capital letter is for a constant.
fn look_up(name: &[u8]) -> Option<(Step, &'static [&'static str])> {
    Some(match name.strip_prefix(b"llvm.coro.")? {
        b"id" => (Step::Id, &["tIppp"]),
        b"alloc" => (Step::Alloc, &["bt"]),
        b"size.i32" | b"size.i64" => (Step::Size, &["i"]),
        b"align.i32" | b"align.i64" => (Step::Align, &["i"]),
        b"begin" => (Step::Begin, &["ptp"]),
        b"frame" => (Step::Frame, &["p"]),
        b"save" => (Step::Save, &["tp"]),
        b"await.suspend.void" => (Step::Await, &["vppp"]),
        b"await.suspend.bool" => (Step::Await, &["bppp"]),
        b"await.suspend.handle" => (Step::AwaitHandle, &["vppp"]),
        b"suspend" => (Step::Suspend, &["ctB"]),
        b"free" => (Step::Free, &["ptp"]),
        // Before LLVM 22, it says whether the coroutine has been resumed.
        b"end" => (Step::End, &["vpBt", "bpBt", "bpB"]),
        b"is_in_ramp" => (Step::IsInRamp, &["b"]),
        b"resume" => (Step::Resume, &["vp"]),
        b"destroy" => (Step::Destroy, &["vp"]),
        b"done" => (Step::Done, &["bp"]),
        b"promise" => (Step::Promise, &["ppIB"]),
        b"noop" => (Step::Noop, &["p"]),
        _ => return None,
    })
}

fn letter(ty: Type) -> char {
    match ty {
        Type::VOID => 'v',
        Type::TOKEN => 't',
        Type::PTR => 'p',
        Type::I1 => 'b',
        Type::I8 => 'c',
        Type::I32 | Type::I64 => 'i',
        _ => '?',
    }
}

impl Step {
    pub fn of(module: &Module, f: &Function, id: InstId) -> Option<Self> {
        if f.intrinsic(module, id)? != Intrinsic::Other {
            return None;
        }
        let (step, signatures) = look_up(&module.global(f.callee(id)?).name)?;
        let (call, may_unwind) =
            (f.as_call(id)?, matches!(step, Self::Await | Self::AwaitHandle | Self::Resume | Self::Destroy));
        let is_call = matches!(f[id].op, Op::Call(_)) || (may_unwind && matches!(f[id].op, Op::Invoke(_)));
        let suits = |(wanted, &arg): (char, &Value)| {
            wanted.to_ascii_lowercase() == letter(f.type_of(module, arg))
                && (wanted.is_ascii_lowercase() || module.as_u64(arg).is_some())
        };
        let fits = |signature: &&str| {
            signature.len() == 1 + call.args.len()
                && signature.starts_with(letter(f[id].ty))
                && signature.chars().skip(1).zip(call.args).all(suits)
        };
        // An awaiter's call becomes another, and is never in a funclet.
        let is_awaiter = matches!(step, Self::Await | Self::AwaitHandle);
        let has_bundles = if is_awaiter { !call.site.bundles.is_empty() } else { call.site.has_unknown_bundles() };
        (is_call && !has_bundles && signatures.iter().any(fits)).then_some(step)
    }

    /// Every step of a function, in order.
    pub fn all(module: &Module, f: &Function) -> Vec<(InstId, Self)> {
        f.all_insts().filter_map(|id| Some((id, Self::of(module, f, id)?))).collect()
    }

    pub fn is_on_handle(self) -> bool {
        matches!(self, Self::Resume | Self::Destroy | Self::Done | Self::Promise | Self::Noop)
    }
}

/// Whether an exception leaves the coroutine at an `End`.
pub fn is_unwinding(f: &Function, end: InstId) -> bool {
    f.args(end)[IS_UNWINDING] == Value::TRUE
}

pub fn is_intrinsic(module: &Module, id: GlobalId) -> bool {
    look_up(&module.global(id).name).is_some()
}

/// Whether an intrinsic of this name means the same in any function.
pub fn is_on_handle(name: &[u8]) -> bool {
    look_up(name).is_some_and(|(step, _)| step.is_on_handle())
}

/// Whether a coroutine calls its awaiters through intrinsics, as it has since LLVM 19. If not, nothing may be inlined into
/// it before it is split: an awaiter's slots would be in the frame, which may be gone by the time the awaiter is done.
pub fn suspends_by_intrinsic(module: &Module, f: &Function) -> bool {
    f.all_insts().any(|id| matches!(Step::of(module, f, id), Some(Step::Await | Step::AwaitHandle)))
}
