// Stands in for `coldcast compile … LEVEL IN -o OUT`, so that random programs go through the API. The level picks the way.
#include "common.h"

int main(int count, char **arguments) {
    const char *level = arguments[count - 4];
    LLVMContextRef context = LLVMContextCreate();
    LLVMMemoryBufferRef text;
    LLVMModuleRef read;
    char *message;
    if (LLVMCreateMemoryBufferWithContentsOfFile(arguments[count - 3], &text, &message) || LLVMParseIRInContext2(context, text, &read, &message))
        return fputs(message, stderr), 1;
    LLVMModuleRef module = LLVMCloneModule(read);
    LLVMDisposeModule(read);
    LLVMTargetMachineRef machine = host_machine(strcmp(level, "-O0") ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    if (!strcmp(level, "-O2")) succeed(LLVMRunPasses(module, "default<O2>", machine, options));
    if (!strcmp(level, "-Os"))
        for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
            if (!LLVMIsDeclaration(f)) succeed(LLVMRunPassesOnFunction(f, "mem2reg,instcombine,reassociate,gvn,simplifycfg", machine, options));
    if (LLVMTargetMachineEmitToFile(machine, module, arguments[count - 1], LLVMObjectFile, &message)) return fputs(message, stderr), 1;
}
