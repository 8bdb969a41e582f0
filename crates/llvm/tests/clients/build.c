// Types, constants, globals, attributes, metadata and the builder, with its folding.
#include "common.h"

static LLVMContextRef context;
static LLVMModuleRef module;
static LLVMBuilderRef b;
static LLVMTypeRef i1, i8, i32, i64, f32, f64, ptr, pair, lanes;

static LLVMValueRef int32(int number) { return LLVMConstInt(i32, number, 1); }

static LLVMAttributeRef attribute(const char *name, uint64_t value) {
    return LLVMCreateEnumAttribute(context, LLVMGetEnumAttributeKindForName(name, strlen(name)), value);
}

static LLVMValueRef start(const char *name, LLVMTypeRef type) {
    LLVMValueRef function = LLVMAddFunction(module, name, type);
    LLVMPositionBuilderAtEnd(b, LLVMAppendBasicBlockInContext(context, function, "entry"));
    return function;
}

static void constants(void) {
    LLVMValueRef table = LLVMAddGlobal(module, LLVMArrayType2(i32, 3), "table");
    LLVMSetInitializer(table, LLVMConstArray2(i32, VALUES(int32(1), int32(-2), int32(3))));
    LLVMSetGlobalConstant(table, 1);
    LLVMSetLinkage(table, LLVMLinkOnceODRLinkage);
    LLVMSetComdat(table, LLVMGetOrInsertComdat(module, "table"));
    LLVMSetAlignment(table, 16);
    LLVMSetUnnamedAddress(table, LLVMGlobalUnnamedAddr);
    LLVMValueRef local = LLVMAddGlobal(module, pair, "table");
    LLVMValueRef second = LLVMConstInBoundsGEP2(i32, table, VALUES(int32(1)));
    LLVMSetInitializer(local, LLVMConstNamedStruct(pair, VALUES(int32(7), second)));
    LLVMSetThreadLocalMode(local, LLVMInitialExecTLSModel);
    LLVMSetVisibility(local, LLVMHiddenVisibility);
    LLVMSetSection(local, ".tdata.own");
    LLVMAddAlias2(module, i32, 0, second, "odd \"name\"");

    show(LLVMConstStringInContext2(context, TEXT("a\n\0b"), 0));
    show(LLVMConstIntOfArbitraryPrecision(LLVMIntTypeInContext(context, 100), 2, (uint64_t[]){1, 2}));
    show(LLVMConstIntOfString(i64, "-ff", 16));
    show(LLVMConstReal(f32, 0.1));
    show(LLVMConstRealOfString(LLVMFP128TypeInContext(context), "1.5"));
    show(LLVMConstVector(VALUES(int32(4), int32(4), int32(4), int32(4))));
    show(LLVMConstStructInContext(context, VALUES(LLVMGetUndef(i8), LLVMGetPoison(ptr)), 1));
    show(LLVMConstAdd(LLVMConstPtrToInt(table, i64), LLVMConstInt(i64, 8, 0)));
    show(LLVMConstAllOnes(lanes));
    show(LLVMSizeOf(pair));
    SHOW(int32(5) == int32(5) && LLVMConstNull(i32) == int32(0));
    SHOW(LLVMConstIntGetSExtValue(LLVMGetAggregateElement(LLVMGetInitializer(table), 1)));
    SHOW(LLVMGetValueKind(LLVMGetInitializer(table)));
    SHOW(LLVMGetValueKind(second));
}

static void folding(void) {
    LLVMValueRef half = LLVMConstReal(f64, 0.5), vector = LLVMConstVector(VALUES(int32(1), int32(2), int32(3), int32(4)));
    start("folded", LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, 0));
    for (LLVMOpcode op = LLVMAdd; op <= LLVMXor; op++) {
        int is_float = op == LLVMFAdd || op == LLVMFSub || op == LLVMFMul || op == LLVMFDiv || op == LLVMFRem;
        show(LLVMBuildBinOp(b, op, is_float ? LLVMConstReal(f64, 7.25) : int32(-29), is_float ? half : int32(3), ""));
    }
    show(LLVMBuildSDiv(b, int32(1), int32(0), ""));
    show(LLVMBuildShl(b, int32(1), int32(32), ""));
    show(LLVMBuildMul(b, vector, vector, ""));
    show(LLVMBuildICmp(b, LLVMIntULT, int32(-1), int32(1), ""));
    show(LLVMBuildFCmp(b, LLVMRealOLT, half, half, ""));
    show(LLVMBuildSIToFP(b, int32(-3), f32, ""));
    show(LLVMBuildIntCast2(b, int32(-3), i64, 0, ""));
    show(LLVMBuildBitCast(b, half, i64, ""));
    show(LLVMBuildSelect(b, LLVMConstNull(i1), int32(1), int32(2), ""));
    show(LLVMBuildExtractElement(b, vector, int32(2), ""));
    show(LLVMBuildInsertValue(b, LLVMGetUndef(pair), int32(1), 0, ""));
    show(LLVMBuildFNeg(b, half, ""));
    LLVMBuildRetVoid(b);
}

static void instructions(void) {
    LLVMTypeRef type = LLVMFunctionType(i32, TYPES(i32, f64, ptr, lanes), 1);
    LLVMValueRef f = start("all", type), p[4];
    LLVMGetParams(f, p);
    LLVMSetValueName2(p[0], TEXT("x"));
    LLVMSetFunctionCallConv(f, LLVMSwiftCallConv);
    LLVMAddAttributeAtIndex(f, LLVMAttributeFunctionIndex, attribute("noinline", 0));
    LLVMAddAttributeAtIndex(f, LLVMAttributeFunctionIndex, LLVMCreateStringAttribute(context, TEXT("key"), TEXT("value")));
    LLVMAddAttributeAtIndex(f, 3, attribute("dereferenceable", 8));
    LLVMAddAttributeAtIndex(f, LLVMAttributeReturnIndex, attribute("signext", 0));
    LLVMSetPersonalityFn(f, LLVMAddFunction(module, "personality", LLVMFunctionType(i32, NULL, 0, 1)));
    LLVMBasicBlockRef entry = LLVMGetInsertBlock(b), blocks[3];
    for (int index = 0; index < 3; index++) blocks[index] = LLVMAppendBasicBlockInContext(context, f, "block");

    LLVMValueRef slot = LLVMBuildAlloca(b, pair, "x"), sum = LLVMBuildNSWAdd(b, p[0], int32(1), "x");
    LLVMSetVolatile(LLVMBuildStore(b, sum, LLVMBuildStructGEP2(b, pair, slot, 0, "")), 1);
    LLVMValueRef load = LLVMBuildLoad2(b, i64, LLVMBuildInBoundsGEP2(b, i8, p[2], VALUES(sum), ""), "");
    LLVMSetOrdering(load, LLVMAtomicOrderingAcquire);
    LLVMSetAlignment(load, 8);
    LLVMMetadataRef note = LLVMMDNodeInContext2(context, NODES(LLVMMDStringInContext2(context, TEXT("note")), LLVMValueAsMetadata(int32(3))));
    LLVMSetMetadata(load, LLVMGetMDKindIDInContext(context, TEXT("own")), LLVMMetadataAsValue(context, note));
    LLVMAddNamedMetadataOperand(module, "notes", LLVMMetadataAsValue(context, note));
    LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorWarning, TEXT("flag"), LLVMValueAsMetadata(int32(2)));
    LLVMSetFastMathFlags(LLVMBuildFMul(b, p[1], p[1], ""), LLVMFastMathNoNaNs | LLVMFastMathAllowContract);
    LLVMBuildAtomicRMW(b, LLVMAtomicRMWBinOpUMax, p[2], sum, LLVMAtomicOrderingMonotonic, 1);
    LLVMValueRef exchange = LLVMBuildAtomicCmpXchg(b, p[2], sum, p[0], LLVMAtomicOrderingRelease, LLVMAtomicOrderingMonotonic, 0);
    LLVMBuildFence(b, LLVMAtomicOrderingSequentiallyConsistent, 0, "");
    LLVMBuildShuffleVector(b, p[3], LLVMGetPoison(lanes), LLVMConstVector(VALUES(int32(3), LLVMGetPoison(i32))), "");
    LLVMBuildMemCpy(b, slot, 8, p[2], 4, load);
    LLVMBuildFreeze(b, LLVMBuildPtrToInt(b, LLVMBuildGlobalString(b, "text", "string"), i8, ""), "");
    LLVMBuildNot(b, LLVMBuildIsNull(b, p[2], ""), "");
    unsigned maximum = LLVMLookupIntrinsicID(TEXT("llvm.smax"));
    SHOW(LLVMIntrinsicIsOverloaded(maximum));
    LLVMValueRef larger = LLVMBuildCall2(b, LLVMIntrinsicGetType(context, maximum, TYPES(i32)), LLVMGetIntrinsicDeclaration(module, maximum, TYPES(i32)), VALUES(sum, p[0]), "");
    LLVMSetTailCall(larger, 1);
    LLVMValueRef cases = LLVMBuildSwitch(b, LLVMBuildExtractValue(b, exchange, 0, ""), blocks[0], 1);
    LLVMAddCase(cases, int32(4), blocks[1]);

    LLVMPositionBuilderAtEnd(b, blocks[0]);
    LLVMValueRef invoke = LLVMBuildInvoke2(b, type, f, VALUES(larger, p[1], p[2], p[3], load), blocks[1], blocks[2], "");
    LLVMSetInstructionCallConv(invoke, LLVMSwiftCallConv);
    LLVMAddCallSiteAttribute(invoke, 1, attribute("noundef", 0));
    LLVMPositionBuilderAtEnd(b, blocks[1]);
    LLVMValueRef phi = LLVMBuildPhi(b, i32, "result");
    LLVMAddIncoming(phi, (LLVMValueRef[]){int32(0), invoke}, LIST(LLVMBasicBlockRef, entry, blocks[0]));
    LLVMBuildRet(b, phi);
    LLVMPositionBuilderAtEnd(b, blocks[2]);
    LLVMValueRef pad = LLVMBuildLandingPad(b, LLVMStructTypeInContext(context, TYPES(ptr, i32), 0), NULL, 1, "");
    LLVMAddClause(pad, LLVMConstNull(ptr));
    LLVMBuildResume(b, pad);
}

int main(void) {
    context = LLVMContextCreate();
    module = LLVMModuleCreateWithNameInContext("built", context);
    b = LLVMCreateBuilderInContext(context);
    i1 = LLVMInt1TypeInContext(context), i8 = LLVMInt8TypeInContext(context), i32 = LLVMInt32TypeInContext(context);
    i64 = LLVMInt64TypeInContext(context), f32 = LLVMFloatTypeInContext(context), f64 = LLVMDoubleTypeInContext(context);
    ptr = LLVMPointerTypeInContext(context, 0), lanes = LLVMVectorType(i32, 4), pair = LLVMStructCreateNamed(context, "pair");
    SHOW(LLVMIsOpaqueStruct(pair));
    LLVMStructSetBody(pair, TYPES(i32, ptr), 0);
    say(LLVMPrintTypeToString(pair));

    LLVMTargetMachineRef machine = host_machine(LLVMCodeGenLevelNone);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    LLVMSetModuleDataLayout(module, layout);
    SHOW(LLVMABISizeOfType(layout, pair) + 100 * LLVMOffsetOfElement(layout, pair, 1));
    constants();
    folding();
    instructions();
    show_valid(module);

    LLVMDisposeTargetData(layout);
    LLVMDisposeTargetMachine(machine);
    LLVMDisposeBuilder(b);
    LLVMDisposeModule(module);
    LLVMContextDispose(context);
}
