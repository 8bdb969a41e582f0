// What a name or a handle stands for, once modules are linked, optimised in part, replaced or removed.
#include "common.h"

typedef long (*Function)(void);
static LLVMContextRef context;

static long call(LLVMModuleRef module, const char *name) {
    LLVMExecutionEngineRef engine;
    CHECK(!LLVMVerifyModule(module, LLVMPrintMessageAction, NULL));
    CHECK(!LLVMCreateJITCompilerForModule(&engine, module, 2, NULL));
    Function function = (Function)LLVMGetFunctionAddress(engine, name);
    LLVMRunStaticConstructors(engine);
    long result = function();
    LLVMDisposeExecutionEngine(engine);
    return result;
}

static LLVMModuleRef with_passes_on_f(const char *passes, const char *text) {
    LLVMModuleRef module = parse(context, text);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMTargetMachineRef machine = host_machine(LLVMCodeGenLevelDefault);
    succeed(LLVMRunPassesOnFunction(LLVMGetNamedFunction(module, "f"), passes, machine, options));
    LLVMDisposePassBuilderOptions(options), LLVMDisposeTargetMachine(machine);
    return module;
}

static void one_function(void) {
    const char *aliased = "@g = global i64 0  @a = alias i64, ptr @g "
                          "define i64 @f() { store i64 1, ptr @g  store i64 2, ptr @a  %v = load i64, ptr @g  ret i64 %v }";
    SHOW(call(with_passes_on_f("gvn", aliased), "f"));
    const char *own_library =
        "@n = global i64 0  define internal i64 @strlen(ptr %p) { store i64 9, ptr @n  ret i64 3 } "
        "define i64 @f() { store i64 1, ptr @n  %l = call i64 @strlen(ptr @n)  %v = load i64, ptr @n  ret i64 %v }";
    SHOW(call(with_passes_on_f("instcombine,gvn", own_library), "f"));
    const char *labelled = "@label = global ptr blockaddress(@f, %a)  define i64 @f() { br label %a  a: ret i64 1 }";
    LLVMModuleRef module = with_passes_on_f("simplifycfg", labelled);
    SHOW(LLVMIsABlockAddress(LLVMGetInitializer(LLVMGetFirstGlobal(module))) != NULL);
    LLVMDisposeModule(module);
}

static LLVMModuleRef linked(const char *first, const char *second) {
    LLVMModuleRef module = parse(context, first);
    CHECK(!LLVMLinkModules2(module, parse(context, second)));
    return module;
}

#define COUNTED \
    "$x = comdat any  @x = linkonce_odr global i64 0, comdat " \
    "@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @count, ptr @x }] " \
    "define internal void @count() comdat($x) { %v = load i64, ptr @x  %w = add i64 %v, 1  store i64 %w, ptr @x  ret void } "

static void linking(void) {
    SHOW(call(linked(COUNTED "define i64 @f() { %v = load i64, ptr @x  ret i64 %v }", COUNTED), "f"));
    const char *with_default = "define weak i64 @hook() { ret i64 2 }  @default = alias i64 (), ptr @hook "
                               "define i64 @f() { %a = call i64 @default()  %b = call i64 @hook()  %c = add i64 %a, %b  ret i64 %c }";
    SHOW(call(linked("define i64 @hook() { ret i64 10 }", with_default), "f"));
    LLVMModuleRef module = linked("@g = external constant i64  @a = external global i8  @b = external global i8 "
                                  "@table = global [2 x { ptr }] [{ ptr } { ptr @a }, { ptr } { ptr @b }]",
                                  "@g = external global i64  @p = global ptr @g  @a = global i8 1  @b = global i8 2");
    SHOW(LLVMIsGlobalConstant(LLVMGetNamedGlobal(module, "g")));
    LLVMValueRef last = LLVMGetAggregateElement(LLVMGetInitializer(LLVMGetNamedGlobal(module, "table")), 1);
    show(LLVMGetInitializer(LLVMGetAggregateElement(last, 0)));
    LLVMDisposeModule(module);
}

static void held_constant(void) {
    LLVMModuleRef module = parse(context, "");
    LLVMTypeRef i64 = LLVMInt64TypeInContext(context);
    LLVMValueRef early = LLVMAddGlobal(module, i64, "early"), real = LLVMAddGlobal(module, i64, "real");
    LLVMValueRef past = LLVMConstGEP2(i64, early, VALUES(LLVMConstInt(i64, 1, 0)));
    LLVMReplaceAllUsesWith(early, real);
    LLVMDeleteGlobal(early);
    LLVMValueRef later = LLVMAddGlobal(module, LLVMTypeOf(real), "later");
    LLVMSetInitializer(later, past);
    LLVMSetLinkage(later, LLVMDLLExportLinkage);
    show(later);
    LLVMDisposeModule(module);
}

static void one_name_in_turn(void) {
    LLVMExecutionEngineRef engine;
    CHECK(!LLVMCreateJITCompilerForModule(&engine, parse(context, "define i64 @\"\\01plain\"() { ret i64 7 }"), 0, NULL));
    for (int round = 0; round < 2; round++) {
        LLVMModuleRef module = parse(context, round ? "define i64 @line() { ret i64 2 }" : "define i64 @line() { ret i64 1 }");
        LLVMAddModule(engine, module);
        SHOW(((Function)LLVMGetPointerToGlobal(engine, LLVMGetFirstFunction(module)))());
        CHECK(!LLVMRemoveModule(engine, module, &module, NULL));
        LLVMDisposeModule(module);
    }
    LLVMDisposeExecutionEngine(engine);
}

static LLVMOrcLLJITRef jit;

static LLVMOrcResourceTrackerRef add(const char *text) {
    LLVMContextRef own = LLVMContextCreate();
    LLVMModuleRef module = parse(own, text);
    LLVMOrcThreadSafeContextRef safe = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(own);
    LLVMOrcResourceTrackerRef tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit));
    LLVMErrorRef error = LLVMOrcLLJITAddLLVMIRModuleWithRT(jit, tracker, LLVMOrcCreateNewThreadSafeModule(module, safe));
    if (error) puts("not added"), LLVMConsumeError(error);
    LLVMOrcDisposeThreadSafeContext(safe);
    return tracker;
}

static void keep(const char *text) { LLVMOrcReleaseResourceTracker(add(text)); }

static long run(const char *name) {
    LLVMOrcExecutorAddress address;
    LLVMErrorRef error = LLVMOrcLLJITLookup(jit, &address, name);
    return error ? (LLVMConsumeError(error), -1) : ((Function)address)();
}

static long run_once(const char *text) {
    LLVMOrcResourceTrackerRef tracker = add(text);
    long result = run("line");
    succeed(LLVMOrcResourceTrackerRemove(tracker));
    LLVMOrcReleaseResourceTracker(tracker);
    return result;
}

#define LINE(callee) "define i64 @line() { %v = call i64 @" callee "()  ret i64 %v } "

static void dylib(void) {
    succeed(LLVMOrcCreateLLJIT(&jit, NULL));
    keep("define i64 @good() { ret i64 1 }  define i64 @\"\\01marked\"() { ret i64 6 }");
    SHOW(run_once("declare i64 @good()  declare i64 @typo()  @p = global ptr @good " LINE("typo")));
    SHOW(run("good") + run("marked"));
    keep("define i64 @library() { ret i64 0 }");
    SHOW(run_once("declare i64 @library()  @p = global ptr @library  define weak i64 @h() { ret i64 1 } " LINE("h")));
    SHOW(run_once("define weak i64 @h() { ret i64 2 } " LINE("h")));
    SHOW(run_once("declare i64 @h() " LINE("h")));
    keep("define weak i64 @first() { ret i64 3 }");
    SHOW(run_once("define weak i64 @first() { ret i64 4 } " LINE("first")));
    keep("define i64 @first() { ret i64 5 }");
    SHOW(run("first"));
    succeed(LLVMOrcDisposeLLJIT(jit));
}

int main(void) {
    LLVMLinkInMCJIT();
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    context = LLVMContextCreate();
    one_function();
    linking();
    held_constant();
    one_name_in_turn();
    dylib();
    LLVMContextDispose(context);
}
