// What `program.c` takes from a library, which is linked in or shared.

#include <stdarg.h>

__thread int dynamic = 7;
static __thread long own[3] = {1, 2, 3};
__attribute__((tls_model("initial-exec"))) __thread long initial = 1L << 40;
int shared[4] = {10, 20, 30, 40};

// The floats are in registers across the call of a descriptor.
double bump(double a, double b) {
    double product = a * b;
    dynamic++;
    return product + ++own[dynamic % 3] + initial + b;
}

static int chosen(void) { return 42; }
static int (*choose(void))(void) { return chosen; }
int resolved(void) __attribute__((ifunc("choose")));

struct Triple { float x, y, z; };
struct Large { long words[5]; };

long double total(const char *kinds, ...) {
    va_list list, copy;
    va_start(list, kinds);
    va_copy(copy, list);
    long double sum = 0;
    for (; *kinds; kinds++) {
        switch (*kinds) {
        case 'i': sum += va_arg(copy, int); break;
        case 'd': sum += va_arg(copy, double); break;
        case 'q': sum += va_arg(copy, long double); break;
        case 'w': sum += va_arg(copy, __int128) >> 64; break;
        case 't': sum += va_arg(copy, struct Triple).z; break;
        case 'l': sum += va_arg(copy, struct Large).words[4]; break;
        }
        sum *= 2;
    }
    va_end(copy);
    va_end(list);
    return sum;
}
