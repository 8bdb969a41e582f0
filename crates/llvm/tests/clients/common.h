// What the clients share. Each prints what it sees, and must print the same with LLVM as with coldcast.
#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/Core.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/ExecutionEngine.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Object.h>
#include <llvm-c/Support.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))
#define SHOW(number) printf("%s = %lld\n", #number, (long long)(number))
// A string with its length, and a list with its count.
#define TEXT(literal) literal, sizeof literal - 1
#define LIST(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)
#define VALUES(...) LIST(LLVMValueRef, __VA_ARGS__)
#define TYPES(...) LIST(LLVMTypeRef, __VA_ARGS__)
#define NODES(...) LIST(LLVMMetadataRef, __VA_ARGS__)

static inline void say(char *message) {
    puts(message);
    LLVMDisposeMessage(message);
}

static inline void show(LLVMValueRef value) { say(LLVMPrintValueToString(value)); }

static inline void show_valid(LLVMModuleRef module) {
    CHECK(!LLVMVerifyModule(module, LLVMPrintMessageAction, NULL));
    say(LLVMPrintModuleToString(module));
}

static inline void succeed(LLVMErrorRef error) {
    if (error) printf("%s\n", LLVMGetErrorMessage(error)), exit(1);
}

static inline LLVMModuleRef parse(LLVMContextRef context, const char *text) {
    LLVMModuleRef module;
    char *message;
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), "text");
    if (LLVMParseIRInContext2(context, buffer, &module, &message)) puts(message), exit(1);
    LLVMDisposeMemoryBuffer(buffer);
    return module;
}

static inline LLVMTargetMachineRef host_machine(LLVMCodeGenOptLevel level) {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    char *triple = LLVMGetDefaultTargetTriple();
    LLVMTargetRef target;
    CHECK(!LLVMGetTargetFromTriple(triple, &target, NULL));
    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(target, triple, "", "", level, LLVMRelocPIC, LLVMCodeModelDefault);
    LLVMDisposeMessage(triple);
    return machine;
}
