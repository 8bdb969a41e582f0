// The builder of debug info, with a struct that points to itself.
#include "common.h"

enum { SIGNED = 5, STRUCTURE = 0x13, CONSTANT = 0x26 };

int main(void) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("described", context);
    LLVMTypeRef i32 = LLVMInt32TypeInContext(context);
    LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorWarning, TEXT("Debug Info Version"), LLVMValueAsMetadata(LLVMConstInt(i32, LLVMDebugMetadataVersion(), 0)));
    LLVMDIBuilderRef d = LLVMCreateDIBuilder(module);
    LLVMMetadataRef file = LLVMDIBuilderCreateFile(d, TEXT("list.c"), TEXT("/source"));
    LLVMMetadataRef unit = LLVMDIBuilderCreateCompileUnit(d, LLVMDWARFSourceLanguageC11, file, TEXT("client"), 0, TEXT(""), 0, TEXT(""), LLVMDWARFEmissionFull, 0, 0, 0, TEXT(""), TEXT(""));
    LLVMMetadataRef number = LLVMDIBuilderCreateBasicType(d, TEXT("int"), 32, SIGNED, LLVMDIFlagZero);

    LLVMMetadataRef forward = LLVMDIBuilderCreateReplaceableCompositeType(d, STRUCTURE, TEXT("node"), unit, file, 1, 0, 0, 0, LLVMDIFlagFwdDecl, TEXT(""));
    LLVMMetadataRef link = LLVMDIBuilderCreatePointerType(d, forward, 64, 0, 0, TEXT(""));
    LLVMMetadataRef digits = LLVMDIBuilderCreateArrayType(d, 64, 32, LLVMDIBuilderCreateQualifiedType(d, CONSTANT, number), NODES(LLVMDIBuilderGetOrCreateSubrange(d, 0, 2)));
    LLVMMetadataRef next = LLVMDIBuilderCreateMemberType(d, unit, TEXT("next"), file, 2, 64, 64, 0, LLVMDIFlagZero, link);
    LLVMMetadataRef value = LLVMDIBuilderCreateMemberType(d, unit, TEXT("value"), file, 3, 64, 32, 64, LLVMDIFlagZero, digits);
    LLVMMetadataRef node = LLVMDIBuilderCreateStructType(d, unit, TEXT("node"), file, 1, 128, 64, LLVMDIFlagZero, NULL, NODES(next, value), 0, NULL, TEXT(""));
    LLVMMetadataReplaceAllUsesWith(forward, node);
    LLVMDIBuilderCreateEnumerationType(d, unit, TEXT("sign"), file, 4, 32, 32, NODES(LLVMDIBuilderCreateEnumerator(d, TEXT("minus"), -1, 0)), number);

    LLVMMetadataRef empty = LLVMDIBuilderCreateExpression(d, NULL, 0);
    LLVMValueRef head = LLVMAddGlobal(module, LLVMArrayType2(i32, 4), "head");
    LLVMSetInitializer(head, LLVMConstNull(LLVMGlobalGetValueType(head)));
    LLVMGlobalSetMetadata(head, 0, LLVMDIBuilderCreateGlobalVariableExpression(d, unit, TEXT("head"), TEXT(""), file, 5, node, 0, empty, NULL, 0));

    LLVMValueRef f = LLVMAddFunction(module, "twice", LLVMFunctionType(i32, TYPES(i32), 0));
    LLVMMetadataRef signature = LLVMDIBuilderCreateSubroutineType(d, file, NODES(number, number), LLVMDIFlagZero);
    LLVMMetadataRef subprogram = LLVMDIBuilderCreateFunction(d, file, TEXT("twice"), TEXT(""), file, 7, signature, 0, 1, 7, LLVMDIFlagPrototyped, 0);
    LLVMSetSubprogram(f, subprogram);
    LLVMBasicBlockRef entry = LLVMAppendBasicBlockInContext(context, f, "entry");
    LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(b, entry);
    LLVMValueRef slot = LLVMBuildAlloca(b, i32, "x");
    LLVMMetadataRef parameter = LLVMDIBuilderCreateParameterVariable(d, subprogram, TEXT("x"), 1, file, 7, number, 1, LLVMDIFlagZero);
    LLVMDIBuilderInsertDeclareRecordAtEnd(d, slot, parameter, empty, LLVMDIBuilderCreateDebugLocation(context, 7, 15, subprogram, NULL), entry);
    LLVMMetadataRef block = LLVMDIBuilderCreateLexicalBlock(d, subprogram, file, 8, 3), place = LLVMDIBuilderCreateDebugLocation(context, 9, 5, block, NULL);
    LLVMSetCurrentDebugLocation2(b, place);
    LLVMBuildStore(b, LLVMGetParam(f, 0), slot);
    LLVMValueRef sum = LLVMBuildAdd(b, LLVMGetParam(f, 0), LLVMGetParam(f, 0), "sum"), last = LLVMBuildRet(b, sum);
    LLVMDIBuilderInsertDbgValueRecordBefore(d, sum, LLVMDIBuilderCreateAutoVariable(d, block, TEXT("sum"), file, 9, number, 0, LLVMDIFlagZero, 0), empty, place, last);
    LLVMDIBuilderFinalize(d);
    SHOW(LLVMGetDebugLocLine(sum) * 100 + LLVMDILocationGetColumn(LLVMInstructionGetDebugLoc(sum)));
    SHOW(LLVMDITypeGetSizeInBits(node));
    show_valid(module);

    LLVMTargetMachineRef machine = host_machine(LLVMCodeGenLevelNone);
    LLVMMemoryBufferRef object;
    CHECK(!LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, NULL, &object));
    SHOW(memmem(LLVMGetBufferStart(object), LLVMGetBufferSize(object), TEXT("minus")) != NULL);
    SHOW(LLVMStripModuleDebugInfo(module));
    show(f);

    LLVMDisposeMemoryBuffer(object), LLVMDisposeTargetMachine(machine), LLVMDisposeBuilder(b), LLVMDisposeDIBuilder(d);
    LLVMDisposeModule(module);
    LLVMContextDispose(context);
}
