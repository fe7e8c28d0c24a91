/* MLIR's scalar arithmetic in C that has no undefined behaviour.
 *
 * Integers are widened to 64 bits, by sign or by zeros as the op reads them, and the caller
 * narrows the result. Where MLIR leaves a result open, these give a fixed one: zero for a
 * division by zero, and the nearest integer for a float that is out of range.
 * An f16 or a bf16 is held in a float. */
#ifndef GPUSPV_HOST_MATH_H
#define GPUSPV_HOST_MATH_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* ---- Integers ---- */

static inline int64_t gpuspv_addi(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int64_t gpuspv_subi(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

static inline int64_t gpuspv_muli(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

static inline int64_t gpuspv_absi(int64_t a)
{
    return a < 0 ? gpuspv_subi(0, a) : a;
}
static inline int64_t gpuspv_minsi(int64_t a, int64_t b)
{
    return a < b ? a : b;
}
static inline int64_t gpuspv_maxsi(int64_t a, int64_t b)
{
    return a > b ? a : b;
}
static inline int64_t gpuspv_minui(uint64_t a, uint64_t b)
{
    return (int64_t)(a < b ? a : b);
}
static inline int64_t gpuspv_maxui(uint64_t a, uint64_t b)
{
    return (int64_t)(a > b ? a : b);
}
static inline int64_t gpuspv_divui(uint64_t a, uint64_t b)
{
    return b ? (int64_t)(a / b) : 0;
}
static inline int64_t gpuspv_remui(uint64_t a, uint64_t b)
{
    return b ? (int64_t)(a % b) : 0;
}
static inline int64_t gpuspv_remsi(int64_t a, int64_t b)
{
    return b == 0 || b == -1 ? 0 : a % b;
}

static inline int64_t gpuspv_divsi(int64_t a, int64_t b)
{
    if (b == -1) {
        return gpuspv_subi(0, a);
    }
    return b ? a / b : 0;
}

static inline int64_t gpuspv_floordivsi(int64_t a, int64_t b)
{
    return gpuspv_divsi(a, b) - (gpuspv_remsi(a, b) != 0 && (a < 0) != (b < 0));
}

static inline int64_t gpuspv_ceildivsi(int64_t a, int64_t b)
{
    return gpuspv_divsi(a, b) + (gpuspv_remsi(a, b) != 0 && (a < 0) == (b < 0));
}

static inline int64_t gpuspv_ceildivui(uint64_t a, uint64_t b)
{
    return gpuspv_addi(gpuspv_divui(a, b), gpuspv_remui(a, b) != 0);
}

/* The affine `mod`, which is never negative. */
static inline int64_t gpuspv_mod(int64_t a, int64_t b)
{
    const int64_t rest = gpuspv_remsi(a, b);
    return rest < 0 ? gpuspv_addi(rest, b) : rest;
}

static inline int64_t gpuspv_shli(uint64_t a, uint64_t b)
{
    return b < 64 ? (int64_t)(a << b) : 0;
}

static inline int64_t gpuspv_shrui(uint64_t a, uint64_t b)
{
    return b < 64 ? (int64_t)(a >> b) : 0;
}

static inline int64_t gpuspv_shrsi(int64_t a, uint64_t b)
{
    return a < 0 ? ~gpuspv_shrui((uint64_t)~a, b) : gpuspv_shrui((uint64_t)a, b);
}

static inline uint64_t gpuspv_zero_extend(int64_t a, int width)
{
    return (uint64_t)a & (UINT64_MAX >> (64 - width));
}

static inline int64_t gpuspv_sign_extend(int64_t a, int width)
{
    return gpuspv_shrsi(gpuspv_shli((uint64_t)a, (uint64_t)(64 - width)), (uint64_t)(64 - width));
}

/* The bits of the 128-bit product from `width` up. */
static inline int64_t gpuspv_mului_high(uint64_t a, uint64_t b, int width)
{
    const uint64_t a_low = (uint32_t)a, a_high = a >> 32, b_low = (uint32_t)b, b_high = b >> 32;
    const uint64_t first = a_high * b_low + (a_low * b_low >> 32);
    const uint64_t second = a_low * b_high + (uint32_t)first;
    const uint64_t high = a_high * b_high + (first >> 32) + (second >> 32);
    return gpuspv_shli(high, (uint64_t)(64 - width)) | gpuspv_shrui(a * b, (uint64_t)width);
}

static inline int64_t gpuspv_mulsi_high(int64_t a, int64_t b, int width)
{
    const int64_t excess = gpuspv_addi(a < 0 ? b : 0, b < 0 ? a : 0);
    return gpuspv_subi(gpuspv_mului_high((uint64_t)a, (uint64_t)b, width),
                       gpuspv_shli((uint64_t)excess, (uint64_t)(64 - width)));
}

static inline int64_t gpuspv_ctpop(uint64_t a)
{
    int count = 0;
    for (; a != 0; a &= a - 1) {
        ++count;
    }
    return count;
}

static inline int64_t gpuspv_ctlz(uint64_t a, int width)
{
    for (; a != 0; a >>= 1) {
        --width;
    }
    return width;
}

static inline int64_t gpuspv_cttz(uint64_t a, int width)
{
    return a ? gpuspv_ctpop(~a & (a - 1)) : width;
}

static inline int64_t gpuspv_ipowi(int64_t base, int64_t power)
{
    if (power < 0 && base != 1 && base != -1) {
        return 0;
    }
    int64_t result = 1;
    for (uint64_t rest = (uint64_t)power; rest != 0; rest >>= 1) {
        if (rest & 1) {
            result = gpuspv_muli(result, base);
        }
        base = gpuspv_muli(base, base);
    }
    return result;
}

/* A loop's next count, which stops at `end` instead of wrapping past it. */
static inline int64_t gpuspv_next(uint64_t count, uint64_t step, uint64_t end)
{
    return (int64_t)(end - count > step ? count + step : end);
}

/* ---- The bits of floats ---- */

static inline uint32_t gpuspv_f32_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline uint64_t gpuspv_f64_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float gpuspv_f32_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double gpuspv_f64_from_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float gpuspv_bf16_from_bits(uint16_t bits)
{
    return gpuspv_f32_from_bits((uint32_t)bits << 16);
}

static inline float gpuspv_f16_from_bits(uint16_t bits)
{
    const uint32_t sign = (uint32_t)(bits & 0x8000) << 16;
    const uint32_t exponent = bits >> 10 & 0x1f, fraction = bits & 0x3ff;
    if (exponent == 0) {
        return gpuspv_f32_from_bits(sign | gpuspv_f32_bits((float)fraction * 0x1p-24f));
    }
    const uint32_t rebiased = exponent == 0x1f ? 0xff : exponent + 127 - 15;
    return gpuspv_f32_from_bits(sign | rebiased << 23 | fraction << 13);
}

/* In the order of MLIR's arith::RoundingMode. */
typedef enum gpuspv_rounding {
    GPUSPV_NEAREST_EVEN,
    GPUSPV_DOWNWARD,
    GPUSPV_UPWARD,
    GPUSPV_TOWARD_ZERO,
    GPUSPV_NEAREST_AWAY
} gpuspv_rounding;

/* The bits of `value` in a narrower IEEE format. */
static inline uint32_t gpuspv_narrow(double value, int exponent_bits, int fraction_bits,
                                     gpuspv_rounding mode)
{
    const uint64_t bits = gpuspv_f64_bits(value), one = 1;
    const bool negative = bits >> 63;
    const uint32_t sign = (uint32_t)negative << (exponent_bits + fraction_bits);
    const uint64_t infinity = ((one << exponent_bits) - 1) << fraction_bits;
    const int wide_exponent = (int)(bits >> 52 & 0x7ff);
    uint64_t significand = bits & ((one << 52) - 1);
    int shift = 52 - fraction_bits;
    if (wide_exponent == 0x7ff) {
        const uint64_t quiet = significand ? one << (fraction_bits - 1) : 0;
        return sign | (uint32_t)(infinity | quiet | significand >> shift);
    }
    if (wide_exponent != 0) {
        significand |= one << 52;
    }
    int exponent = wide_exponent - 1023 + (1 << (exponent_bits - 1)) - 1;
    if (exponent < 1) {
        shift = (int)gpuspv_minsi(shift + 1 - exponent, 63);
        exponent = 1;
    }
    const uint64_t kept = significand >> shift, half = one << (shift - 1);
    const uint64_t rest = significand - (kept << shift);
    const bool nearest = mode == GPUSPV_NEAREST_EVEN || mode == GPUSPV_NEAREST_AWAY;
    const bool outward = mode == (negative ? GPUSPV_DOWNWARD : GPUSPV_UPWARD);
    const bool tie_goes_up = mode == GPUSPV_NEAREST_AWAY || (kept & 1);
    const bool up = nearest ? rest > half || (rest == half && tie_goes_up) : outward && rest != 0;
    /* The significand's leading one adds one to the exponent, as does a carry out of it. */
    const uint64_t result = ((uint64_t)(exponent - 1) << fraction_bits) + kept + up;
    if (result < infinity) {
        return sign | (uint32_t)result;
    }
    return sign | (uint32_t)(nearest || outward ? infinity : infinity - 1);
}

static inline float gpuspv_round_f32(double value, gpuspv_rounding mode)
{
    return gpuspv_f32_from_bits(gpuspv_narrow(value, 8, 23, mode));
}

static inline float gpuspv_round_f16(double value, gpuspv_rounding mode)
{
    return gpuspv_f16_from_bits((uint16_t)gpuspv_narrow(value, 5, 10, mode));
}

static inline float gpuspv_round_bf16(double value, gpuspv_rounding mode)
{
    return gpuspv_bf16_from_bits((uint16_t)gpuspv_narrow(value, 8, 7, mode));
}

/* These two take a value that is already rounded, and keep every bit of a NaN. */
static inline uint16_t gpuspv_bf16_bits(float value)
{
    return (uint16_t)(gpuspv_f32_bits(value) >> 16);
}

static inline uint16_t gpuspv_f16_bits(float value)
{
    const uint32_t bits = gpuspv_f32_bits(value);
    if (isnan(value)) {
        return (uint16_t)((bits >> 16 & 0x8000) | (bits >> 13 & 0x7fff));
    }
    return (uint16_t)gpuspv_narrow(value, 5, 10, GPUSPV_NEAREST_EVEN);
}

/* ---- Floats ---- */

/* `volatile` is the one portable way to stop a compiler from fusing a product into a sum. */
static inline float gpuspv_mul_f32(float a, float b)
{
    const volatile float product = a * b;
    return product;
}

static inline double gpuspv_mul_f64(double a, double b)
{
    const volatile double product = a * b;
    return product;
}

static inline double gpuspv_minimumf(double a, double b)
{
    if (isunordered(a, b)) {
        return a + b;
    }
    return a < b || (a == b && signbit(a)) ? a : b;
}

static inline double gpuspv_maximumf(double a, double b)
{
    return -gpuspv_minimumf(-a, -b);
}

static inline double gpuspv_minnumf(double a, double b)
{
    if (isnan(a)) {
        return b;
    }
    return isnan(b) ? a : gpuspv_minimumf(a, b);
}

static inline double gpuspv_maxnumf(double a, double b)
{
    return -gpuspv_minnumf(-a, -b);
}

/* The power's parity survives even where a double cannot hold it. */
static inline double gpuspv_fpowi(double base, int64_t power)
{
    const double size = pow(fabs(base), (double)power);
    return power % 2 != 0 ? copysign(size, base) : size;
}

/* A scale as f8E8M0FNU holds it: an exponent alone, with no zero and no infinity. */
static inline double gpuspv_power_of_two(float scale)
{
    const uint32_t exponent = gpuspv_f32_bits(scale) & 0x7f800000;
    if (exponent == 0x7f800000) {
        return NAN;
    }
    return exponent ? gpuspv_f32_from_bits(exponent) : 0x1p-127;
}

static inline bool gpuspv_isnormal_f16(float value)
{
    return isfinite(value) && (value >= 0x1p-14f || value <= -0x1p-14f);
}

static inline int64_t gpuspv_fptosi(double value, int width)
{
    const int64_t most = gpuspv_shrui(UINT64_MAX, (uint64_t)(65 - width));
    const double limit = (double)((uint64_t)most + 1);
    if (isnan(value)) {
        return 0;
    }
    return value >= limit ? most : value <= -limit ? -most - 1 : (int64_t)value;
}

static inline int64_t gpuspv_fptoui(double value, int width)
{
    const double limit = 2.0 * (double)((uint64_t)1 << (width - 1));
    return value >= limit ? -1 : value > 0 ? (int64_t)(uint64_t)value : 0;
}

/* What follows is for results on their way to f16 or bf16. An inexact one is made odd, so that
 * rounding it a second time gives what rounding once would. */

static inline double gpuspv_uitofp_odd(uint64_t value)
{
    const uint64_t lost = value >> 53 ? value & 0x7ff : 0;
    return (double)((value - lost) | (lost ? 0x800 : 0));
}

static inline double gpuspv_sitofp_odd(int64_t value)
{
    const double size = gpuspv_uitofp_odd((uint64_t)gpuspv_absi(value));
    return value < 0 ? -size : size;
}

static inline double gpuspv_fma_odd(double a, double b, double c)
{
    const double product = a * b, sum = product + c; /* The product is exact. */
    const double part = sum - product, error = (product - (sum - part)) + (c - part);
    const uint64_t bits = gpuspv_f64_bits(sum);
    if (!isfinite(sum) || error == 0 || (bits & 1)) {
        return sum;
    }
    return gpuspv_f64_from_bits((error > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

#endif
