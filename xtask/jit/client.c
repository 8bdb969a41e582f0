// Builds a small function through LLVM's C API, compiles it, runs it and frees it. It prints the median time of that, in seconds.
// Its arguments are `mcjit` or `orc`, the level, and `line` or `loop`.
#include <llvm-c/Core.h>
#include <llvm-c/ExecutionEngine.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ROUNDS = 1001 };
typedef long (*Function)(long);

static void require(int holds) {
    if (!holds) abort();
}

// Both functions give 285 for 10. This one is the square of its argument, plus a number.
static void build_line(LLVMContextRef context, LLVMBuilderRef b, LLVMValueRef f) {
    LLVMValueRef x = LLVMGetParam(f, 0);
    LLVMPositionBuilderAtEnd(b, LLVMAppendBasicBlockInContext(context, f, "entry"));
    LLVMBuildRet(b, LLVMBuildAdd(b, LLVMBuildMul(b, x, x, "square"), LLVMConstInt(LLVMTypeOf(x), 185, 0), "sum"));
}

// The sum of the squares below `n`, with its variables in memory as a front end leaves them.
static void build_loop(LLVMContextRef context, LLVMBuilderRef b, LLVMValueRef f) {
    LLVMTypeRef i64 = LLVMInt64TypeInContext(context);
    LLVMValueRef zero = LLVMConstNull(i64);
    LLVMBasicBlockRef entry = LLVMAppendBasicBlockInContext(context, f, "entry"), test = LLVMAppendBasicBlockInContext(context, f, "test");
    LLVMBasicBlockRef body = LLVMAppendBasicBlockInContext(context, f, "body"), end = LLVMAppendBasicBlockInContext(context, f, "end");
    LLVMPositionBuilderAtEnd(b, entry);
    LLVMValueRef index = LLVMBuildAlloca(b, i64, "index"), sum = LLVMBuildAlloca(b, i64, "sum");
    LLVMBuildStore(b, zero, index);
    LLVMBuildStore(b, zero, sum);
    LLVMBuildBr(b, test);
    LLVMPositionBuilderAtEnd(b, test);
    LLVMValueRef i = LLVMBuildLoad2(b, i64, index, "i");
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntSLT, i, LLVMGetParam(f, 0), "more"), body, end);
    LLVMPositionBuilderAtEnd(b, body);
    LLVMBuildStore(b, LLVMBuildAdd(b, LLVMBuildLoad2(b, i64, sum, "old"), LLVMBuildMul(b, i, i, "square"), "new"), sum);
    LLVMBuildStore(b, LLVMBuildAdd(b, i, LLVMConstInt(i64, 1, 0), "next"), index);
    LLVMBuildBr(b, test);
    LLVMPositionBuilderAtEnd(b, end);
    LLVMBuildRet(b, LLVMBuildLoad2(b, i64, sum, "result"));
}

static LLVMModuleRef build(LLVMContextRef context, int has_loop) {
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("small", context);
    LLVMTypeRef i64 = LLVMInt64TypeInContext(context);
    LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
    (has_loop ? build_loop : build_line)(context, b, LLVMAddFunction(module, "squares", LLVMFunctionType(i64, &i64, 1, 0)));
    LLVMDisposeBuilder(b);
    return module;
}

static LLVMTargetMachineRef host_machine(int level) {
    char *triple = LLVMGetDefaultTargetTriple();
    LLVMTargetRef target;
    require(!LLVMGetTargetFromTriple(triple, &target, NULL));
    return LLVMCreateTargetMachine(target, triple, "", "", level, LLVMRelocPIC, LLVMCodeModelJITDefault);
}

static void run_in_mcjit(LLVMContextRef context, LLVMModuleRef module, int level) {
    LLVMExecutionEngineRef engine;
    require(!LLVMCreateJITCompilerForModule(&engine, module, level, NULL));
    require(((Function)LLVMGetFunctionAddress(engine, "squares"))(10) == 285);
    LLVMDisposeExecutionEngine(engine);
    LLVMContextDispose(context);
}

static void run_in_orc(LLVMContextRef context, LLVMModuleRef module, LLVMOrcLLJITRef jit) {
    LLVMOrcThreadSafeContextRef shared = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context);
    LLVMOrcResourceTrackerRef tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit));
    LLVMOrcExecutorAddress address;
    require(!LLVMOrcLLJITAddLLVMIRModuleWithRT(jit, tracker, LLVMOrcCreateNewThreadSafeModule(module, shared)));
    require(!LLVMOrcLLJITLookup(jit, &address, "squares") && ((Function)address)(10) == 285);
    require(!LLVMOrcResourceTrackerRemove(tracker));
    LLVMOrcReleaseResourceTracker(tracker);
    LLVMOrcDisposeThreadSafeContext(shared);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static int compare(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

int main(int count, char **arguments) {
    require(count == 4);
    int level = atoi(arguments[2]), has_loop = !strcmp(arguments[3], "loop");
    LLVMLinkInMCJIT();
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMTargetMachineRef machine = host_machine(level);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMOrcLLJITRef jit = NULL;
    if (!strcmp(arguments[1], "orc")) {
        LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
        LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(builder, LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(host_machine(level)));
        require(!LLVMOrcCreateLLJIT(&jit, builder));
    }
    static double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
        LLVMContextRef context = LLVMContextCreate();
        LLVMModuleRef module = build(context, has_loop);
        if (level > 0) require(!LLVMRunPasses(module, "default<O2>", machine, options));
        if (jit)
            run_in_orc(context, module, jit);
        else
            run_in_mcjit(context, module, level);
        times[round] = now() - start;
    }
    qsort(times, ROUNDS, sizeof *times, compare);
    printf("%.9f\n", times[ROUNDS / 2]);
}
