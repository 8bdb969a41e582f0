/* Thread-local storage in each model, and symbols that cross the border of a shared library. */

__thread int general = 5;
static __thread int local[4] = {1, 2, 3, 4};
__attribute__((tls_model("initial-exec"))) __thread long long initial = 1LL << 40;
int counter = 7;

int in_program(int);

int bump(int index) {
    local[index]++;
    initial += 3;
    counter++;
    return ++general + local[index] + in_program(index);
}

static int chosen(void) { return 77; }
static void *choose(void) { return chosen; }
int resolved(void) __attribute__((ifunc("choose")));
int call_resolved(void) { return resolved() + 1; }
