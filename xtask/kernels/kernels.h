#include <stddef.h>
#include <stdint.h>

struct particle {
  double x, y, dx, dy;
};

void add_scaled(float *y, const float *x, float factor, int count);
void polynomial(double *y, const double *x, int count);
void rectify(float *y, const float *x, int count);
void relax(double *to, const double *from, int side);
void multiply_matrices(float *c, const float *a, const float *b, int side);
void move_particles(struct particle *particles, double time, int count);
void filter(int16_t *out, const int16_t *in, const int16_t *taps, int order, int count);
void to_mono(int16_t *mono, const int16_t *stereo, size_t count);
void brighten(uint8_t *out, const uint8_t *in, int amount, size_t count);
void swap_channels(uint32_t *pixels, size_t count);
uint32_t squared_error(const uint8_t *a, const uint8_t *b, size_t count);
size_t count_characters(const uint8_t *utf8, size_t size);
uint32_t spread(const int32_t *values, int count);
void differences(uint32_t *out, const uint32_t *in, size_t count);
void look_up(uint32_t *out, const uint8_t *indices, const uint32_t *palette, size_t count);
int index_of_peak(const float *x, int count);
