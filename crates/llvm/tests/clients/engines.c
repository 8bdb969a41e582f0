// MCJIT and ORC's LLJIT.
#include "common.h"

static const char CALLER[] =
    "@ready = global i32 0\n"
    "@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @prepare, ptr null }]\n"
    "define internal void @prepare() {\n  store i32 5, ptr @ready\n  ret void\n}\n"
    "declare i32 @host(i32)\ndeclare i32 @callee(i32)\ndeclare i32 @abs(i32)\n"
    "define i32 @caller(i32 %x) {\n  %a = call i32 @abs(i32 %x)\n  %b = call i32 @host(i32 %a)\n  %c = call i32 @callee(i32 %b)\n  ret i32 %c\n}\n";
static const char CALLEE[] = "define i32 @callee(i32 %x) {\n  %y = add i32 %x, 1\n  ret i32 %y\n}\n";
static const char OTHER_CALLEE[] = "define i32 @callee(i32 %x) {\n  ret i32 77\n}\n";
static const char SLOW[] = "define double @slow.body(double %x, i32 %n) {\n  %m = sitofp i32 %n to double\n  %y = fmul double %x, %m\n  ret double %y\n}\n";

typedef int (*Function)(int);
static int host(int x) { return 10 * x; }

static void mcjit(void) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module = parse(context, CALLER);
    LLVMExecutionEngineRef engine;
    CHECK(!LLVMCreateJITCompilerForModule(&engine, module, 2, NULL));
    LLVMAddModule(engine, parse(context, CALLEE));
    LLVMAddGlobalMapping(engine, LLVMGetNamedFunction(module, "host"), host);
    SHOW(((Function)LLVMGetFunctionAddress(engine, "caller"))(-4));
    SHOW(LLVMGetFunctionAddress(engine, "missing"));
    int *ready = (int *)LLVMGetGlobalValueAddress(engine, "ready");
    SHOW(*ready);
    LLVMRunStaticConstructors(engine);
    SHOW(*ready);
    LLVMValueRef callee;
    CHECK(!LLVMFindFunction(engine, "callee", &callee));
    LLVMGenericValueRef argument = LLVMCreateGenericValueOfInt(LLVMInt32TypeInContext(context), 8, 0), result = LLVMRunFunction(engine, callee, 1, &argument);
    SHOW(LLVMGenericValueToInt(result, 1));
    LLVMDisposeGenericValue(argument), LLVMDisposeGenericValue(result);
    LLVMDisposeExecutionEngine(engine);
    LLVMContextDispose(context);
}

static LLVMOrcThreadSafeModuleRef owned(const char *text) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMOrcThreadSafeContextRef shared = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context);
    LLVMOrcThreadSafeModuleRef module = LLVMOrcCreateNewThreadSafeModule(parse(context, text), shared);
    LLVMOrcDisposeThreadSafeContext(shared);
    return module;
}

static void *find(LLVMOrcLLJITRef jit, const char *name) {
    LLVMOrcExecutorAddress address;
    LLVMErrorRef error = LLVMOrcLLJITLookup(jit, &address, name);
    LLVMConsumeError(error);
    return error ? NULL : (void *)address;
}

static LLVMErrorRef optimize(void *count, LLVMModuleRef module) {
    ++*(int *)count;
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(module, "instcombine", NULL, options);
    LLVMDisposePassBuilderOptions(options);
    return error;
}

static LLVMErrorRef transform(void *count, LLVMOrcThreadSafeModuleRef *module, LLVMOrcMaterializationResponsibilityRef responsibility) {
    return LLVMOrcThreadSafeModuleWithModuleDo(*module, optimize, count);
}

static void orc(void) {
    const LLVMJITSymbolFlags FLAGS = {LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0};
    LLVMOrcLLJITRef jit;
    succeed(LLVMOrcCreateLLJIT(&jit, NULL));
    LLVMOrcJITDylibRef dylib = LLVMOrcLLJITGetMainJITDylib(jit);
    int compiled = 0;
    LLVMOrcIRTransformLayerSetTransform(LLVMOrcLLJITGetIRTransformLayer(jit), transform, &compiled);
    LLVMOrcCSymbolMapPair own = {LLVMOrcLLJITMangleAndIntern(jit, "host"), {(LLVMOrcExecutorAddress)host, FLAGS}};
    succeed(LLVMOrcJITDylibDefine(dylib, LLVMOrcAbsoluteSymbols(&own, 1)));

    // A module is removed, and another takes its names.
    LLVMOrcResourceTrackerRef tracker = LLVMOrcJITDylibCreateResourceTracker(dylib);
    succeed(LLVMOrcLLJITAddLLVMIRModuleWithRT(jit, tracker, owned(OTHER_CALLEE)));
    SHOW(compiled);
    SHOW(((Function)find(jit, "callee"))(0));
    LLVMErrorRef duplicate = LLVMOrcLLJITAddLLVMIRModule(jit, dylib, owned(CALLEE));
    SHOW(duplicate != NULL);
    LLVMConsumeError(duplicate);
    succeed(LLVMOrcResourceTrackerRemove(tracker));
    LLVMOrcReleaseResourceTracker(tracker);
    SHOW(find(jit, "callee") == NULL);

    // That one comes as an object, as from a cache.
    LLVMContextRef context = LLVMContextCreate();
    LLVMTargetMachineRef machine = host_machine(LLVMCodeGenLevelNone);
    LLVMMemoryBufferRef object;
    CHECK(!LLVMTargetMachineEmitToMemoryBuffer(machine, parse(context, CALLEE), LLVMObjectFile, NULL, &object));
    LLVMDisposeTargetMachine(machine), LLVMContextDispose(context);
    succeed(LLVMOrcLLJITAddObjectFile(jit, dylib, object));
    succeed(LLVMOrcLLJITAddLLVMIRModule(jit, dylib, owned(strstr(CALLER, "declare"))));
    SHOW(((Function)find(jit, "caller"))(-3));

    // A function waits for its first call.
    LLVMOrcLazyCallThroughManagerRef through;
    LLVMOrcIndirectStubsManagerRef stubs = LLVMOrcCreateLocalIndirectStubsManager(LLVMOrcLLJITGetTripleString(jit));
    succeed(LLVMOrcCreateLocalLazyCallThroughManager(LLVMOrcLLJITGetTripleString(jit), LLVMOrcLLJITGetExecutionSession(jit), 0, &through));
    LLVMOrcCSymbolAliasMapPair alias = {LLVMOrcLLJITMangleAndIntern(jit, "slow"), {LLVMOrcLLJITMangleAndIntern(jit, "slow.body"), FLAGS}};
    succeed(LLVMOrcLLJITAddLLVMIRModule(jit, dylib, owned(SLOW)));
    succeed(LLVMOrcJITDylibDefine(dylib, LLVMOrcLazyReexports(through, stubs, dylib, &alias, 1)));
    double (*slow)(double, int) = find(jit, "slow");
    SHOW(compiled);
    SHOW(slow(2.5, 4) + slow(0.5, 2));
    SHOW(compiled);
    LLVMOrcDisposeIndirectStubsManager(stubs), LLVMOrcDisposeLazyCallThroughManager(through);
    succeed(LLVMOrcDisposeLLJIT(jit));
}

int main(void) {
    LLVMLinkInMCJIT();
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    mcjit();
    orc();
}
