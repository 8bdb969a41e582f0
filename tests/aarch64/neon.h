// What the generated cases of `neon.rs` share.

#include <arm_neon.h>

int printf(const char *, ...);
char *strstr(const char *, const char *);

enum { PLACE = 64, INPUTS = 6, TRIALS = 24 };

#define INPUT(type, index) (*(type *)(inputs + PLACE * index))
#define STORING(name, call) static void name(char *inputs, void *memory) { call; }
#define COMPUTING(name, call) \
    static void name(char *inputs, void *memory) { \
        __auto_type result = call; \
        __builtin_memcpy(memory, &result, sizeof result); \
    }

// Prints a hash of what a case leaves in memory. No float is a NaN, since either of two may come out.
__attribute__((noinline)) static void report(const char *name, void run(char *, void *)) {
    int has_floats = strstr(name, "f16") || strstr(name, "f32") || strstr(name, "f64");
    uint64_t state = 1, hash = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        _Alignas(16) uint8_t bytes[PLACE * (INPUTS + 1)];
        for (int at = 0; at < sizeof bytes; at++) {
            state = state * 6364136223846793005u + 1442695040888963407u;
            // Small numbers make counts and indices that are in range.
            bytes[at] = (int64_t)state >> (trial % 3 ? 56 : 60);
            if (has_floats && at % 2) bytes[at] = (bytes[at] & 0x83) | (trial % 2 ? 0x40 : 0x3c);
        }
        run((char *)bytes + PLACE, bytes);
        for (int at = 0; at < PLACE; at++) hash = hash * 1000003 + bytes[at];
    }
    printf("%s %016lx\n", name, hash);
}
