// Exceptions of the program's own and of the library's, through frames with something to destroy.

extern "C" int printf(const char *, ...);
extern "C" void __cxa_bad_cast();

struct Noisy {
    int number;
    ~Noisy() { printf("~%d ", number); }
};

__attribute__((noinline)) Noisy risky(int how) {
    Noisy inner{how};
    if (how == 1) throw 4.5;
    if (how == 2) __cxa_bad_cast();
    return {8};
}

extern "C" void exceptions() {
    for (int how = 0; how < 3; how++) {
        try {
            Noisy outer{7};
            risky(how);
        } catch (double thrown) {
            printf("%f ", thrown);
        } catch (...) {
            printf("other\n");
        }
    }
}
