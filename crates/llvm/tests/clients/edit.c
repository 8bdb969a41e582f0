// Walking and editing, passes, linking, cloning, bitcode and objects.
#include "common.h"

static const char FIRST[] =
    "@count = global i32 1\n"
    "@shared = weak global i32 2\n"
    "declare i32 @other(i32)\n"
    "define internal i32 @own() {\n  ret i32 1\n}\n"
    "define i32 @f(i32 %x, i1 %c) {\n"
    "entry:\n  %slot = alloca i32\n  store i32 %x, ptr %slot\n  %dead = mul i32 %x, %x\n  br i1 %c, label %then, label %end\n"
    "then:\n  %old = load i32, ptr @count\n  %new = call i32 @other(i32 %old)\n  store i32 %new, ptr %slot\n  br label %end\n"
    "end:\n  %result = load i32, ptr %slot\n  %one = call i32 @own()\n  %sum = add i32 %result, %one\n  ret i32 %sum\n}\n";
static const char SECOND[] =
    "@shared = global i32 3\n"
    "define internal i32 @own() {\n  ret i32 2\n}\n"
    "define i32 @other(i32 %x) {\n  %y = call i32 @own()\n  ret i32 %y\n}\n";

static LLVMValueRef named(LLVMValueRef function, const char *name) {
    size_t length;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef inst = LLVMGetFirstInstruction(block); inst; inst = LLVMGetNextInstruction(inst))
            if (!strcmp(LLVMGetValueName2(inst, &length), name)) return inst;
    return NULL;
}

static void walk(LLVMValueRef function) {
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block)) {
        printf("%s has %u successors\n", LLVMGetBasicBlockName(block), LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(block)));
        for (LLVMValueRef inst = LLVMGetFirstInstruction(block); inst; inst = LLVMGetNextInstruction(inst)) {
            printf("  opcode %d of", LLVMGetInstructionOpcode(inst));
            for (int index = 0; index < LLVMGetNumOperands(inst); index++) printf(" %d", LLVMGetValueKind(LLVMGetOperand(inst, index)));
            int users = 0;
            for (LLVMUseRef use = LLVMGetFirstUse(inst); use; use = LLVMGetNextUse(use)) {
                CHECK(LLVMGetUsedValue(use) == inst);
                users += LLVMGetInstructionOpcode(LLVMGetUser(use));
            }
            printf(", used by %d\n", users);
        }
    }
}

int main(void) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module = parse(context, FIRST);
    LLVMValueRef f = LLVMGetNamedFunction(module, "f"), sum = named(f, "sum");
    walk(f);

    LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
    LLVMValueRef dead = named(f, "dead"), copy = LLVMInstructionClone(dead), one = named(f, "one");
    LLVMInstructionEraseFromParent(dead);
    LLVMPositionBuilderBefore(b, sum);
    LLVMInsertIntoBuilderWithName(b, copy, "square");
    LLVMReplaceAllUsesWith(one, copy);
    LLVMSetOperand(copy, 1, one);
    LLVMValueRef counter = LLVMAddGlobal(module, LLVMInt32TypeInContext(context), "counter"), count = LLVMGetNamedGlobal(module, "count");
    LLVMReplaceAllUsesWith(count, counter);
    LLVMDeleteGlobal(count);
    show_valid(module);

    // What a pass leaves keeps its handle.
    LLVMTargetMachineRef machine = host_machine(LLVMCodeGenLevelDefault);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    succeed(LLVMRunPasses(module, "function(mem2reg)", machine, options));
    SHOW(named(f, "slot") == NULL && named(f, "sum") == sum && LLVMIsAPHINode(LLVMGetOperand(sum, 0)));
    LLVMErrorRef error = LLVMRunPasses(module, "no-such-pass", machine, options);
    char *message = LLVMGetErrorMessage(error);
    puts(message);
    LLVMDisposeErrorMessage(message);

    CHECK(!LLVMLinkModules2(module, parse(context, SECOND)));
    show(LLVMGetNamedGlobal(module, "shared"));
    SHOW(LLVMIsDeclaration(LLVMGetNamedFunction(module, "other")));

    LLVMModuleRef clone = LLVMCloneModule(module), read;
    LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(clone), object;
    CHECK(!LLVMParseBitcodeInContext2(context, bitcode, &read));
    char *before = LLVMPrintValueToString(f), *after = LLVMPrintValueToString(LLVMGetNamedFunction(read, "f"));
    SHOW(strlen(before) == strlen(after));
    succeed(LLVMRunPasses(read, "default<O2>", machine, options));
    show(LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(LLVMGetNamedFunction(read, "other"))));

    CHECK(!LLVMTargetMachineEmitToMemoryBuffer(machine, read, LLVMObjectFile, NULL, &object));
    LLVMBinaryRef binary = LLVMCreateBinary(object, context, NULL);
    LLVMSymbolIteratorRef symbol = LLVMObjectFileCopySymbolIterator(binary);
    int found = 0;
    for (; !LLVMObjectFileIsSymbolIteratorAtEnd(binary, symbol); LLVMMoveToNextSymbol(symbol))
        found += !strcmp(LLVMGetSymbolName(symbol), "other") || !strcmp(LLVMGetSymbolName(symbol), "counter");
    SHOW(found);

    // The two verifiers have their own words.
    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(LLVMGetLastBasicBlock(f)));
    SHOW(LLVMVerifyModule(module, LLVMReturnStatusAction, &message) && strlen(message) > 0);

    LLVMDisposeMessage(message), LLVMDisposeMessage(before), LLVMDisposeMessage(after);
    LLVMDisposeSymbolIterator(symbol), LLVMDisposeBinary(binary);
    LLVMDisposeMemoryBuffer(object), LLVMDisposeMemoryBuffer(bitcode);
    LLVMDisposePassBuilderOptions(options), LLVMDisposeTargetMachine(machine), LLVMDisposeBuilder(b);
    // The context frees the modules that are left.
    LLVMDisposeModule(clone);
    LLVMContextDispose(context);
}
