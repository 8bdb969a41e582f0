// Whatever a linker has to be told about. `-DHALF=0` and `-DHALF=1` are two objects of one program.

int printf(const char *, ...);
extern int absent(void) __attribute__((weak));
extern _Thread_local int counter;
extern int order;
int shared;

#if HALF == 0

int order;
_Thread_local int counter = 5;
static _Thread_local _Alignas(16) char zeros[100];
__attribute__((weak)) int replaced(void) { return 1; }
__attribute__((weak)) int kept(void) { return 2; }
__attribute__((visibility("hidden"))) const char *const names[] = {"zero", "one", "two", "three"};
static char large[1 << 20];
int other(int);

__attribute__((constructor)) static void second(void) { order = 10 * order + 2; }
__attribute__((constructor(200))) static void first(void) { order = 10 * order + 1; }

static int choose(int number) {
    switch (number) {
    case 0: return printf("a");
    case 1: return other(3);
    case 2: return kept() + 40;
    case 3: return large[counter] + 9;
    case 4: return counter++;
    case 5: return zeros[99]++;
    default: return -1;
    }
}

int main(void) {
    for (volatile int number = 0; number < 7; number++) printf("%d ", choose(number));
    printf("%d %d %d %d %d %d %.1f\n", replaced(), !absent, order, counter, zeros[99], shared, 0.25 * counter);
}

#else

extern const char *const names[];
int replaced(void) { return 3; }

int other(int index) {
    // On macOS, this asks for a stack protector.
    volatile int numbers[4] = {10};
    shared = counter += numbers[0];
    return printf("%s", names[index]);
}

#endif
