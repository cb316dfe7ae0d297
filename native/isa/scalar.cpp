// Vectors of one lane in portable C++: the fallback, and the definition of the interface.
#include "kernels/prelude.hpp"

namespace truebin::scalar {
namespace {

template <class T>
struct Floats {
  using Value = T;
  using Vec = T;
  using Mask = bool;
  using Slots = int32_t;
  static constexpr size_t lanes = 1;

  static Vec load(const void* from) { return read<T>(from); }
  static Vec load_half(const void* from) { return decode_half(read<uint16_t>(from)); }
  // Exact below 2**24; beyond that it need only be as far out, and on the right side.
  template <bool is_signed>
  static Vec load_int64(const void* from) {
    return is_signed ? static_cast<T>(read<int64_t>(from)) : static_cast<T>(read<uint64_t>(from));
  }
  static void store(T* to, Vec x) { *to = x; }
  static Vec broadcast(T x) { return x; }

  static Vec add(Vec a, Vec b) { return a + b; }
  static Vec mul(Vec a, Vec b) { return a * b; }
  // Need not be fused: a method that depends on it fails its proof and is not used.
  static Vec fma(Vec a, Vec b, Vec c) { return a * b + c; }
  // These two keep NaN, and `floor` sees nothing beyond 32-bit integers.
  static Vec clamp(Vec x, Vec lowest, Vec highest) {
    x = lowest > x ? lowest : x;
    return highest < x ? highest : x;
  }
  static Vec floor(Vec x) {
    if (x != x) return x;
    const auto truncated = static_cast<int32_t>(x);
    return static_cast<T>(truncated - (static_cast<T>(truncated) > x));
  }
  // These two return `number` when x is NaN.
  static Vec min_number(Vec x, Vec number) { return x < number ? x : number; }
  static Vec max_number(Vec x, Vec number) { return x > number ? x : number; }

  // These take the bits of a float as an unsigned integer.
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
  // whole + base, and zero for NaN.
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

// Has F64's lanes, masks and slots.
struct I64 {
  using Value = int64_t;
  using Vec = int64_t;
  static constexpr size_t lanes = 1;

  static Vec load(const void* from) { return read<int64_t>(from); }
  static Vec broadcast(int64_t x) { return x; }
  static bool ge(Vec a, Vec b) { return a >= b; }
  static Vec gather(const int64_t* table, F64::Slots slots) { return table[slots]; }
  // max(x - anchor, 0), to be read as unsigned.
  static Vec excess_over(Vec x, Vec anchor) {
    return static_cast<Vec>(static_cast<uint64_t>(x > anchor ? x : anchor) -
                            static_cast<uint64_t>(anchor));
  }
  template <bool is_signed>
  static double to_double(Vec x) {
    return is_signed ? static_cast<double>(x) : static_cast<double>(static_cast<uint64_t>(x));
  }
};

struct Bytes {
  using Vec = uint8_t;
  static constexpr size_t lanes = 1;

  static Vec broadcast(uint8_t x) { return x; }
  // 1 << slot % 8 and slot / 8 of `lanes` slots below 256, in any one order.
  static void split(const Slot* slots, Vec& bits, Vec& groups) {
    bits = static_cast<Vec>(1 << *slots % 8);
    groups = static_cast<Vec>(*slots / 8);
  }
  static Vec keep_if_equal(Vec bits, Vec a, Vec b) { return static_cast<Vec>(bits & -int{a == b}); }
  // A full adder in every bit: adds a and b to `sum` and returns the carry.
  static Vec add_with_carry(Vec& sum, Vec a, Vec b) {
    const auto carry = static_cast<Vec>((a & b) | (sum & (a ^ b)));
    sum ^= a ^ b;
    return carry;
  }
  // How many lanes have this bit set.
  template <int bit>
  static uint32_t count_bit(Vec x) {
    return x >> bit & 1u;
  }
};

#include "kernels/table.hpp"

}  // namespace

extern const Kernels kernels = make_kernels();

}  // namespace truebin::scalar
