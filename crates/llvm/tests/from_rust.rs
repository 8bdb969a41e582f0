//! The library as `llvm-sys` declares it. The test has a process to itself, since it measures that.
#![cfg(all(feature = "llvm-sys", target_os = "linux"))]
#![expect(unsafe_code, reason = "it calls C's interface")]

use std::ptr::null_mut;

use coldcast_llvm as _;
use llvm_sys::core::*;
use llvm_sys::execution_engine::*;
use llvm_sys::prelude::*;

/// A module whose `f` adds a number to its argument.
unsafe fn adder(context: LLVMContextRef, number: u64) -> LLVMModuleRef {
    // SAFETY: each handle is the context's.
    unsafe {
        let module = LLVMModuleCreateWithNameInContext(c"adder".as_ptr(), context);
        let (b, mut ty) = (LLVMCreateBuilderInContext(context), LLVMInt64TypeInContext(context));
        let f = LLVMAddFunction(module, c"f".as_ptr(), LLVMFunctionType(ty, &mut ty, 1, 0));
        LLVMPositionBuilderAtEnd(b, LLVMAppendBasicBlockInContext(context, f, c"entry".as_ptr()));
        LLVMBuildRet(b, LLVMBuildAdd(b, LLVMGetParam(f, 0), LLVMConstInt(ty, number, 0), c"sum".as_ptr()));
        LLVMDisposeBuilder(b);
        module
    }
}

fn resident_pages() -> usize {
    std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').nth(1).unwrap().parse().unwrap()
}

#[test]
fn modules_run_and_leave_memory_flat() {
    // SAFETY: each handle is used while it lives, and `f` has this type.
    unsafe {
        let lasting = LLVMContextCreate();
        let cycle = |round: u64| {
            // As in LLVM, a context keeps its constants, so those of the lasting one recur.
            let (context, number) =
                if round.is_multiple_of(2) { (lasting, round % 100) } else { (LLVMContextCreate(), round) };
            let module = adder(context, number);
            if round % 10 < 2 {
                let mut engine = null_mut();
                assert_eq!(
                    LLVMCreateJITCompilerForModule(&mut engine, module, u32::from(round % 100 < 2), &mut null_mut()),
                    0
                );
                let f: extern "C" fn(u64) -> u64 = std::mem::transmute(LLVMGetFunctionAddress(engine, c"f".as_ptr()));
                assert_eq!(f(5), number + 5);
                LLVMDisposeExecutionEngine(engine);
            } else {
                LLVMDisposeModule(module);
            }
            if context != lasting {
                LLVMContextDispose(context);
            }
        };
        (0..2000).for_each(cycle);
        let before = resident_pages();
        (0..std::env::var("MODULES").map_or(20_000, |count| count.parse().unwrap())).for_each(cycle);
        // One allocation left behind by each would take more than this.
        assert!(resident_pages() < before + 90, "{before} pages have become {}", resident_pages());
    }
}
