// Throws, catches, rethrows and cleans up, with no library but `printf`. It is compiled twice, with `-DHALF=0` and `-DHALF=1`,
// and the two halves call each other.

extern "C" int printf(const char *, ...);

struct Guard {
    int number;
    Guard(int number) : number(number) { printf("+%d ", number); }
    ~Guard() { printf("-%d ", number); }
};

struct Base {
    int code;
    Base(int code) : code(code) {}
    Base(const Base &other) : code(other.code) { printf("copy%d ", code); }
    virtual ~Base() { printf("~%d ", code); }
    virtual const char *name() const { return "base"; }
};

struct Derived : Base {
    using Base::Base;
    const char *name() const override { return "derived"; }
};

void raise(int kind);
double descend(int depth, int kind, double scale);
double relay(int depth, int kind, double scale);
int swallow(int kind) noexcept;

inline thread_local int calls;

#if HALF == 0

void raise(int kind) {
    Guard guard(100 + kind);
    calls++;
    switch (kind) {
    case 1: throw 7;
    case 2: throw Base(20);
    case 3: throw Derived(30);
    case 4: throw 2.5;
    }
}

// The values that are live across the calls take registers that the unwinder has to restore.
double relay(int depth, int kind, double scale) {
    Guard guard(200 + depth);
    alignas(64) volatile char aligned[5000];
    aligned[depth] = char(kind);
    double before = scale * 3, other = scale + depth;
    try {
        return descend(depth - 1, kind, before) + before * other;
    } catch (int &number) {
        printf("int%d(%d %d) ", number, int(before), aligned[depth]);
        number += depth;
        throw;
    } catch (const Derived &error) {
        Guard inner(300 + depth);
        printf("%s(%d) ", error.name(), int(other) + swallow(1));
        throw Base(error.code + 1);
    }
}

#else

double descend(int depth, int kind, double scale) {
    Guard guard(depth);
    volatile char *dynamic = (char *)__builtin_alloca(16 + 3000 * depth);
    dynamic[0] = char(depth);
    if (depth <= 0) {
        raise(kind);
        return scale;
    }
    return relay(depth - 1, kind, scale + 1) + dynamic[0];
}

int swallow(int kind) noexcept {
    try {
        raise(kind);
    } catch (...) {
        return calls;
    }
    return 0;
}

struct Careful {
    ~Careful() { printf("careful%d ", swallow(2)); }
};

int main() {
    double total = 0.5;
    for (int kind = 0; kind < 5; kind++) {
        try {
            Careful careful;
            try {
                total += descend(4, kind, total);
            } catch (Base error) {
                printf("%s%d ", error.name(), error.code);
                if (kind == 3) throw;
            }
        } catch (int number) {
            total += number;
        } catch (...) {
            printf("other ");
            continue;
        }
        printf("= %d\n", int(total));
    }
    printf("%d calls\n", calls);
}

#endif
