// What the header of release 16900e7 declared.

typedef struct coldcast_module {
    const char *name;
    const void *bytes;
    size_t length;
} coldcast_module;
typedef struct coldcast_jit coldcast_jit;
typedef struct coldcast_loaded coldcast_loaded;
const char *coldcast_version(void);
void coldcast_free(void *memory);
char *coldcast_check(const coldcast_module *module, const char *options);
char *coldcast_optimize(const coldcast_module *module, const char *options, char **text);
char *coldcast_compile(const coldcast_module *module, const char *options, void **object, size_t *length);
coldcast_jit *coldcast_jit_new(void);
void coldcast_jit_free(coldcast_jit *jit);
void coldcast_jit_define(const coldcast_jit *jit, const char *name, const void *address);
char *coldcast_jit_load_library(const coldcast_jit *jit, const char *name);
char *coldcast_jit_add(const coldcast_jit *jit, const coldcast_module *modules, size_t count, const char *options, coldcast_loaded **loaded);
void *coldcast_loaded_symbol(const coldcast_loaded *loaded, const char *name);
void coldcast_loaded_free(coldcast_loaded *loaded);
