// Uses every function of the C API. `.ci/run` links it with the shared library, and with the static one.

#include <assert.h>
#include <coldcast.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static coldcast_module module(const char *name, const char *ir) { return (coldcast_module){name, ir, strlen(ir)}; }

static void succeeds(char *message) {
    if (message) {
        fprintf(stderr, "%s\n", message);
        exit(1);
    }
}

static void fails(char *message, const char *words) {
    if (!message || !strstr(message, words)) {
        fprintf(stderr, "expected `%s`, but got: %s\n", words, message ? message : "success");
        exit(1);
    }
    coldcast_free(message);
}

static void ahead_of_time(void) {
    coldcast_module good = module("good.ll", "define i8 @f(i8 %x) {\n  %y = xor i8 %x, %x\n  ret i8 %y\n}");
    coldcast_module bad = module("bad.ll", "define i8 @f() {\n  ret i8 %x\n}");
    succeeds(coldcast_check(&good, NULL));
    succeeds(coldcast_check(&(coldcast_module){NULL, NULL, 0}, "warnings=1"));
    fails(coldcast_check(&bad, NULL), "bad.ll:2:10");
    fails(coldcast_check(&good, "level=0 colour=red"), "`colour=red` is not an option");
    fails(coldcast_check(&good, "target=sparc-sun-solaris"), "sparc");

    char *text;
    succeeds(coldcast_optimize(&good, NULL, &text));
    assert(strstr(text, "ret i8 0"));
    coldcast_free(text);
    succeeds(coldcast_optimize(&good, "level=0", &text));
    assert(strstr(text, "xor"));
    coldcast_free(text);

    void *object;
    size_t length;
    succeeds(coldcast_compile(&good, "threads=1 relocation-model=pie function-sections=1", &object, &length));
    assert(length > 64 && memcmp(object, "\177ELF", 4) == 0);
    coldcast_free(object);
    fails(coldcast_compile(&bad, NULL, &object, &length), "%x");
    assert(!object && !length);
}

static void in_memory(void) {
    static double scale = 10;
    coldcast_module modules[] = {
        module("caller.ll", "declare double @root(double)\n"
                            "@scale = external global double\n"
                            "define double @scaled_root(double %x) {\n"
                            "  %root = call double @root(double %x)\n"
                            "  %scale = load double, ptr @scale\n"
                            "  %scaled = fmul double %root, %scale\n"
                            "  ret double %scaled\n"
                            "}"),
        module("callee.ll", "declare double @exp2(double)\n"
                            "define double @root(double %x) {\n"
                            "  %y = call double @exp2(double %x)\n"
                            "  %root = call double @llvm.sqrt.f64(double %y)\n"
                            "  ret double %root\n"
                            "}"),
    };
    coldcast_jit *jit = coldcast_jit_new();
    coldcast_loaded *loaded;
    fails(coldcast_jit_load_library(jit, "no-such-library"), "no-such-library");
    succeeds(coldcast_jit_load_library(jit, "m"));
    fails(coldcast_jit_add(jit, modules, 2, NULL, &loaded), "undefined symbol `scale`");
    assert(!loaded);
    coldcast_jit_define(jit, "scale", &scale);
    succeeds(coldcast_jit_add(jit, modules, 2, "level=0", &loaded));
    coldcast_jit_free(jit);

    double (*scaled_root)(double) = (double (*)(double))coldcast_loaded_symbol(loaded, "scaled_root");
    assert(scaled_root(4) == 40);
    assert(!coldcast_loaded_symbol(loaded, "exp2"));
    coldcast_loaded_free(loaded);
}

int main(void) {
    assert(strchr(coldcast_version(), '.'));
    ahead_of_time();
    in_memory();
    coldcast_free(NULL);
    coldcast_jit_free(NULL);
    coldcast_loaded_free(NULL);
    return 0;
}
