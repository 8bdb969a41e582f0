// What the flags for code models, hardening and instrumentation must leave working.
#include <stdio.h>
#include <string.h>

char huge[1 << 20];
int table[1 << 15] = {1, 2};
static const char *const names[] = {"zero", "one", "two"};
__thread int own = 4;
static void *escape[5];
static int entered, left;

#define HOOK __attribute__((no_instrument_function))
HOOK void __cyg_profile_func_enter(void *function, void *caller) { entered += function && caller; }
HOOK void __cyg_profile_func_exit(void *function, void *caller) { left += function && caller; }

__attribute__((noinline)) static void leave(void) { __builtin_longjmp(escape, 1); }
// GNU's linker cannot reach an indirect function in the large model, nor as clang calls it on i686.
#if !defined __code_model_large__ && !defined __i386__
__attribute__((target_clones("avx2", "default")))
#endif
int cloned(int x) { return x + 1; }
__attribute__((noinline)) double scale(double x, long long by) { return x * by + 0.25; }
__attribute__((noinline)) long long wide(int x) { return (long long)x << 33 | 5; }

__attribute__((noinline)) int choose(int x) {
    switch (x) {
    case 0: return puts("a");
    case 1: return own++;
    case 2: return table[x - 1];
    case 3: return strlen(names[x - 1]);
    case 4: return cloned(x);
    default: return ++huge[sizeof huge - x];
    }
}

int main(void) {
    volatile int sum = 0;
    for (int x = 0; x < 7; x++) sum += choose(x);
    if (!__builtin_setjmp(escape)) leave();
    printf("%d %g %lld %d %d\n", sum, scale(1.5, sum), wide(sum), entered, left);
}
