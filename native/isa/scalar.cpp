// The vector interface in portable C++, with one lane for each vector. This file is the fallback
// for any processor, and it defines the interface that the other instruction sets implement.
#include "kernels/prelude.hpp"

namespace truebin::scalar {
namespace {

// Operations on vectors of floats. `Vec` holds `lanes` values, `Mask` the result of a comparison
// for each lane, and `Slots` an integer slot for each lane.
template <class T>
struct Floats {
  using Value = T;
  using Vec = T;
  using Mask = bool;
  using Slots = int32_t;
  static constexpr size_t lanes = 1;

  static Vec load(const void* from) { return read<T>(from); }
  static Vec load_half(const void* from) { return decode_half(read<uint16_t>(from)); }
  // Loads 64-bit integers as floats. The result is exact for magnitudes below 2**24. A greater
  // magnitude need only give a result of the same sign whose magnitude is at least 2**24.
  template <bool is_signed>
  static Vec load_int64(const void* from) {
    return is_signed ? static_cast<T>(read<int64_t>(from)) : static_cast<T>(read<uint64_t>(from));
  }
  static void store(T* to, Vec x) { *to = x; }
  static Vec broadcast(T x) { return x; }

  static Vec add(Vec a, Vec b) { return a + b; }
  static Vec mul(Vec a, Vec b) { return a * b; }
  // `fma` need not be fused. A locate method that depends on fusing then fails its proof in
  // engine/locator.cpp, and is not used.
  static Vec fma(Vec a, Vec b, Vec c) { return a * b + c; }
  // `clamp` and `floor` return NaN for NaN. Other arguments of `floor` are within the range of
  // int32.
  static Vec clamp(Vec x, Vec lowest, Vec highest) {
    x = lowest > x ? lowest : x;
    return highest < x ? highest : x;
  }
  static Vec floor(Vec x) {
    if (x != x) return x;
    const auto truncated = static_cast<int32_t>(x);
    return static_cast<T>(truncated - (static_cast<T>(truncated) > x));
  }
  // `min_number` and `max_number` return `number` when x is NaN.
  static Vec min_number(Vec x, Vec number) { return x < number ? x : number; }
  static Vec max_number(Vec x, Vec number) { return x > number ? x : number; }

  // The functions of this group treat the bits of a float as an unsigned integer.
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  static Vec with_bits(Bits bits) { return read<T>(&bits); }
  static Vec abs(Vec x) { return with_bits(read<Bits>(&x) << 1 >> 1); }
  static Vec add_bits(Vec a, Vec b) { return with_bits(read<Bits>(&a) + read<Bits>(&b)); }
  static Vec invert_if(Mask mask, Vec x) { return with_bits(read<Bits>(&x) ^ (0 - Bits{mask})); }
  static Slots top_bits(Vec x, int shift) { return static_cast<Slots>(read<Bits>(&x) >> shift); }

  static Mask ge(Vec a, Vec b) { return a >= b; }
  static Mask gt(Vec a, Vec b) { return a > b; }
  static Mask eq(Vec a, Vec b) { return a == b; }

  static Slots broadcast_slot(int32_t slot) { return slot; }
  // Converts a whole number to the slot whole + base, and NaN to zero, which is the missing slot.
  static Slots to_slots(Vec whole, Slots base) {
    return whole == whole ? static_cast<Slots>(whole) + base : 0;
  }
  static Slots add_if(Mask mask, Slots slots, Slots amount) {
    return slots + (amount & -int32_t{mask});
  }
  static Slots increment_if(Mask mask, Slots slots) { return slots + mask; }
  static Slots decrement_if(Mask mask, Slots slots) { return slots - mask; }
  static Vec gather(const T* table, Slots slots) { return table[slots]; }
  static void store_slots(Slot* to, Slots slots) { *to = static_cast<Slot>(slots); }
};
using F32 = Floats<float>;
using F64 = Floats<double>;

// Operations on vectors of int64. They have as many lanes as F64, and use its masks and slots.
struct I64 {
  using Value = int64_t;
  using Vec = int64_t;
  static constexpr size_t lanes = 1;

  static Vec load(const void* from) { return read<int64_t>(from); }
  static Vec broadcast(int64_t x) { return x; }
  static bool ge(Vec a, Vec b) { return a >= b; }
  static Vec gather(const int64_t* table, F64::Slots slots) { return table[slots]; }
  // Returns max(x - anchor, 0), whose bits must be read as unsigned.
  static Vec excess_over(Vec x, Vec anchor) {
    return static_cast<Vec>(static_cast<uint64_t>(x > anchor ? x : anchor) -
                            static_cast<uint64_t>(anchor));
  }
  template <bool is_signed>
  static double to_double(Vec x) {
    return is_signed ? static_cast<double>(x) : static_cast<double>(static_cast<uint64_t>(x));
  }
};

// Operations on vectors of bytes, for the bit-sliced tally in kernels/tally.hpp.
struct Bytes {
  using Vec = uint8_t;
  static constexpr size_t lanes = 1;

  static Vec broadcast(uint8_t x) { return x; }
  // Reads `lanes` slots, which must be below 256. For each, sets a lane of `bits` to 1 << slot % 8
  // and the same lane of `groups` to slot / 8. The lanes may be in any order.
  static void split(const Slot* slots, Vec& bits, Vec& groups) {
    bits = static_cast<Vec>(1 << *slots % 8);
    groups = static_cast<Vec>(*slots / 8);
  }
  static Vec keep_if_equal(Vec bits, Vec a, Vec b) { return static_cast<Vec>(bits & -int{a == b}); }
  // Acts as a full adder in every bit position: adds a and b to `sum`, and returns the carry.
  static Vec add_with_carry(Vec& sum, Vec a, Vec b) {
    const auto carry = static_cast<Vec>((a & b) | (sum & (a ^ b)));
    sum ^= a ^ b;
    return carry;
  }
  // Returns the number of lanes in which this bit is set.
  template <int bit>
  static uint32_t count_bit(Vec x) {
    return x >> bit & 1u;
  }
};

#include "kernels/table.hpp"

}  // namespace

extern const Kernels kernels = make_kernels();

}  // namespace truebin::scalar
