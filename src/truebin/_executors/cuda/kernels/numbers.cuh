// The number types. Each has a `size` in bytes, and decodes its bits to a `Value` without rounding.
//
// The files of this folder are joined in the order that variants.py gives, and include nothing:
// CUDA's headers are not installed. Every function is a device function, by a compiler option.

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

template <class A, class B>
constexpr bool is_same = false;
template <class A>
constexpr bool is_same<A, A> = true;
template <class T>
constexpr bool is_float = is_same<T, float> || is_same<T, double>;

template <class T>
constexpr bool is_signed_integer =
    is_same<T, i8> || is_same<T, i16> || is_same<T, i32> || is_same<T, i64>;

template <bool condition, class IfTrue, class IfFalse>
struct Choice {
  using Type = IfTrue;
};
template <class IfTrue, class IfFalse>
struct Choice<false, IfTrue, IfFalse> {
  using Type = IfFalse;
};
template <bool condition, class IfTrue, class IfFalse>
using Either = typename Choice<condition, IfTrue, IfFalse>::Type;

constexpr u64 top_bit = 1ull << 63;

template <class To, class From>
To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

template <class T>
bool is_nan(T x) {
  return x != x;
}

template <class T>
bool is_finite(T x) {
  return !is_nan(x - x);
}

// Converts an integer to an i64 that sorts in the same order. Only uint64 must be shifted for that.
template <class T>
i64 as_ordered_integer(T x) {
  return static_cast<i64>(is_same<T, u64> ? static_cast<u64>(x) ^ top_bit : x);
}

struct Bool {
  using Value = u8;
  static constexpr int size = 1;
  static Value decode(u64 bits) { return static_cast<u8>(bits) != 0; }
};

template <class T>
struct Native {
  using Value = T;
  static constexpr int size = sizeof(T);
  static Value decode(u64 bits) {
    if constexpr (is_same<T, float>) {
      return bit_cast<float>(static_cast<u32>(bits));
    } else if constexpr (is_same<T, double>) {
      return bit_cast<double>(bits);
    } else {
      return static_cast<T>(bits);
    }
  }
};

struct BFloat16 {
  using Value = float;
  static constexpr int size = 2;
  static Value decode(u64 bits) { return bit_cast<float>(static_cast<u32>(bits) << 16); }
};

constexpr u32 float_infinity = 0x7f800000, float_nan = 0x7fc00000;

// Which bit patterns of a small float stand for NaN or infinity.
enum class Specials { ieee, nan_is_all_ones, nan_is_minus_zero };

template <int exponent_bits, int fraction_bits, int bias, Specials specials>
struct SmallFloat {
  using Value = float;
  static constexpr int size = (1 + exponent_bits + fraction_bits) / 8;

  static Value decode(u64 bits) {
    constexpr int sign_place = exponent_bits + fraction_bits;
    constexpr u32 sign_bit = 1u << sign_place;
    const u32 sign = static_cast<u32>(bits) & sign_bit;
    const u32 magnitude = static_cast<u32>(bits) & (sign_bit - 1);
    // Moved into a float's fields, every finite value, even a subnormal one, is too small by the
    // same power of two: the difference of the exponent biases. One multiplication corrects that.
    const u32 moved = sign << (31 - sign_place) | magnitude << (23 - fraction_bits);
    const float value = bit_cast<float>(moved) * bit_cast<float>(u32{254 - bias} << 23);
    if constexpr (specials == Specials::ieee) {
      const bool special = magnitude >= sign_bit - (1u << fraction_bits);
      return special ? bit_cast<float>(moved | float_infinity) : value;
    } else if constexpr (specials == Specials::nan_is_all_ones) {
      return magnitude == sign_bit - 1 ? bit_cast<float>(float_nan) : value;
    } else {
      return sign != 0 && magnitude == 0 ? bit_cast<float>(float_nan) : value;
    }
  }
};

using Float16 = SmallFloat<5, 10, 15, Specials::ieee>;

// float8_e8m0fnu: a float's exponent field alone, where zero means 2**-127.
struct PowerOfTwo {
  using Value = float;
  static constexpr int size = 1;
  static Value decode(u64 bits) {
    const u32 exponent = static_cast<u8>(bits);
    return bit_cast<float>(exponent == 255 ? float_nan : exponent == 0 ? 1u << 22 : exponent << 23);
  }
};

// Decodes a number's absolute value. For integers it is unsigned, so that the lowest one fits.
template <class Number>
struct Magnitude {
  using Signed = typename Number::Value;
  static constexpr int size = Number::size;
  using Value = Either<is_signed_integer<Signed>, Either<size == 8, u64, u32>, Signed>;

  static Value decode(u64 bits) {
    const Signed x = Number::decode(bits);
    if constexpr (is_float<Signed>) {
      return fabs(x);
    } else if constexpr (is_signed_integer<Signed>) {
      return x < 0 ? Value{0} - static_cast<Value>(x) : static_cast<Value>(x);
    } else {
      return x;
    }
  }
};
