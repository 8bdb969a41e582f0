// coldcast: a fast optimising compiler for LLVM IR, with no LLVM inside.
//
// A function that can fail returns null if it succeeds, and otherwise a message with the place of each fault. Free
// that with `coldcast_free`. After a failure, the results that the function has pointers for are null or zero.
//
// `options` is null, or settings with spaces between them, such as "level=0 cpu=native":
//
// level=0|2|s|z                     2 is the default, and optimises; s and z do so for size
// threads=N                         the most threads to use; the default, 0, is one for each core
// target=TRIPLE                     whatever the module says
// cpu=NAME                          for functions with no `target-cpu`; in a JIT, the default is `native`
// features=+avx2,+fma               for functions with no `target-features`
// relocation-model=pic|pie|static   what an object may be linked into
// function-sections=0|1             a section for each function
// data-sections=0|1                 a section for each variable
// strip-debug=0|1                   no DWARF, even for a module that has debug info
// perf-map=0|1                      whether a JIT writes /tmp/perf-PID.map
// warnings=0|1                      whether warnings go to standard error
//
// No other pointer may be null unless its function says so. No function keeps a pointer to IR or to a string. Any
// number of threads may call these functions at once, even on one JIT.
//
// This file is generated from crates/capi/src/lib.rs.

#ifndef COLDCAST_H
#define COLDCAST_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// IR, as text or bitcode. It need not end in a zero byte. Messages call it `name`, which may be null.
typedef struct coldcast_module {
    const char *name;
    const void *bytes;
    size_t length;
} coldcast_module;

// Compiles modules into this process, where they can call each other and the host.
typedef struct coldcast_jit coldcast_jit;

// Modules that have been added to a JIT.
typedef struct coldcast_loaded coldcast_loaded;

// The version, such as "0.1.0". It is not to be freed.
const char *coldcast_version(void);

// Frees a message, a text or an object. Null is allowed.
void coldcast_free(void *memory);

// Parses and verifies a module, and finds everything in it that could not be compiled.
char *coldcast_check(const coldcast_module *module, const char *options);

// Optimises a module, and prints it as LLVM 22's text, which ends in a zero byte. At level 0 no pass runs.
char *coldcast_optimize(const coldcast_module *module, const char *options, char **text);

// Compiles a module to the bytes of an object file.
char *coldcast_compile(const coldcast_module *module, const char *options, void **object, size_t *length);

// A JIT with no modules.
coldcast_jit *coldcast_jit_new(void);

// Frees a JIT. What was added to it stays until it is freed too. Null is allowed.
void coldcast_jit_free(coldcast_jit *jit);

// Gives the modules that are added from now on a function or a variable of the caller's. The address may be null.
void coldcast_jit_define(const coldcast_jit *jit, const char *name, const void *address);

// Gives the modules that are added from now on the symbols of a shared library: a path, or a name such as "stdc++".
char *coldcast_jit_load_library(const coldcast_jit *jit, const char *name);

// Compiles and links `count` modules, which may refer to each other and to earlier ones, and runs their constructors.
char *coldcast_jit_add(const coldcast_jit *jit, const coldcast_module *modules, size_t count, const char *options, coldcast_loaded **loaded);

// The address of a function or a variable that these modules define, or null. It is valid until they are freed.
void *coldcast_loaded_symbol(const coldcast_loaded *loaded, const char *name);

// Takes the modules' names out of their JIT. Once no other module needs them, their destructors run and their memory
// is freed. Null is allowed.
void coldcast_loaded_free(coldcast_loaded *loaded);

#ifdef __cplusplus
}
#endif

#endif
