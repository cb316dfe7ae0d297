// The number types that can be binned, and what is known about each.
#pragma once

#include <cstddef>
#include <cstdint>

namespace truebin {

enum class Type : std::uint8_t {
  bit,  // A bool packed eight to a byte, lowest bit first, as Arrow stores them.
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  time32,  // int32 ticks, such as Arrow's dates.
  time64,  // int64 ticks whose lowest value is NaT.
  float16,
  bfloat16,
  float32,
  float64,
  float8_e3m4,
  float8_e4m3,
  float8_e4m3b11fnuz,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  float8_e8m0fnu,
};
inline constexpr int type_count = static_cast<int>(Type::float8_e8m0fnu) + 1;

// The working type, in which values are compared with thresholds. uint64 is compared as int64 with
// its top bit flipped.
enum class Working : std::uint8_t { f32, f64, i64 };
inline constexpr int working_count = 3;

enum class Closed : std::uint8_t { left, right };

// How a type stores its sign, which tells how to take an absolute value. `top_bit_unless_nan` is
// for the float8 types in which the pattern of -0 means NaN.
enum class Sign : std::uint8_t { none, top_bit, top_bit_unless_nan, twos_complement };
inline constexpr int sign_count = 4;

struct FloatFormat {
  int bits;          // The precision of the significand, including the implicit bit.
  int min_exponent;  // The exponent of the smallest normal number.
  double max;
};

struct TypeInfo {
  const char* name;    // NumPy's name for the type, if it has one.
  std::size_t size;    // The size of an element in bytes, once loaded.
  FloatFormat format;  // All zero for integers.
};

const TypeInfo& info(Type type);
bool is_float(Type type);
bool is_time(Type type);
Sign sign_of(Type type);
// Returns the type of the same size that holds the absolute value of every value of `type`.
Type magnitude_type(Type type);

// Returns the values of a float8 type's 256 bit patterns, or null for any other type.
const float* float8_values(Type type);

}  // namespace truebin
