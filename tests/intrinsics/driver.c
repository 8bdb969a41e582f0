/* Runs each pair of functions on the same inputs, and prints the name of any that differ. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef void Function(const void *arguments, void *memory);
struct Pair { const char *name; Function *expected, *actual; };
extern const struct Pair pairs[];

static uint64_t next(void) {
    static uint64_t state = 88172645463325252u;
    state ^= state << 13, state ^= state >> 7;
    return state ^= state << 17;
}

/* Any bits, small counts, plain floats, or the values at the edges. */
static uint64_t word(int style) {
    static const uint64_t edges[] = {0, 0, -1, 0x7ff80000ffc00000, 0x8000000080008000, 0x3ff000003f800000};
    switch (style) {
    case 0: return next();
    case 1: return next() % 70;
    case 2: return (next() & 0x807fffff81ffffff) | 0x4000000040000000;
    default: return edges[next() % 6];
    }
}

int main(void) {
    for (const struct Pair *pair = pairs; pair->name; pair++) {
        for (int round = 0; round < 300; round++) {
            _Alignas(32) uint64_t arguments[5][4], expected[32], actual[32];
            for (int argument = 0; argument < 5; argument++)
                for (int lane = 0, style = next() % 4; lane < 4; lane++) arguments[argument][lane] = word(style);
            for (int lane = 0; lane < 32; lane++) expected[lane] = actual[lane] = next();
            pair->expected(arguments, expected);
            pair->actual(arguments, actual);
            if (memcmp(expected, actual, sizeof actual)) {
                puts(pair->name);
                break;
            }
        }
    }
}
