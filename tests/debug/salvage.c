// For tests/debug.rs. No instruction computes any of the locals, once they are optimised.

struct pair { int first; short second[3]; };
struct pair pairs[4];
volatile long sink;

__attribute__((noinline)) void derive(int x, unsigned u, long n, signed char c, struct pair *p) {
  int sum = x + 7, difference = x - c, product = x * x, quotient = x / c, shifted = x >> 2;
  unsigned high = u >> 28, remainder = u % 10, mixed = (u ^ x) & 0xff0 | 1;
  long widened = x, unsigned_widened = u, halved = n >> 1;
  unsigned char narrowed = n;
  _Bool is_less = x < c, is_below = u < 5, is_long_above = (unsigned long)n > 9;
  long offset = (char *)&p[c + 5].second[1] - (char *)p;
  sink = x; // stop
  sink = u, sink = n, sink = c, sink = (long)p;
}

int main(void) {
  static void (*volatile call)(int, unsigned, long, signed char, struct pair *) = derive;
  call(-1000, 0xfedcba98, -123456789012, -3, pairs);
}
