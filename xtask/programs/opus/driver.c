#include <stdio.h>
#include <stdlib.h>

#include "../sample.h"
#include "opus.h"

enum { RATE = 48000, CHANNELS = 2, FRAME = 960, FRAMES = 75 };
static opus_int16 sound[FRAMES][FRAME * CHANNELS];

/* A saw that glides upwards in the left channel, and its echo with some noise in the right one. */
static void fill_sound(uint32_t seed) {
  opus_int16 *out = sound[0];
  uint32_t phase = 0;
  for (int at = 0; at < FRAMES * FRAME; at++) {
    phase += 9000000 + at % 20000 * 700;
    seed = seed * 1664525 + 1013904223;
    out[2 * at] = (opus_int16)((int32_t)phase >> 18);
    out[2 * at + 1] = (opus_int16)((at < 300 ? 0 : out[2 * (at - 300)] / 2) + ((int32_t)seed >> 22));
  }
}

static int code_and_decode(int application, int bit_rate) {
  OpusEncoder *encoder = opus_encoder_create(RATE, CHANNELS, application, NULL);
  OpusDecoder *decoder = opus_decoder_create(RATE, CHANNELS, NULL);
  if (!encoder || !decoder || opus_encoder_ctl(encoder, OPUS_SET_BITRATE(bit_rate)) != OPUS_OK) return 1;
  uint64_t hash = 0;
  for (int frame = 0; frame < FRAMES; frame++) {
    unsigned char packet[1500];
    opus_int16 heard[FRAME * CHANNELS];
    int size = opus_encode(encoder, sound[frame], FRAME, packet, sizeof packet);
    if (size < 0 || opus_decode(decoder, packet, size, heard, FRAME, 0) != FRAME) return 1;
    hash = hash * 31 + digest(packet, size) + digest((unsigned char *)heard, sizeof heard);
  }
  printf("%d %lx\n", bit_rate, hash);
  opus_encoder_destroy(encoder);
  opus_decoder_destroy(decoder);
  return 0;
}

int main(int argc, char **argv) {
  for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; round--) {
    fill_sound(round);
    if (code_and_decode(OPUS_APPLICATION_VOIP, 20000) || code_and_decode(OPUS_APPLICATION_AUDIO, 128000)) return 1;
  }
  return 0;
}
