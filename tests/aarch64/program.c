// One line for each thing that AArch64 does in a way of its own.

#include <arm_acle.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))

extern __thread int dynamic;
extern __thread long initial;
extern int shared[4];
__attribute__((weak)) int missing(void);
double bump(double, double);
int resolved(void);
long double total(const char *kinds, ...);
void exceptions(void);

static __thread struct { char padding[70000]; int far; } local = {.far = 5};
static volatile int one = 1;

static void *storage(void *unused) {
    local.far += dynamic++;
    printf("storage %g %d %ld %d %d %d\n", bump(1.5, 4), local.far, initial, shared[one], resolved(), !missing);
    return unused;
}

struct Triple { float x, y, z; };
struct Large { long words[5]; };

APART struct Triple turned(struct Triple a, struct Triple b, struct Triple c) { return (struct Triple){a.y, b.z, c.x}; }
APART struct Large grown(struct Large large, int by) { return large.words[4] += by, large; }

static void calls(void) {
    struct Triple t = {1, 2, 3};
    struct Large large = grown((struct Large){{1, 2, 3, 4, 5}}, 2);
    __int128 wide = (__int128)9 << 64;
    printf("calls %Lg\n", total("iwtdqltiwtdqliii", 1, wide, t, 2.5, 3.5L, large, turned(t, t, t), 4, wide, t, 5.5, 6.5L,
                                large, 7, 8, 9));
}

APART static int sum_of(const volatile char *bytes, int count) { return bytes[0] + bytes[count - 1]; }

// Offsets that no instruction holds, in a frame that is realigned and grows.
APART static void frames(int count) {
    _Alignas(256) char aligned[300];
    char huge[200000], varying[count];
    volatile long past = 3;
    memset(aligned, 1, sizeof aligned), memset(huge, 2, sizeof huge), memset(varying, 4, count);
    int sum = sum_of(aligned, 300) + sum_of(huge, sizeof huge) + sum_of(varying, count);
    printf("frames %ld %ld\n", sum + past, (long)aligned % 256);
}

// Past the reach of `tbz`, and then of `b.cond` and `cbz`.
APART static int branches(unsigned bits) {
    int visited = 0;
    do {
        if (bits & 4) {
            __asm__ volatile("b 1f\n.space 36000\n1:");
            visited += 1;
        }
        if (bits > 1) {
            __asm__ volatile("b 1f\n.space 1080000\n1:");
            visited += 10;
        }
    } while (bits >>= 1);
    static void *const labels[] = {&&even, &&odd};
    goto *labels[visited & 1];
even:
    return visited;
odd:
    return -visited;
}

static _Atomic char small;
static _Atomic long counter;
static _Atomic unsigned __int128 pair;
static short most;

static void *contend(void *unused) {
    for (int round = 0; round < 3000; round++) {
        atomic_fetch_xor_explicit(&small, round, memory_order_relaxed);
        __atomic_fetch_max(&most, round - 100, __ATOMIC_ACQ_REL);
        for (long old = counter; !atomic_compare_exchange_weak(&counter, &old, old + 3);) {}
        pair += ((unsigned __int128)1 << 63) + 1;
    }
    return unused;
}

static void atomics(void) {
    pthread_t threads[3];
    for (int at = 0; at < 3; at++) pthread_create(&threads[at], 0, contend, 0);
    for (int at = 0; at < 3; at++) pthread_join(threads[at], 0);
    printf("atomics %d %d %ld %ld %ld\n", small, most, counter, (long)(pair >> 64), (long)pair);
}

__asm__(".text\n.globl doubled\n.type doubled, %function\ndoubled:\n\tlsl w0, w0, #1\n\tret\n");
int doubled(int);

APART static int is_zero(long number) {
    __asm__ goto("cbz %0, %l1" : : "r"(number) : : zero);
    return 0;
zero:
    return 1;
}

__attribute__((target("crc"))) static void assembly(void) {
    typedef int Lanes __attribute__((vector_size(16)));
    Lanes lanes = {one, 2, 3, 4};
    long sum = 40, stack;
    int loaded, is_below;
    float root;
    register long fixed __asm__("x9") = 2;
    __asm__("add %0, %0, %1\n\tadd %w0, %w0, %2\n\teor %0, %0, %3" : "+r"(sum) : "r"(fixed), "I"(100), "L"(0xff00));
    __asm__("ldar %w0, %1" : "=r"(loaded) : "Q"(shared[2]) : "x19", "v8");
    __asm__("mul %0.4s, %0.4s, %0.s[2]" : "+w"(lanes));
    __asm__("fsqrt %s0, %s1" : "=w"(root) : "w"(6.25f));
    __asm__("cmp %w1, %w2" : "=@cclo"(is_below) : "rZ"(0), "r"(one));
    __asm__ volatile("mov %0, sp" : "=r"(stack));
    printf("assembly %ld %d %d %g %d %ld %d %d %x\n", sum, loaded, lanes[3], root, is_below, stack % 16, doubled(one),
           is_zero(one - 1), __crc32cw(one, __rbit(one)));
}

int main(void) {
    pthread_t thread;
    storage(0);
    pthread_create(&thread, 0, storage, 0);
    pthread_join(thread, 0);
    calls();
    frames(5000 * one);
    printf("branches %d %d\n", branches(13 * one), branches(one));
    _Float16 half = 1.5f * one;
    __bf16 brain = 3.0f * one;
    printf("floats %g %g %La\n", (double)(half * half), (double)(brain + brain), 1.0L / (3 * one));
    atomics();
    assembly();
    exceptions();
}
