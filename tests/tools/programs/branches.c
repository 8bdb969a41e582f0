#include <stdio.h>
#include <stdlib.h>

static inline int is_odd(int x) { return x & 1; }

int never(int x) { return x * 7; }

// Too large to be inlined, unless a profile finds its call hot.
int step(int x, int y) {
#define MIX(n) x = (x ^ y >> n) * 0x9e37 + n, y += x >> 3;
    MIX(1) MIX(2) MIX(3) MIX(4) MIX(5) MIX(6) MIX(7) MIX(8) MIX(9) MIX(10) MIX(11) MIX(12) MIX(13) MIX(14)
    return x ^ y;
}

int main(int count, char **words) {
    int sum = 0;
    for (int i = 0; i < 10000; i++) {
        if (count > 5)
            puts("seldom"), sum += never(i);
        if (is_odd(i) && (i % 3 == 0 || i > 9000))
            continue;
        switch (i % 4) {
        case 0: sum++;
        case 1: sum = step(sum, i); break;
        default: sum--;
        }
    }
    printf("%d\n", sum);
    exit(0);
}
