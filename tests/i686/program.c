/* What i686 does in its own way. Each part prints one line. */

#include <cpuid.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <x86intrin.h>

#define APART __attribute__((noinline))

static volatile int one = 1;

extern __thread int general;
extern __thread long long initial;
extern int counter;
int bump(int), call_resolved(void);
__attribute__((weak)) int missing(void);
static __thread int own = 9;

int in_program(int amount) { return own += amount; }

static void symbols(void) {
    int first = bump(1), second = bump(2);
    printf("%d %d %d %lld %d %d %d %d\n", first, second, general, initial, own, counter, call_resolved(), !missing);
}

struct large { int numbers[9]; char letter; };
struct small { short number; char letter; };

APART struct large merge(struct large large, struct small small) {
    large.numbers[3] += small.number;
    large.letter = small.letter;
    return large;
}

APART struct large forward(struct large large, struct small small) { return merge(large, small); }
APART __attribute__((stdcall)) long long popping(int a, long long b, double c) { return a + b + c; }
APART __attribute__((fastcall)) int fast(char a, int b, int c) { return a * b - c; }
APART __attribute__((regparm(3))) int in_registers(int a, long long b, int c) { return a + (b >> 30) + c; }
__typeof__(in_registers) *volatile pointer = in_registers;
APART int leaves_no_register(int a, int b, int c) { return pointer(a, b, c); }

APART double variadic(int unused, ...) {
    va_list list, copy;
    va_start(list, unused);
    va_copy(copy, list);
    double sum = va_arg(list, int);
    sum += va_arg(list, long long);
    sum += va_arg(list, double);
    sum += va_arg(list, long double);
    return sum + va_arg(copy, int);
}

static void calls(void) {
    struct large large = forward((struct large){{1, 2, 3, 4}}, (struct small){5, 'x'});
    printf("%d %c %lld %d %d %d %f\n", large.numbers[3], large.letter, popping(one, 1LL << 33, 2.5), fast(3, 4, one),
           in_registers(one, 1LL << 35, 2), leaves_no_register(1, 2, 3), variadic(0, 1, 1LL << 34, .5, .25L));
}

static _Atomic long long total;
static _Atomic char byte;
static const _Atomic long long read_only = 0x123456789abLL;

static void *contend(void *unused) {
    for (int round = 0; round < 100000; round++) {
        total += 0x100000001LL;
        atomic_fetch_or(&total, 0);
        byte += 3;
        atomic_fetch_xor(&byte, 0);
    }
    return unused;
}

static void atomics(void) {
    pthread_t other;
    pthread_create(&other, NULL, contend, NULL);
    contend(NULL);
    pthread_join(other, NULL);
    long long sum = total;
    total = -5;
    printf("%llx %d %lld %llx\n", sum, byte, (long long)total, (long long)*(const volatile _Atomic long long *)&read_only);
}

static jmp_buf place;

APART void leave(int pages) {
    char room[pages * 5000];
    memset(room, pages, sizeof room);
    longjmp(place, room[4000]);
}

APART int large_frame(int index) {
    volatile char room[40000];
    _Alignas(64) volatile int aligned = index;
    room[index] = 3;
    return room[index] + ((uintptr_t)&aligned & 63);
}

APART int computed_goto(int index) {
    static void *labels[] = {&&first, &&second};
    goto *labels[index];
first:
    return 1;
second:
    return 2;
}

APART int wide_switch(long long value) {
    switch (value) {
    case 1: return one;
    case 2: return counter;
    case 3: return general;
    case 4: return own;
    case 5: return 17;
    case 40: case 45: case 60: return 3;
    case 1LL << 40: return 8;
    }
    return 0;
}

static void control(void) {
    int given = setjmp(place);
    if (!given) leave(one + 2);
    printf("%d %d %d %d %d %d\n", given, large_frame(one), computed_goto(one), wide_switch(one + 1),
           wide_switch(44 + one), wide_switch(1LL << (39 + one)));
}

static void assembly(void) {
    unsigned a, b, c, d;
    unsigned long long product;
    unsigned char is_nine;
    __cpuid(0, a, b, c, d);
    __asm__("mull %2" : "=A"(product) : "a"(0xfffffff0u), "rm"(counter) : "cc");
    __asm__("cmpl $9, %1; sete %0" : "=q"(is_nine) : "m"(counter));
    __asm__("pushl %1; popl %0; incl %0; pushfl; popfl" : "=r"(a) : "r"(one));
    printf("%x %llx %d %d %d\n", b, product, is_nine, a, __rdtsc() > 1000 && __builtin_readcyclecounter() > 1000);
}

static void numbers(void) {
    volatile __float128 quad = 1.5;
    volatile _Float16 half = 2.5;
    volatile unsigned long long large = -3;
    __m128i vector = _mm_slli_epi64(_mm_set_epi64x(large, one), one);
    printf("%f %f %Lf %f %llu %f %Lf %llx %llx\n", (double)(quad * quad + large), (double)(half * half), (long double)large,
           (float)large, (unsigned long long)(1e19 + one), sinf(one), sqrtl(one + 1), vector[0], vector[1]);
}

void exceptions(void);

int main(void) {
    symbols();
    calls();
    atomics();
    control();
    assembly();
    numbers();
    exceptions();
}
