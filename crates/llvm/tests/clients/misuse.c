// Makes the mistake that its argument numbers. LLVM would assert, or worse.
#include "common.h"

int main(int count, char **arguments) {
    LLVMContextRef context = LLVMContextCreate(), other = LLVMContextCreate();
    LLVMModuleRef module = parse(context, "define i32 @f(i32 %x) {\n  %y = add i32 %x, 1\n  ret i32 %y\n}");
    LLVMValueRef f = LLVMGetFirstFunction(module), x = LLVMGetParam(f, 0), y = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(f));
    LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderBefore(b, y);
    switch (atoi(arguments[1])) {
    case 0: LLVMBuildAdd(b, x, LLVMConstNull(LLVMInt64TypeInContext(context)), ""); break;
    case 1: LLVMBuildCall2(b, LLVMGlobalGetValueType(f), f, NULL, 0, ""); break;
    case 2: LLVMGetParam(f, 1); break;
    case 3: LLVMBuildLoad2(b, LLVMTypeOf(x), LLVMGetFirstGlobal(parse(other, "@g = global i32 0")), ""); break;
    case 4: LLVMGetIntTypeWidth(LLVMDoubleTypeInContext(context)); break;
    case 5: LLVMTypeOf(NULL); break;
    case 6: LLVMContextDispose(context), LLVMTypeOf(x); break;
    case 7: {
        LLVMExecutionEngineRef engine;
        LLVMCreateInterpreterForModule(&engine, module, NULL);
        LLVMGetPointerToGlobal(engine, f);
        LLVMTypeRef signature = LLVMGlobalGetValueType(f);
        LLVMDeleteFunction(f);
        f = LLVMAddFunction(module, "f", signature);
        LLVMPositionBuilderAtEnd(b, LLVMAppendBasicBlockInContext(context, f, ""));
        LLVMBuildUnreachable(b);
        LLVMGetPointerToGlobal(engine, f);
    }
    }
}
