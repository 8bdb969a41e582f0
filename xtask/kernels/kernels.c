/* Everyday loops over arrays that fit in the cache. Each takes any pointers and any count, as it would in a library. */
#include "kernels.h"

#include <math.h>

void add_scaled(float *y, const float *x, float factor, int count) {
  for (int i = 0; i < count; i++) y[i] += factor * x[i];
}

void polynomial(double *y, const double *x, int count) {
  for (int i = 0; i < count; i++) y[i] = ((0.25 * x[i] - 1.5) * x[i] + 2) * x[i] - 7;
}

void rectify(float *y, const float *x, int count) {
  for (int i = 0; i < count; i++) y[i] = x[i] > 0 ? x[i] : x[i] * 0.125f;
}

void relax(double *to, const double *from, int side) {
  for (int row = 1; row < side - 1; row++)
    for (int at = row * side + 1; at < (row + 1) * side - 1; at++)
      to[at] = 0.25 * (from[at - 1] + from[at + 1] + from[at - side] + from[at + side]);
}

void multiply_matrices(float *c, const float *a, const float *b, int side) {
  for (int i = 0; i < side; i++) {
    for (int j = 0; j < side; j++) c[i * side + j] = 0;
    for (int k = 0; k < side; k++)
      for (int j = 0; j < side; j++) c[i * side + j] += a[i * side + k] * b[k * side + j];
  }
}

void move_particles(struct particle *particles, double time, int count) {
  for (struct particle *p = particles; p < particles + count; p++) {
    p->x += p->dx * time;
    p->y += p->dy * time;
  }
}

void filter(int16_t *out, const int16_t *in, const int16_t *taps, int order, int count) {
  for (int i = 0; i < count; i++) {
    int32_t sum = 0;
    for (int k = 0; k < order; k++) sum += in[i + k] * taps[k];
    out[i] = (int16_t)(sum >> 12);
  }
}

void to_mono(int16_t *mono, const int16_t *stereo, size_t count) {
  for (size_t i = 0; i < count; i++) mono[i] = (int16_t)((stereo[2 * i] + stereo[2 * i + 1]) / 2);
}

void brighten(uint8_t *out, const uint8_t *in, int amount, size_t count) {
  for (size_t i = 0; i < count; i++) {
    int level = in[i] + amount;
    out[i] = level < 0 ? 0 : level > 255 ? 255 : (uint8_t)level;
  }
}

void swap_channels(uint32_t *pixels, size_t count) {
  for (size_t i = 0; i < count; i++)
    pixels[i] = (pixels[i] & 0xff00ff00) | (pixels[i] >> 16 & 0xff) | (pixels[i] & 0xff) << 16;
}

uint32_t squared_error(const uint8_t *a, const uint8_t *b, size_t count) {
  uint32_t sum = 0;
  for (size_t i = 0; i < count; i++) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

size_t count_characters(const uint8_t *utf8, size_t size) {
  size_t count = 0;
  while (size--) count += (*utf8++ & 0xc0) != 0x80;
  return count;
}

uint32_t spread(const int32_t *values, int count) {
  int32_t least = INT32_MAX, most = INT32_MIN;
  for (int i = 0; i < count; i++) {
    if (values[i] < least) least = values[i];
    if (values[i] > most) most = values[i];
  }
  return (uint32_t)most - (uint32_t)least;
}

void differences(uint32_t *out, const uint32_t *in, size_t count) {
  uint32_t last = 0;
  for (size_t i = 0; i < count; i++) {
    out[i] = in[i] - last;
    last = in[i];
  }
}

void look_up(uint32_t *out, const uint8_t *indices, const uint32_t *palette, size_t count) {
  for (size_t i = 0; i < count; i++) out[i] = palette[indices[i]];
}

int index_of_peak(const float *x, int count) {
  int best = 0;
  for (int i = 1; i < count; i++)
    if (fabsf(x[i]) > fabsf(x[best])) best = i;
  return best;
}
