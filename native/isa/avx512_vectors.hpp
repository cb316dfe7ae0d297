// Implements the vector interface of scalar.cpp with AVX-512 F, BW, DQ and VL. avx512.cpp and
// avx512_vbmi2.cpp each include this file in their own anonymous namespace.

constexpr int round_down = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;

struct F32 {
  using Value = float;
  using Vec = __m512;
  using Mask = __mmask16;
  using Slots = __m512i;
  static constexpr size_t lanes = 16;

  static Vec load(const void* from) { return _mm512_loadu_ps(from); }
  static Vec load_half(const void* from) { return _mm512_cvtph_ps(read<__m256i>(from)); }
  template <bool is_signed>
  static Vec load_int64(const void* from) {
    const auto half = [from](size_t i) {
      return is_signed ? _mm512_cvtepi64_ps(read<__m512i>(from, i))
                       : _mm512_cvtepu64_ps(read<__m512i>(from, i));
    };
    return _mm512_insertf32x8(_mm512_castps256_ps512(half(0)), half(1), 1);
  }
  static void store(float* to, Vec x) { _mm512_storeu_ps(to, x); }
  static Vec broadcast(float x) { return _mm512_set1_ps(x); }

  static Vec add(Vec a, Vec b) { return _mm512_add_ps(a, b); }
  static Vec mul(Vec a, Vec b) { return _mm512_mul_ps(a, b); }
  static Vec fma(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a, b, c); }
  // x86's minimum and maximum return their second operand when either is NaN.
  static Vec clamp(Vec x, Vec lowest, Vec highest) {
    return _mm512_min_ps(highest, _mm512_max_ps(lowest, x));
  }
  static Vec floor(Vec x) { return _mm512_roundscale_ps(x, round_down); }
  static Vec min_number(Vec x, Vec number) { return _mm512_min_ps(x, number); }
  static Vec max_number(Vec x, Vec number) { return _mm512_max_ps(x, number); }

  static __m512i bits(Vec x) { return _mm512_castps_si512(x); }
  static Vec abs(Vec x) { return _mm512_andnot_ps(broadcast(-0.0f), x); }
  static Vec add_bits(Vec a, Vec b) {
    return _mm512_castsi512_ps(_mm512_add_epi32(bits(a), bits(b)));
  }
  static Vec invert_if(Mask mask, Vec x) {
    return _mm512_mask_xor_ps(x, mask, x, _mm512_castsi512_ps(_mm512_set1_epi32(-1)));
  }
  static Slots top_bits(Vec x, int shift) {
    return _mm512_srlv_epi32(bits(x), _mm512_set1_epi32(shift));
  }

  static Mask ge(Vec a, Vec b) { return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ); }
  static Mask gt(Vec a, Vec b) { return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ); }
  static Mask eq(Vec a, Vec b) { return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ); }

  static Slots broadcast_slot(int32_t slot) { return _mm512_set1_epi32(slot); }
  // NaN converts to the lowest int32, which the maximum turns into zero.
  static Slots to_slots(Vec whole, Slots base) {
    return _mm512_max_epi32(_mm512_add_epi32(_mm512_cvttps_epi32(whole), base),
                            _mm512_setzero_si512());
  }
  static Slots add_if(Mask mask, Slots slots, Slots amount) {
    return _mm512_mask_add_epi32(slots, mask, slots, amount);
  }
  static Slots increment_if(Mask mask, Slots slots) {
    return add_if(mask, slots, broadcast_slot(1));
  }
  static Slots decrement_if(Mask mask, Slots slots) {
    return _mm512_mask_sub_epi32(slots, mask, slots, broadcast_slot(1));
  }
  static Vec gather(const float* table, Slots slots) {
    return _mm512_i32gather_ps(slots, table, 4);
  }
  static void store_slots(Slot* to, Slots slots) { _mm512_storeu_si512(to, slots); }
};

struct F64 {
  using Value = double;
  using Vec = __m512d;
  using Mask = __mmask8;
  using Slots = __m256i;
  static constexpr size_t lanes = 8;

  static Vec load(const void* from) { return _mm512_loadu_pd(from); }
  static void store(double* to, Vec x) { _mm512_storeu_pd(to, x); }
  static Vec broadcast(double x) { return _mm512_set1_pd(x); }

  static Vec add(Vec a, Vec b) { return _mm512_add_pd(a, b); }
  static Vec mul(Vec a, Vec b) { return _mm512_mul_pd(a, b); }
  static Vec fma(Vec a, Vec b, Vec c) { return _mm512_fmadd_pd(a, b, c); }
  static Vec clamp(Vec x, Vec lowest, Vec highest) {
    return _mm512_min_pd(highest, _mm512_max_pd(lowest, x));
  }
  static Vec floor(Vec x) { return _mm512_roundscale_pd(x, round_down); }
  static Vec min_number(Vec x, Vec number) { return _mm512_min_pd(x, number); }
  static Vec max_number(Vec x, Vec number) { return _mm512_max_pd(x, number); }

  static __m512i bits(Vec x) { return _mm512_castpd_si512(x); }
  static Vec abs(Vec x) { return _mm512_andnot_pd(broadcast(-0.0), x); }
  static Vec add_bits(Vec a, Vec b) {
    return _mm512_castsi512_pd(_mm512_add_epi64(bits(a), bits(b)));
  }
  static Vec invert_if(Mask mask, Vec x) {
    return _mm512_mask_xor_pd(x, mask, x, _mm512_castsi512_pd(_mm512_set1_epi32(-1)));
  }
  static Slots top_bits(Vec x, int shift) {
    return _mm512_cvtepi64_epi32(_mm512_srlv_epi64(bits(x), _mm512_set1_epi64(shift)));
  }

  static Mask ge(Vec a, Vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_GE_OQ); }
  static Mask gt(Vec a, Vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_GT_OQ); }
  static Mask eq(Vec a, Vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ); }

  static Slots broadcast_slot(int32_t slot) { return _mm256_set1_epi32(slot); }
  static Slots to_slots(Vec whole, Slots base) {
    return _mm256_max_epi32(_mm256_add_epi32(_mm512_cvttpd_epi32(whole), base),
                            _mm256_setzero_si256());
  }
  static Slots add_if(Mask mask, Slots slots, Slots amount) {
    return _mm256_mask_add_epi32(slots, mask, slots, amount);
  }
  static Slots increment_if(Mask mask, Slots slots) {
    return add_if(mask, slots, broadcast_slot(1));
  }
  static Slots decrement_if(Mask mask, Slots slots) {
    return _mm256_mask_sub_epi32(slots, mask, slots, broadcast_slot(1));
  }
  static Vec gather(const double* table, Slots slots) {
    return _mm512_i32gather_pd(slots, table, 8);
  }
  static void store_slots(Slot* to, Slots slots) { write(to, 0, slots); }
};

struct I64 {
  using Value = int64_t;
  using Vec = __m512i;
  static constexpr size_t lanes = 8;

  static Vec load(const void* from) { return _mm512_loadu_si512(from); }
  static Vec broadcast(int64_t x) { return _mm512_set1_epi64(x); }
  static F64::Mask ge(Vec a, Vec b) { return _mm512_cmpge_epi64_mask(a, b); }
  static Vec gather(const int64_t* table, F64::Slots slots) {
    return _mm512_i32gather_epi64(slots, table, 8);
  }
  static Vec excess_over(Vec x, Vec anchor) {
    return _mm512_sub_epi64(_mm512_max_epi64(x, anchor), anchor);
  }
  template <bool is_signed>
  static F64::Vec to_double(Vec x) {
    return is_signed ? _mm512_cvtepi64_pd(x) : _mm512_cvtepu64_pd(x);
  }
};

struct Bytes {
  using Vec = __m512i;
  static constexpr size_t lanes = 64;

  static Vec broadcast(uint8_t x) { return _mm512_set1_epi8(static_cast<char>(x)); }
  static void split(const Slot* slots, Vec& bits, Vec& groups) {
    const Vec bytes =
        _mm512_packus_epi16(_mm512_packus_epi32(I64::load(slots), I64::load(slots + 16)),
                            _mm512_packus_epi32(I64::load(slots + 32), I64::load(slots + 48)));
    const Vec powers = I64::broadcast(static_cast<int64_t>(0x8040201008040201));
    bits = _mm512_shuffle_epi8(powers, _mm512_and_si512(bytes, broadcast(7)));
    groups = _mm512_and_si512(_mm512_srli_epi16(bytes, 3), broadcast(31));
  }
  static Vec keep_if_equal(Vec bits, Vec a, Vec b) {
    return _mm512_maskz_mov_epi8(_mm512_cmpeq_epi8_mask(a, b), bits);
  }
  static Vec add_with_carry(Vec& sum, Vec a, Vec b) {
    constexpr int majority = 0xE8, parity = 0x96;
    const Vec carry = _mm512_ternarylogic_epi32(a, b, sum, majority);
    sum = _mm512_ternarylogic_epi32(sum, a, b, parity);
    return carry;
  }
  template <int bit>
  static uint32_t count_bit(Vec x) {
    return static_cast<uint32_t>(_mm_popcnt_u64(_mm512_test_epi8_mask(x, broadcast(1 << bit))));
  }
};

#define TRUEBIN_KEY_VECTORS
// Converts a comparison's mask to `unsigned`. GCC 12 can spill a mask at its own width and reload
// it at a greater one, together with whatever lay beside it on the stack. The empty asm statement
// prevents this by keeping the comparison and the widening apart.
template <class Mask>
TRUEBIN_INLINE unsigned widened(Mask mask) {
#if defined(__GNUC__) && !defined(__clang__)
  asm("" : "+k"(mask));
#endif
  return mask;
}

// Operations on vectors of keys, as kernels/select.hpp describes them.
template <class Key>
struct Keys {
  using Vec = __m512i;
  static constexpr size_t lanes = 64 / sizeof(Key);
  static constexpr bool is_long = sizeof(Key) == 8;

  static Vec load(const Key* from) { return _mm512_loadu_si512(from); }
  static Vec broadcast(Key key) {
    return is_long ? _mm512_set1_epi64(key) : _mm512_set1_epi32(static_cast<int>(key));
  }
  static unsigned less(Vec a, Vec b) {
    if constexpr (is_long) return widened(_mm512_cmplt_epi64_mask(a, b));
    return widened(_mm512_cmplt_epi32_mask(a, b));
  }
  static size_t count(unsigned mask) { return static_cast<size_t>(_mm_popcnt_u32(mask)); }
  // Compresses in a register and then stores, since compressing to memory is microcoded on Zen 4.
  static void store_chosen(Key* to, unsigned mask, Vec keys) {
    _mm512_storeu_si512(
        to, is_long ? _mm512_mask_compress_epi64(keys, static_cast<__mmask8>(mask), keys)
                    : _mm512_mask_compress_epi32(keys, static_cast<__mmask16>(mask), keys));
  }
  static void order(Key* first, Key* second) {
    const Vec a = load(first), b = load(second);
    _mm512_storeu_si512(first, is_long ? _mm512_min_epi64(a, b) : _mm512_min_epi32(a, b));
    _mm512_storeu_si512(second, is_long ? _mm512_max_epi64(a, b) : _mm512_max_epi32(a, b));
  }
};
