// The source of the bitcode files here. Each was made by the clang that its name gives:
//
//     clang++-N -O1 -g -fdebug-compilation-dir=. -std=c++17 -c -emit-llvm sample.cpp -o sample-N.bc

typedef float Lanes __attribute__((vector_size(16)));

struct Shape {
  virtual ~Shape();
  long double corners[3];
};

struct Wide {
  __int128 total;
  char tag : 3;
};

thread_local int calls = 7;
const char *const names[] = {"one", "two" + 1};
void report(Wide by_value, const char *format, ...);

int choose(unsigned key, int *counter, Wide wide) {
  Shape shape;
  for (int round = 0; round < calls; round++) {
    switch (key + round) {
    case 1: wide.total *= wide.total; break;
    case 4000000: __atomic_fetch_add(counter, 2, __ATOMIC_SEQ_CST); break;
    default: report(wide, names[round & 1], 1.5, &shape);
    }
  }
  int expected = 3;
  return __atomic_compare_exchange_n(counter, &expected, 4, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

Lanes mix(Lanes left, Lanes right, int *flag) {
  asm volatile("" : "+m"(*flag));
  return *flag ? __builtin_shufflevector(left, right, 0, 5, 2, 7) : -left / right;
}
