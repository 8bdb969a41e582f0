/* Prints a hash of what each intrinsic beyond AVX2 gives on seeded inputs. With PORTABLE, SIMDe or plain C stands in. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef PORTABLE
#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <simde/x86/clmul.h>
#include <simde/x86/gfni.h>
#else
#include <immintrin.h>
#endif

typedef union {
    __m512i z; __m256i y; __m128i x; __m512 s; __m256 sy; __m128 sx; __m512d d; __m256d dy; __m128d dx;
    uint8_t u8[64]; uint16_t u16[32]; uint32_t u32[16]; uint64_t u64[8];
    int8_t i8[64]; int16_t i16[32]; int32_t i32[16]; int64_t i64[8];
    float f32[16]; double f64[8]; _Float16 f16[32];
} Vector;

static Vector a, b, c, r;
static uint64_t k, state, hash;

static uint64_t next(void) {
    state ^= state << 13, state ^= state >> 7;
    return state ^= state << 17;
}

/* Any bits, counts around the width of a lane, or the values at the edges. */
static void integers(Vector *v) {
    static const uint64_t edges[] = {0, -1, 0x8000800080008000, 0x7fff7fff7fffffff, 0x8000000080000000, 0x7f7f7f7f80808080};
    for (int lane = 0, style = next() % 5; lane < 8; lane++)
        v->u64[lane] = style == 0 ? next() % 70 : style == 1 ? next() & 0x1f001f001f : style == 2 ? edges[next() % 6] : next();
}

static void floats(Vector *v) { for (int lane = 0; lane < 16; lane++) v->f32[lane] = (int)(next() % 99 - 49) / 4.0f + 0.125f; }
static void doubles(Vector *v) { for (int lane = 0; lane < 8; lane++) v->f64[lane] = (int)(next() % 99 - 49) / 4.0 + 0.125; }

static void draw(void (*fill)(Vector *)) { fill(&a), fill(&b), fill(&c), k = next(), memset(&r, 0, sizeof r); }
static void record(void) { for (int byte = 0; byte < 64; byte++) hash = hash * 1099511628211 + r.u8[byte]; }

#define ON(fill, ...) \
    state = 88172645463325252u, hash = 0; \
    for (int round = 0; round < 200; round++) { draw(fill); __VA_ARGS__; record(); } \
    printf("line %d: %016llx\n", __LINE__, (unsigned long long)hash);
#define CASE(...) ON(integers, __VA_ARGS__)

/* What SIMDe lacks is spelled out for each of so many lanes. */
#ifdef PORTABLE
#define OR_ELSE(intrinsic, lanes, ...) for (int i = 0, n = 0; i < lanes; i++) { __VA_ARGS__; }
#else
#define OR_ELSE(intrinsic, lanes, ...) intrinsic
#endif
#define BIT (k >> i & 1)
#define CLAMP(x, least, most) ((x) < (least) ? (least) : (x) > (most) ? (most) : (x))
#define LOW52(x) ((x) & 0xfffffffffffff)
#define PRODUCT52 ((unsigned __int128)LOW52(b.u64[i]) * LOW52(c.u64[i]))
#define TERM(x, y, at) ((int64_t)b.x[at] * c.y[at])
#define DOT2(x, y) (TERM(x, y, 2 * i) + TERM(x, y, 2 * i + 1))
#define DOT4(x, y) (TERM(x, y, 4 * i) + TERM(x, y, 4 * i + 1) + TERM(x, y, 4 * i + 2) + TERM(x, y, 4 * i + 3))
#define NEAR(lane, lanes, bits) for (int i = 0; i < lanes; i++) b.lane[i] = (b.lane[i] & (2 * bits - 1)) - bits

static void by_halves(void) {
    CASE(r.z = _mm512_packs_epi16(a.z, b.z))
    CASE(r.z = _mm512_packs_epi32(a.z, b.z))
    CASE(r.z = _mm512_packus_epi16(a.z, b.z))
    CASE(r.z = _mm512_packus_epi32(a.z, b.z))
    CASE(r.z = _mm512_avg_epu8(a.z, b.z))
    CASE(r.z = _mm512_avg_epu16(a.z, b.z))
    CASE(r.z = _mm512_mulhi_epi16(a.z, b.z))
    CASE(OR_ELSE(r.z = _mm512_mulhi_epu16(a.z, b.z), 32, r.u16[i] = (uint32_t)a.u16[i] * b.u16[i] >> 16))
    CASE(r.z = _mm512_mulhrs_epi16(a.z, b.z))
    CASE(r.z = _mm512_sad_epu8(a.z, b.z))
    CASE(r.z = _mm512_shuffle_epi8(a.z, b.z))
    CASE(r.z = _mm512_maddubs_epi16(a.z, b.z))
    CASE(OR_ELSE(r.z = _mm512_madd_epi16(b.z, c.z), 16, r.i32[i] = DOT2(i16, i16)))
    CASE(OR_ELSE(r.s = _mm512_permutevar_ps(a.s, b.z), 16, r.u32[i] = a.u32[i / 4 * 4 + b.u32[i] % 4]))
    CASE(OR_ELSE(r.d = _mm512_permutevar_pd(a.d, b.z), 8, r.u64[i] = a.u64[i / 2 * 2 + b.u64[i] / 2 % 2]))
#if defined PORTABLE || defined __VPCLMULQDQ__
    CASE(r.z = _mm512_clmulepi64_epi128(a.z, b.z, 0x10))
    CASE(for (int i = 0; i < 64; i++) a.u8[i] = 0; OR_ELSE(r.z = _mm512_aesenclast_epi128(a.z, b.z), 64, r.u8[i] = 0x63 ^ b.u8[i]))
#endif
}

static void shifts(void) {
    CASE(r.z = _mm512_slli_epi16(a.z, 3))
    CASE(OR_ELSE(r.z = _mm512_srli_epi32(a.z, k % 40), 16, r.u32[i] = k % 40 < 32 ? a.u32[i] >> k % 40 : 0))
    CASE(OR_ELSE(r.z = _mm512_srai_epi64(a.z, k % 70), 8, r.i64[i] = a.i64[i] >> (k % 70 < 64 ? k % 70 : 63)))
    CASE(OR_ELSE(r.x = _mm_srai_epi64(a.x, 200), 2, r.i64[i] = a.i64[i] >> 63))
    CASE(r.z = _mm512_sll_epi64(a.z, b.x))
    CASE(r.z = _mm512_srl_epi16(a.z, b.x))
    CASE(OR_ELSE(r.z = _mm512_sra_epi32(a.z, b.x), 16, r.i32[i] = a.i32[i] >> (b.u64[0] < 32 ? b.u64[0] : 31)))
    CASE(r.z = _mm512_sllv_epi16(a.z, b.z))
    CASE(r.z = _mm512_sllv_epi32(a.z, b.z))
    CASE(r.z = _mm512_srlv_epi64(a.z, b.z))
    CASE(r.y = _mm256_srlv_epi16(a.y, b.y))
    CASE(OR_ELSE(r.z = _mm512_srav_epi16(a.z, b.z), 32, r.i16[i] = a.i16[i] >> (b.u16[i] < 16 ? b.u16[i] : 15)))
    CASE(OR_ELSE(r.y = _mm256_srav_epi64(a.y, b.y), 4, r.i64[i] = a.i64[i] >> (b.u64[i] < 64 ? b.u64[i] : 63)))
}

static void bits(void) {
    CASE(r.z = _mm512_ternarylogic_epi32(a.z, b.z, c.z, 0x96))
    CASE(r.z = _mm512_ternarylogic_epi64(a.z, b.z, c.z, 0xca))
    CASE(r.y = _mm256_ternarylogic_epi32(a.y, b.y, c.y, 0x2d))
    CASE(r.y = _mm256_ternarylogic_epi64(a.y, b.y, c.y, 0xff))
    CASE(r.x = _mm_ternarylogic_epi64(a.x, b.x, c.x, 0x81))
    CASE(r.z = _mm512_conflict_epi32(a.z))
    CASE(r.y = _mm256_conflict_epi64(a.y))
    CASE(r.z = _mm512_multishift_epi64_epi8(a.z, b.z))
    CASE(r.x = _mm_multishift_epi64_epi8(a.x, b.x))
    CASE(r.u64[0] = _mm512_bitshuffle_epi64_mask(a.z, b.z))
    CASE(OR_ELSE(r.u16[0] = _kadd_mask16(k, a.u16[0]), 1, r.u16[0] = k + a.u16[0]))
    CASE(OR_ELSE(r.u8[0] = _ktestz_mask64_u8(b.u64[0], a.u64[0]), 1, r.u8[0] = !(b.u64[0] & a.u64[0])))
    CASE(OR_ELSE(r.u8[0] = _ktestc_mask8_u8(k, a.u8[0]), 1, r.u8[0] = !(~k & a.u8[0])))
    CASE(r.z = _mm512_gf2p8mul_epi8(a.z, b.z))
    CASE(r.x = _mm_gf2p8mul_epi8(a.x, b.x))
    CASE(r.z = _mm512_gf2p8affine_epi64_epi8(a.z, b.z, 0xa5))
    CASE(r.y = _mm256_gf2p8affineinv_epi64_epi8(a.y, b.y, 0x63))
    CASE(r.x = _mm_gf2p8affineinv_epi64_epi8(a.x, b.x, 0))
}

static void products(void) {
    CASE(r.z = _mm512_dpbusd_epi32(a.z, b.z, c.z))
    CASE(OR_ELSE(r.y = _mm256_dpbusds_epi32(a.y, b.y, c.y), 8, r.i32[i] = CLAMP(a.i32[i] + DOT4(u8, i8), INT32_MIN, INT32_MAX)))
    CASE(r.x = _mm_dpwssd_epi32(a.x, b.x, c.x))
    CASE(OR_ELSE(r.z = _mm512_dpwssds_epi32(a.z, b.z, c.z), 16, r.i32[i] = CLAMP(a.i32[i] + DOT2(i16, i16), INT32_MIN, INT32_MAX)))
    CASE(OR_ELSE(r.y = _mm256_dpbssd_epi32(a.y, b.y, c.y), 8, r.i32[i] = a.i32[i] + DOT4(i8, i8)))
    CASE(OR_ELSE(r.y = _mm256_dpbuuds_epi32(a.y, b.y, c.y), 8, r.u32[i] = CLAMP(a.u32[i] + DOT4(u8, u8), 0, UINT32_MAX)))
    CASE(OR_ELSE(r.x = _mm_dpwsuds_epi32(a.x, b.x, c.x), 4, r.i32[i] = CLAMP(a.i32[i] + DOT2(i16, u16), INT32_MIN, INT32_MAX)))
    CASE(OR_ELSE(r.y = _mm256_dpwuuds_epi32(a.y, b.y, c.y), 8, r.u32[i] = CLAMP(a.u32[i] + DOT2(u16, u16), 0, UINT32_MAX)))
    CASE(OR_ELSE(r.z = _mm512_madd52lo_epu64(a.z, b.z, c.z), 8, r.u64[i] = a.u64[i] + LOW52(PRODUCT52)))
    CASE(OR_ELSE(r.y = _mm256_madd52hi_epu64(a.y, b.y, c.y), 4, r.u64[i] = a.u64[i] + (PRODUCT52 >> 52)))
}

static void lanes(void) {
    CASE(r.z = _mm512_permutexvar_epi8(a.z, b.z))
    CASE(r.x = _mm_permutexvar_epi8(a.x, b.x))
    CASE(r.y = _mm256_permutexvar_epi16(a.y, b.y))
    CASE(r.z = _mm512_permutexvar_epi32(a.z, b.z))
    CASE(r.y = _mm256_permutexvar_epi64(a.y, b.y))
    CASE(r.d = _mm512_permutexvar_pd(a.z, b.d))
    CASE(r.z = _mm512_permutex2var_epi8(a.z, b.z, c.z))
    CASE(r.z = _mm512_permutex2var_epi16(a.z, b.z, c.z))
    CASE(r.x = _mm_permutex2var_epi32(a.x, b.x, c.x))
    CASE(r.z = _mm512_permutex2var_epi64(a.z, b.z, c.z))
    CASE(r.sy = _mm256_permutex2var_ps(a.sy, b.y, c.sy))
    CASE(r.z = _mm512_mask_compress_epi32(a.z, k, b.z))
    CASE(OR_ELSE(r.z = _mm512_maskz_compress_epi8(k, b.z), 64, if (BIT) r.u8[n++] = b.u8[i]))
    CASE(OR_ELSE(r.y = _mm256_mask_expand_epi16(a.y, k, b.y), 16, r.u16[i] = BIT ? b.u16[n++] : a.u16[i]))
    CASE(OR_ELSE(r.dx = _mm_maskz_expand_pd(k, b.dx), 2, if (BIT) r.u64[i] = b.u64[n++]))
    CASE(OR_ELSE(r.x = _mm512_mask_cvtepi64_epi8(a.x, k, b.z), 8, r.u8[i] = BIT ? b.u64[i] : a.u8[i]))
    CASE(r.y = _mm512_cvtsepi16_epi8(a.z))
    CASE(OR_ELSE(r.x = _mm_mask_cvtsepi64_epi32(a.x, k, b.x), 2, r.i32[i] = BIT ? CLAMP(b.i64[i], INT32_MIN, INT32_MAX) : a.i32[i]))
    CASE(OR_ELSE(r.x = _mm256_cvtusepi32_epi16(b.y), 8, r.u16[i] = CLAMP(b.u32[i], 0, UINT16_MAX)))
    CASE(OR_ELSE(_mm512_mask_cvtusepi32_storeu_epi8(&r, k, b.z), 16, if (BIT) r.u8[i] = CLAMP(b.u32[i], 0, 255)))
    CASE(OR_ELSE(_mm_mask_cvtepi64_storeu_epi16(&r, k, b.x), 2, if (BIT) r.u16[i] = b.u64[i]))
    CASE(NEAR(i32, 16, 8); OR_ELSE(r.z = _mm512_mask_i32gather_epi32(a.z, k, b.z, c.u32 + 8, 4), 16, r.u32[i] = BIT ? c.u32[8 + b.i32[i]] : a.u32[i]))
    CASE(NEAR(i64, 8, 8); OR_ELSE(r.x = _mm_mmask_i64gather_epi32(a.x, k, b.x, c.u32 + 8, 4), 2, r.u32[i] = BIT ? c.u32[8 + b.i64[i]] : a.u32[i]))
    CASE(NEAR(i32, 16, 4); OR_ELSE(r.dx = _mm_mmask_i32gather_pd(a.dx, k, b.x, c.u64 + 4, 8), 2, r.u64[i] = BIT ? c.u64[4 + b.i32[i]] : a.u64[i]))
    CASE(NEAR(i32, 16, 8); OR_ELSE(_mm512_mask_i32scatter_epi32(r.u32 + 8, k, b.z, a.z, 4), 16, if (BIT) r.u32[8 + b.i32[i]] = a.u32[i]))
    CASE(NEAR(i64, 8, 4); OR_ELSE(_mm256_i64scatter_epi64(r.u64 + 4, b.y, a.y, 8), 4, r.u64[4 + b.i64[i]] = a.u64[i]))
}

static void arithmetic(void) {
    enum { USUAL = 4 };
    ON(floats, OR_ELSE(r.s = _mm512_add_round_ps(a.s, b.s, USUAL), 16, r.f32[i] = a.f32[i] + b.f32[i]))
    ON(doubles, OR_ELSE(r.d = _mm512_div_round_pd(a.d, b.d, USUAL), 8, r.f64[i] = a.f64[i] / b.f64[i]))
    ON(doubles, OR_ELSE(r.d = _mm512_sqrt_round_pd(_mm512_abs_pd(a.d), USUAL), 8, r.f64[i] = sqrt(fabs(a.f64[i]))))
    ON(floats, OR_ELSE(r.s = _mm512_fmadd_round_ps(a.s, b.s, c.s, USUAL), 16, r.f32[i] = fmaf(a.f32[i], b.f32[i], c.f32[i])))
    ON(doubles, OR_ELSE(r.d = _mm512_fmaddsub_pd(a.d, b.d, c.d), 8, r.f64[i] = fma(a.f64[i], b.f64[i], i % 2 ? c.f64[i] : -c.f64[i])))
    CASE(OR_ELSE(r.s = _mm512_max_ps(a.s, b.s), 16, r.u32[i] = a.f32[i] > b.f32[i] ? a.u32[i] : b.u32[i]))
    ON(doubles, r.d = _mm512_min_pd(a.d, b.d))
    CASE(OR_ELSE(r.u16[0] = _mm512_mask_cmp_round_ps_mask(k, a.s, b.s, _CMP_NLT_UQ, 8), 16, r.u16[0] |= (BIT && !(a.f32[i] < b.f32[i])) << i))
    ON(doubles, OR_ELSE(r.u8[0] = _mm_cmp_pd_mask(a.dx, b.dx, _CMP_LE_OS), 2, r.u8[0] |= (a.f64[i] <= b.f64[i]) << i))
    ON(floats, OR_ELSE(r.s = _mm512_mask_floor_ps(a.s, k, b.s), 16, r.f32[i] = BIT ? floorf(b.f32[i]) : a.f32[i]))
    ON(doubles, OR_ELSE(r.dx = _mm_roundscale_pd(b.dx, 3), 2, r.f64[i] = trunc(b.f64[i])))
    ON(floats, OR_ELSE(r.z = _mm512_mask_cvtps_epi32(a.z, k, b.s), 16, r.i32[i] = BIT ? lrintf(b.f32[i]) : a.i32[i]))
    ON(floats, OR_ELSE(r.z = _mm512_cvttps_epi32(b.s), 16, r.i32[i] = b.f32[i]))
    ON(doubles, OR_ELSE(r.y = _mm512_cvtpd_epi32(b.d), 8, r.i32[i] = lrint(b.f64[i])))
    ON(doubles, OR_ELSE(r.y = _mm512_maskz_cvttpd_epi32(k, b.d), 8, r.i32[i] = BIT ? b.f64[i] : 0))
    ON(doubles, OR_ELSE(r.sy = _mm512_cvtpd_ps(b.d), 8, r.f32[i] = b.f64[i]))
    ON(floats, OR_ELSE(r.d = _mm512_cvt_roundps_pd(b.sy, USUAL), 8, r.f64[i] = b.f32[i]))
    ON(floats, OR_ELSE(r.y = _mm512_cvtps_ph(b.s, 0), 16, r.f16[i] = b.f32[i]))
    ON(floats, OR_ELSE(r.x = _mm_mask_cvtps_ph(a.x, k, b.sx, 0), 4, if (BIT) r.f16[i] = b.f32[i]; else r.u16[i] = a.u16[i]))
    ON(floats, OR_ELSE(r.s = _mm512_cvt_roundph_ps(b.y, USUAL), 16, r.f32[i] = b.f16[i]))
}

int main(void) { by_halves(), shifts(), bits(), products(), lanes(), arithmetic(); }
