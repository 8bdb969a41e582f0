// For tests/debug.rs, which breaks on the lines that are marked.

enum colour { RED, GREEN = 5, BLUE = -1 };

typedef struct shape {
  const char *name;
  double corners[2];
  enum colour colour;
  unsigned filled : 1, sides : 7;
  union { int whole; char bytes[4]; };
  struct shape *next;
} shape;

shape square = {"square", {1.5, 2.5}, BLUE, 1, 4, {7}, 0};
_Thread_local int visits = 3;
volatile int sink;

__attribute__((noinline)) void note(int value) {
  sink = value;
}

static inline int twice(int half) {
  note(half); // inlined
  return half * 2;
}

__attribute__((noinline)) int measure(shape copy, int scale, double ratio) {
  static int calls = 40;
  int total = calls++;
  for (int side = 0; side < copy.sides; side++) {
    total += twice(side + scale); // loop
  }
  {
    int scale = total + visits++;
    note(scale); // shadow
  }
  return total * ratio;
}

int main(int count, char **arguments) {
  int row[count + 1];
  row[0] = row[count] = 9;
  return measure(square, count + 9, 0.5) != 66 + row[1] - 9; // call
}
