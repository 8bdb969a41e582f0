/* Prints a line for each kernel: its name, a digest of all that it has computed, and its best time in nanoseconds. */
#include <stdio.h>
#include <time.h>

#include "../programs/sample.h"
#include "kernels.h"

enum { SIDE = 45, COUNT = SIDE * SIDE, ORDER = 40, CALLS = 50, BATCHES = 40 };

/* With its arrays a whole number of pages apart, a load would seem to the processor to depend on a store. */
static struct {
  double doubles[2][COUNT];
  float floats[3][COUNT];
  struct particle particles[COUNT / 4];
  uint32_t words[2][COUNT];
  int16_t samples[2][2 * COUNT];
  uint8_t bytes[2][COUNT];
  uint64_t result;
} data;

static void fill_data(void) {
  uint32_t seed = 1;
  for (int i = 0; i < COUNT; i++) {
    seed = seed * 1664525 + 1013904223;
    int small = (int32_t)seed >> 22;
    data.doubles[1][i] = data.floats[1][i] = data.floats[2][COUNT - 1 - i] = small / 64.0f;
    data.particles[i % (COUNT / 4)] = (struct particle){0, 0, small, i};
    data.words[0][i] = data.words[1][i] = seed;
    data.samples[1][i] = data.samples[1][2 * COUNT - 1 - i] = (int16_t)small;
    data.bytes[0][i] = (uint8_t)(seed >> 16);
    data.bytes[1][i] = (uint8_t)(seed >> 24);
  }
}

static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

#define MEASURE(name, call)                                                       \
  do {                                                                            \
    fill_data();                                                                  \
    uint64_t best = UINT64_MAX;                                                   \
    for (int batch = 0; batch < BATCHES; batch++) {                               \
      uint64_t start = now();                                                     \
      for (int i = 0; i < CALLS; i++) call;                                       \
      uint64_t time = now() - start;                                              \
      if (time < best) best = time;                                               \
    }                                                                             \
    printf("%s %lx %lu\n", name, digest((uint8_t *)&data, sizeof data), best);    \
  } while (0)
#define PROCEDURE(kernel, ...) MEASURE(#kernel, kernel(__VA_ARGS__))
#define FUNCTION(kernel, ...) MEASURE(#kernel, data.result += kernel(__VA_ARGS__))

int main(void) {
  PROCEDURE(add_scaled, data.floats[0], data.floats[1], 0.5f, COUNT);
  PROCEDURE(polynomial, data.doubles[0], data.doubles[1], COUNT);
  PROCEDURE(rectify, data.floats[0], data.floats[1], COUNT);
  PROCEDURE(relax, data.doubles[0], data.doubles[1], SIDE);
  PROCEDURE(multiply_matrices, data.floats[0], data.floats[1], data.floats[2], SIDE);
  PROCEDURE(move_particles, data.particles, 0.25, COUNT / 4);
  PROCEDURE(filter, data.samples[0], data.samples[1], data.samples[1] + COUNT, ORDER, COUNT);
  PROCEDURE(to_mono, data.samples[0], data.samples[1], COUNT);
  PROCEDURE(brighten, data.bytes[0], data.bytes[1], 30, COUNT);
  PROCEDURE(swap_channels, data.words[0], COUNT);
  FUNCTION(squared_error, data.bytes[0], data.bytes[1], COUNT);
  FUNCTION(count_characters, data.bytes[1], COUNT);
  FUNCTION(spread, (int32_t *)data.words[1], COUNT);
  PROCEDURE(differences, data.words[0], data.words[1], COUNT);
  PROCEDURE(look_up, data.words[0], data.bytes[1], data.words[1], COUNT);
  FUNCTION(index_of_peak, data.floats[1], COUNT);
  return 0;
}
