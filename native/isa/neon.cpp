// Implements the vector interface of scalar.cpp with NEON, the Advanced SIMD of 64-bit Arm.
#include <arm_neon.h>

#include "kernels/prelude.hpp"

namespace truebin::neon {
namespace {

struct F32 {
  using Value = float;
  using Vec = float32x4_t;
  using Mask = uint32x4_t;
  using Slots = uint32x4_t;
  static constexpr size_t lanes = 4;

  static Vec load(const void* from) { return read<Vec>(from); }
  static Vec load_half(const void* from) {
    return vcvt_f32_f16(vreinterpret_f16_u16(read<uint16x4_t>(from)));
  }
  template <bool is_signed>
  static Vec load_int64(const void* from) {
    if constexpr (is_signed) {
      return vcvtq_f32_s32(
          vqmovn_high_s64(vqmovn_s64(read<int64x2_t>(from, 0)), read<int64x2_t>(from, 1)));
    } else {
      return vcvtq_f32_u32(
          vqmovn_high_u64(vqmovn_u64(read<uint64x2_t>(from, 0)), read<uint64x2_t>(from, 1)));
    }
  }
  static void store(float* to, Vec x) { vst1q_f32(to, x); }
  static Vec broadcast(float x) { return vdupq_n_f32(x); }

  static Vec add(Vec a, Vec b) { return vaddq_f32(a, b); }
  static Vec mul(Vec a, Vec b) { return vmulq_f32(a, b); }
  static Vec fma(Vec a, Vec b, Vec c) { return vfmaq_f32(c, a, b); }
  static Vec clamp(Vec x, Vec lowest, Vec highest) {
    return vminq_f32(vmaxq_f32(x, lowest), highest);
  }
  static Vec floor(Vec x) { return vrndmq_f32(x); }
  // These two instructions ignore only quiet NaN. That suffices, because the kernels rely on it
  // only for results of arithmetic or of these instructions, which are never signalling NaN.
  static Vec min_number(Vec x, Vec number) { return vminnmq_f32(x, number); }
  static Vec max_number(Vec x, Vec number) { return vmaxnmq_f32(x, number); }

  static Slots bits(Vec x) { return vreinterpretq_u32_f32(x); }
  static Vec abs(Vec x) { return vabsq_f32(x); }
  static Vec add_bits(Vec a, Vec b) { return vreinterpretq_f32_u32(vaddq_u32(bits(a), bits(b))); }
  static Vec invert_if(Mask mask, Vec x) { return vreinterpretq_f32_u32(veorq_u32(mask, bits(x))); }
  static Slots top_bits(Vec x, int shift) { return vshlq_u32(bits(x), vdupq_n_s32(-shift)); }

  static Mask ge(Vec a, Vec b) { return vcgeq_f32(a, b); }
  static Mask gt(Vec a, Vec b) { return vcgtq_f32(a, b); }
  static Mask eq(Vec a, Vec b) { return vceqq_f32(a, b); }

  static Slots broadcast_slot(int32_t slot) { return vdupq_n_u32(static_cast<uint32_t>(slot)); }
  // NaN converts to zero. The sum is exact, since float32 holds every slot that F32 is used for.
  static Slots to_slots(Vec whole, Slots base) {
    return vcvtq_u32_f32(add(whole, vcvtq_f32_u32(base)));
  }
  static Slots add_if(Mask mask, Slots slots, Slots amount) {
    return vaddq_u32(slots, vandq_u32(mask, amount));
  }
  static Slots increment_if(Mask mask, Slots slots) { return vsubq_u32(slots, mask); }
  static Slots decrement_if(Mask mask, Slots slots) { return vaddq_u32(slots, mask); }
  static Vec gather(const float* table, Slots slots) {
    Vec x = vld1q_dup_f32(table + vgetq_lane_u32(slots, 0));
    x = vld1q_lane_f32(table + vgetq_lane_u32(slots, 1), x, 1);
    x = vld1q_lane_f32(table + vgetq_lane_u32(slots, 2), x, 2);
    return vld1q_lane_f32(table + vgetq_lane_u32(slots, 3), x, 3);
  }
  static void store_slots(Slot* to, Slots slots) { vst1q_u32(to, slots); }
};

struct F64 {
  using Value = double;
  using Vec = float64x2_t;
  using Mask = uint64x2_t;
  using Slots = uint64x2_t;
  static constexpr size_t lanes = 2;

  static Vec load(const void* from) { return read<Vec>(from); }
  static void store(double* to, Vec x) { vst1q_f64(to, x); }
  static Vec broadcast(double x) { return vdupq_n_f64(x); }

  static Vec add(Vec a, Vec b) { return vaddq_f64(a, b); }
  static Vec mul(Vec a, Vec b) { return vmulq_f64(a, b); }
  static Vec fma(Vec a, Vec b, Vec c) { return vfmaq_f64(c, a, b); }
  static Vec clamp(Vec x, Vec lowest, Vec highest) {
    return vminq_f64(vmaxq_f64(x, lowest), highest);
  }
  static Vec floor(Vec x) { return vrndmq_f64(x); }
  static Vec min_number(Vec x, Vec number) { return vminnmq_f64(x, number); }
  static Vec max_number(Vec x, Vec number) { return vmaxnmq_f64(x, number); }

  static Slots bits(Vec x) { return vreinterpretq_u64_f64(x); }
  static Vec abs(Vec x) { return vabsq_f64(x); }
  static Vec add_bits(Vec a, Vec b) { return vreinterpretq_f64_u64(vaddq_u64(bits(a), bits(b))); }
  static Vec invert_if(Mask mask, Vec x) { return vreinterpretq_f64_u64(veorq_u64(mask, bits(x))); }
  static Slots top_bits(Vec x, int shift) { return vshlq_u64(bits(x), vdupq_n_s64(-shift)); }

  static Mask ge(Vec a, Vec b) { return vcgeq_f64(a, b); }
  static Mask gt(Vec a, Vec b) { return vcgtq_f64(a, b); }
  static Mask eq(Vec a, Vec b) { return vceqq_f64(a, b); }

  static Slots broadcast_slot(int32_t slot) { return vdupq_n_u64(static_cast<uint64_t>(slot)); }
  static Slots to_slots(Vec whole, Slots base) {
    return vcvtq_u64_f64(add(whole, vcvtq_f64_u64(base)));
  }
  static Slots add_if(Mask mask, Slots slots, Slots amount) {
    return vaddq_u64(slots, vandq_u64(mask, amount));
  }
  static Slots increment_if(Mask mask, Slots slots) { return vsubq_u64(slots, mask); }
  static Slots decrement_if(Mask mask, Slots slots) { return vaddq_u64(slots, mask); }
  static Vec gather(const double* table, Slots slots) {
    return vcombine_f64(vld1_f64(table + vgetq_lane_u64(slots, 0)),
                        vld1_f64(table + vgetq_lane_u64(slots, 1)));
  }
  static void store_slots(Slot* to, Slots slots) { vst1_u32(to, vmovn_u64(slots)); }
};

struct I64 {
  using Value = int64_t;
  using Vec = int64x2_t;
  static constexpr size_t lanes = 2;

  static Vec load(const void* from) { return read<Vec>(from); }
  static Vec broadcast(int64_t x) { return vdupq_n_s64(x); }
  static F64::Mask ge(Vec a, Vec b) { return vcgeq_s64(a, b); }
  static Vec gather(const int64_t* table, F64::Slots slots) {
    return vcombine_s64(vld1_s64(table + vgetq_lane_u64(slots, 0)),
                        vld1_s64(table + vgetq_lane_u64(slots, 1)));
  }
  static Vec excess_over(Vec x, Vec anchor) {
    const uint64x2_t difference =
        vsubq_u64(vreinterpretq_u64_s64(x), vreinterpretq_u64_s64(anchor));
    return vreinterpretq_s64_u64(vandq_u64(difference, ge(x, anchor)));
  }
  template <bool is_signed>
  static F64::Vec to_double(Vec x) {
    return is_signed ? vcvtq_f64_s64(x) : vcvtq_f64_u64(vreinterpretq_u64_s64(x));
  }
};

struct Bytes {
  using Vec = uint8x16_t;
  static constexpr size_t lanes = 16;

  static Vec broadcast(uint8_t x) { return vdupq_n_u8(x); }
  static void split(const Slot* slots, Vec& bits, Vec& groups) {
    const Vec bytes = vuzp1q_u8(vuzp1q_u8(read<Vec>(slots, 0), read<Vec>(slots, 1)),
                                vuzp1q_u8(read<Vec>(slots, 2), read<Vec>(slots, 3)));
    bits = vshlq_u8(broadcast(1), vreinterpretq_s8_u8(vandq_u8(bytes, broadcast(7))));
    groups = vshrq_n_u8(bytes, 3);
  }
  static Vec keep_if_equal(Vec bits, Vec a, Vec b) { return vandq_u8(bits, vceqq_u8(a, b)); }
  static Vec add_with_carry(Vec& sum, Vec a, Vec b) {
    const Vec differ = veorq_u8(a, b);
    const Vec carry = vbslq_u8(differ, sum, a);
    sum = veorq_u8(sum, differ);
    return carry;
  }
  template <int bit>
  static uint32_t count_bit(Vec x) {
    return static_cast<uint32_t>(vaddlvq_u8(vandq_u8(x, broadcast(1 << bit)))) >> bit;
  }
};

#include "kernels/table.hpp"

}  // namespace

extern const Kernels kernels = make_kernels();

}  // namespace truebin::neon
