// Implements the vector interface of scalar.cpp with AVX2, FMA and F16C.
#include <immintrin.h>

#include "kernels/prelude.hpp"

namespace truebin::avx2 {
namespace {

// Returns the low 32 bits of each of the four 64-bit lanes.
TRUEBIN_INLINE __m128i low_halves(__m256i wide) {
  const __m256 halves = _mm256_castsi256_ps(wide);
  return _mm_castps_si128(
      _mm_shuffle_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps(halves, 1), 0x88));
}

// Loads table[slot] for four slots, one lane at a time. The gather instruction is slower than this
// on Zen 3 and older, and on Intel processors with the fix for Gather Data Sampling.
TRUEBIN_INLINE __m128 gather_four(const float* table, __m128i slots) {
  const auto low = static_cast<uint64_t>(_mm_cvtsi128_si64(slots));
  const auto high = static_cast<uint64_t>(_mm_extract_epi64(slots, 1));
  return _mm_setr_ps(table[low & UINT32_MAX], table[low >> 32], table[high & UINT32_MAX],
                     table[high >> 32]);
}

TRUEBIN_INLINE __m256d gather_four(const void* table, __m256i wide) {
  const __m128i slots = low_halves(wide);
  const auto low = static_cast<uint64_t>(_mm_cvtsi128_si64(slots));
  const auto high = static_cast<uint64_t>(_mm_extract_epi64(slots, 1));
  return _mm256_setr_pd(read<double>(table, low & UINT32_MAX), read<double>(table, low >> 32),
                        read<double>(table, high & UINT32_MAX), read<double>(table, high >> 32));
}

struct F32 {
  using Value = float;
  using Vec = __m256;
  using Mask = __m256;
  using Slots = __m256i;
  static constexpr size_t lanes = 8;

  static Vec load(const void* from) { return read<Vec>(from); }
  static Vec load_half(const void* from) { return _mm256_cvtph_ps(read<__m128i>(from)); }
  template <bool is_signed>
  static Vec load_int64(const void* from) {
    const Vec first = read<Vec>(from, 0), second = read<Vec>(from, 1);
    const __m256i low = _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0x88));
    const __m256i high = _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0xDD));
    Vec x;
    if constexpr (is_signed) {
      // The low half is converted as signed. Where that makes it negative, add 1 to the high half.
      const Vec rest =
          _mm256_sub_ps(_mm256_cvtepi32_ps(high), _mm256_cvtepi32_ps(_mm256_srai_epi32(low, 31)));
      x = fma(rest, broadcast(0x1p32f), _mm256_cvtepi32_ps(low));
    } else {
      const __m256i large =
          _mm256_cmpeq_epi32(_mm256_cmpeq_epi32(high, broadcast_slot(0)), broadcast_slot(0));
      x = _mm256_cvtepi32_ps(
          _mm256_min_epu32(_mm256_or_si256(low, large), broadcast_slot(INT32_MAX)));
    }
    return _mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(x), 0xD8));
  }
  static void store(float* to, Vec x) { _mm256_storeu_ps(to, x); }
  static Vec broadcast(float x) { return _mm256_set1_ps(x); }

  static Vec add(Vec a, Vec b) { return _mm256_add_ps(a, b); }
  static Vec mul(Vec a, Vec b) { return _mm256_mul_ps(a, b); }
  static Vec fma(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a, b, c); }
  // x86's minimum and maximum return their second operand when either is NaN.
  static Vec clamp(Vec x, Vec lowest, Vec highest) {
    return _mm256_min_ps(highest, _mm256_max_ps(lowest, x));
  }
  static Vec floor(Vec x) { return _mm256_floor_ps(x); }
  static Vec min_number(Vec x, Vec number) { return _mm256_min_ps(x, number); }
  static Vec max_number(Vec x, Vec number) { return _mm256_max_ps(x, number); }

  static __m256i bits(Vec x) { return _mm256_castps_si256(x); }
  static Vec abs(Vec x) { return _mm256_andnot_ps(broadcast(-0.0f), x); }
  static Vec add_bits(Vec a, Vec b) {
    return _mm256_castsi256_ps(_mm256_add_epi32(bits(a), bits(b)));
  }
  static Vec invert_if(Mask mask, Vec x) { return _mm256_xor_ps(mask, x); }
  static Slots top_bits(Vec x, int shift) {
    return _mm256_srlv_epi32(bits(x), broadcast_slot(shift));
  }

  static Mask ge(Vec a, Vec b) { return _mm256_cmp_ps(a, b, _CMP_GE_OQ); }
  static Mask gt(Vec a, Vec b) { return _mm256_cmp_ps(a, b, _CMP_GT_OQ); }
  static Mask eq(Vec a, Vec b) { return _mm256_cmp_ps(a, b, _CMP_EQ_OQ); }

  static Slots broadcast_slot(int32_t slot) { return _mm256_set1_epi32(slot); }
  // NaN converts to the lowest int32, which the maximum turns into zero.
  static Slots to_slots(Vec whole, Slots base) {
    return _mm256_max_epi32(_mm256_add_epi32(_mm256_cvttps_epi32(whole), base),
                            _mm256_setzero_si256());
  }
  static Slots add_if(Mask mask, Slots slots, Slots amount) {
    return _mm256_add_epi32(slots, _mm256_and_si256(_mm256_castps_si256(mask), amount));
  }
  static Slots increment_if(Mask mask, Slots slots) {
    return _mm256_sub_epi32(slots, _mm256_castps_si256(mask));
  }
  static Slots decrement_if(Mask mask, Slots slots) {
    return _mm256_add_epi32(slots, _mm256_castps_si256(mask));
  }
  static Vec gather(const float* table, Slots slots) {
    return _mm256_setr_m128(gather_four(table, _mm256_castsi256_si128(slots)),
                            gather_four(table, _mm256_extracti128_si256(slots, 1)));
  }
  static void store_slots(Slot* to, Slots slots) { write(to, 0, slots); }
};

struct F64 {
  using Value = double;
  using Vec = __m256d;
  using Mask = __m256d;
  using Slots = __m256i;  // 64-bit lanes, like the masks; a slot is a lane's low half.
  static constexpr size_t lanes = 4;

  static Vec load(const void* from) { return read<Vec>(from); }
  static void store(double* to, Vec x) { _mm256_storeu_pd(to, x); }
  static Vec broadcast(double x) { return _mm256_set1_pd(x); }

  static Vec add(Vec a, Vec b) { return _mm256_add_pd(a, b); }
  static Vec mul(Vec a, Vec b) { return _mm256_mul_pd(a, b); }
  static Vec fma(Vec a, Vec b, Vec c) { return _mm256_fmadd_pd(a, b, c); }
  static Vec clamp(Vec x, Vec lowest, Vec highest) {
    return _mm256_min_pd(highest, _mm256_max_pd(lowest, x));
  }
  static Vec floor(Vec x) { return _mm256_floor_pd(x); }
  static Vec min_number(Vec x, Vec number) { return _mm256_min_pd(x, number); }
  static Vec max_number(Vec x, Vec number) { return _mm256_max_pd(x, number); }

  static __m256i bits(Vec x) { return _mm256_castpd_si256(x); }
  static Vec abs(Vec x) { return _mm256_andnot_pd(broadcast(-0.0), x); }
  static Vec add_bits(Vec a, Vec b) {
    return _mm256_castsi256_pd(_mm256_add_epi64(bits(a), bits(b)));
  }
  static Vec invert_if(Mask mask, Vec x) { return _mm256_xor_pd(mask, x); }
  static Slots top_bits(Vec x, int shift) {
    return _mm256_srlv_epi64(bits(x), broadcast_slot(shift));
  }

  static Mask ge(Vec a, Vec b) { return _mm256_cmp_pd(a, b, _CMP_GE_OQ); }
  static Mask gt(Vec a, Vec b) { return _mm256_cmp_pd(a, b, _CMP_GT_OQ); }
  static Mask eq(Vec a, Vec b) { return _mm256_cmp_pd(a, b, _CMP_EQ_OQ); }

  static Slots broadcast_slot(int32_t slot) { return _mm256_set1_epi64x(slot); }
  // Adding 2**52 to a whole number leaves that number in the low 32 bits of the sum.
  static Slots to_slots(Vec whole, Slots base) {
    const Vec zero = broadcast(0x1p52);
    return _mm256_castpd_si256(
        max_number(add(whole, _mm256_or_pd(zero, _mm256_castsi256_pd(base))), zero));
  }
  static Slots add_if(Mask mask, Slots slots, Slots amount) {
    return F32::add_if(_mm256_castpd_ps(mask), slots, amount);
  }
  static Slots increment_if(Mask mask, Slots slots) {
    return F32::increment_if(_mm256_castpd_ps(mask), slots);
  }
  static Slots decrement_if(Mask mask, Slots slots) {
    return F32::decrement_if(_mm256_castpd_ps(mask), slots);
  }
  static Vec gather(const double* table, Slots slots) { return gather_four(table, slots); }
  static void store_slots(Slot* to, Slots slots) { write(to, 0, low_halves(slots)); }
};

struct I64 {
  using Value = int64_t;
  using Vec = __m256i;
  static constexpr size_t lanes = 4;

  static Vec load(const void* from) { return read<Vec>(from); }
  static Vec broadcast(int64_t x) { return _mm256_set1_epi64x(x); }
  static F64::Mask ge(Vec a, Vec b) {
    return _mm256_castsi256_pd(_mm256_xor_si256(_mm256_cmpgt_epi64(b, a), broadcast(-1)));
  }
  static Vec gather(const int64_t* table, F64::Slots slots) {
    return _mm256_castpd_si256(gather_four(table, slots));
  }
  static Vec excess_over(Vec x, Vec anchor) {
    return _mm256_and_si256(_mm256_sub_epi64(x, anchor), _mm256_cmpgt_epi64(x, anchor));
  }
  // AVX2 cannot convert 64-bit integers. Each 32-bit half is placed in the significand of a power
  // of two, and those powers are subtracted exactly, so only the last addition rounds.
  template <bool is_signed>
  static F64::Vec to_double(Vec x) {
    const Vec low = _mm256_blend_epi32(x, broadcast(0x4330000000000000), 0xAA);
    const Vec high = _mm256_xor_si256(
        _mm256_srli_epi64(x, 32), broadcast(is_signed ? 0x4530000080000000 : 0x4530000000000000));
    const double planted = 0x1p84 + 0x1p52 + (is_signed ? 0x1p63 : 0);
    return F64::add(F64::add(_mm256_castsi256_pd(high), F64::broadcast(-planted)),
                    _mm256_castsi256_pd(low));
  }
};

struct Bytes {
  using Vec = __m256i;
  static constexpr size_t lanes = 32;

  static Vec broadcast(uint8_t x) { return _mm256_set1_epi8(static_cast<char>(x)); }
  static void split(const Slot* slots, Vec& bits, Vec& groups) {
    const Vec bytes =
        _mm256_packus_epi16(_mm256_packus_epi32(read<Vec>(slots, 0), read<Vec>(slots, 1)),
                            _mm256_packus_epi32(read<Vec>(slots, 2), read<Vec>(slots, 3)));
    const Vec powers = I64::broadcast(static_cast<int64_t>(0x8040201008040201));
    bits = _mm256_shuffle_epi8(powers, _mm256_and_si256(bytes, broadcast(7)));
    groups = _mm256_and_si256(_mm256_srli_epi16(bytes, 3), broadcast(31));
  }
  static Vec keep_if_equal(Vec bits, Vec a, Vec b) {
    return _mm256_and_si256(bits, _mm256_cmpeq_epi8(a, b));
  }
  static Vec add_with_carry(Vec& sum, Vec a, Vec b) {
    const Vec partial = _mm256_xor_si256(sum, a);
    const Vec carry = _mm256_or_si256(_mm256_and_si256(sum, a), _mm256_and_si256(partial, b));
    sum = _mm256_xor_si256(partial, b);
    return carry;
  }
  template <int bit>
  static uint32_t count_bit(Vec x) {
    const auto mask = static_cast<unsigned>(_mm256_movemask_epi8(_mm256_slli_epi16(x, 7 - bit)));
    return static_cast<uint32_t>(_mm_popcnt_u32(mask));
  }
};

// A table of permutations for `store_chosen`. For each mask, it lists the 32-bit lanes in an order
// that puts the chosen keys first.
template <size_t lanes>
struct Compressions {
  uint8_t sources[1 << lanes][8] = {};

  consteval Compressions() {
    for (size_t mask = 0; mask < 1 << lanes; ++mask) {
      for (size_t source = 0, taken = 0; source < 8; ++source) {
        if (mask >> (source * lanes / 8) & 1) sources[mask][taken++] = static_cast<uint8_t>(source);
      }
    }
  }
};

#define TRUEBIN_KEY_VECTORS
// Operations on vectors of keys, as kernels/select.hpp describes them.
template <class Key>
struct Keys {
  using Vec = __m256i;
  static constexpr size_t lanes = 32 / sizeof(Key);
  static constexpr bool is_long = sizeof(Key) == 8;
  static constexpr Compressions<lanes> compressions{};

  static Vec load(const Key* from) { return read<Vec>(from); }
  static Vec broadcast(Key key) {
    return is_long ? _mm256_set1_epi64x(key) : _mm256_set1_epi32(static_cast<int>(key));
  }
  static unsigned less(Vec a, Vec b) {
    return static_cast<unsigned>(
        is_long ? _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpgt_epi64(b, a)))
                : _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(b, a))));
  }
  static size_t count(unsigned mask) { return static_cast<size_t>(_mm_popcnt_u32(mask)); }
  static void store_chosen(Key* to, unsigned mask, Vec keys) {
    const __m128i sources = _mm_cvtsi64_si128(read<int64_t>(compressions.sources[mask]));
    store(to, _mm256_permutevar8x32_epi32(keys, _mm256_cvtepu8_epi32(sources)));
  }
  static void order(Key* first, Key* second) {
    const Vec a = load(first), b = load(second);
    const Vec low =
        is_long ? _mm256_blendv_epi8(a, b, _mm256_cmpgt_epi64(a, b)) : _mm256_min_epi32(a, b);
    store(first, low);
    store(second, _mm256_xor_si256(_mm256_xor_si256(a, b), low));
  }
  static void store(Key* to, Vec keys) { _mm256_storeu_si256(reinterpret_cast<Vec*>(to), keys); }
};

#include "isa/x86_four.hpp"
#include "kernels/table.hpp"

}  // namespace

extern const Kernels kernels = make_kernels();

}  // namespace truebin::avx2
