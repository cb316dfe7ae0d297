// The table of number types, and the decoding of the float8 ones.
#include "types.hpp"

#include <array>
#include <limits>

namespace truebin {
namespace {

constexpr std::array<TypeInfo, type_count> infos = {{
    {"bit", 1, {}},
    {"bool", 1, {}},
    {"int8", 1, {}},
    {"int16", 2, {}},
    {"int32", 4, {}},
    {"int64", 8, {}},
    {"uint8", 1, {}},
    {"uint16", 2, {}},
    {"uint32", 4, {}},
    {"uint64", 8, {}},
    {"time32", 4, {}},
    {"time64", 8, {}},
    {"float16", 2, {11, -14, 65504.0}},
    {"bfloat16", 2, {8, -126, 0x1.FEp127}},
    {"float32", 4, {24, -126, 0x1.FFFFFEp127}},
    {"float64", 8, {53, -1022, std::numeric_limits<double>::max()}},
    {"float8_e3m4", 1, {5, -2, 15.5}},
    {"float8_e4m3", 1, {4, -6, 240.0}},
    {"float8_e4m3b11fnuz", 1, {4, -10, 30.0}},
    {"float8_e4m3fn", 1, {4, -6, 448.0}},
    {"float8_e4m3fnuz", 1, {4, -7, 240.0}},
    {"float8_e5m2", 1, {3, -14, 57344.0}},
    {"float8_e5m2fnuz", 1, {3, -15, 57344.0}},
    {"float8_e8m0fnu", 1, {1, -127, 0x1p127}},
}};

constexpr double power_of_two(int exponent) {
  double power = 1;
  for (; exponent > 0; --exponent) power *= 2;
  for (; exponent < 0; ++exponent) power /= 2;
  return power;
}

constexpr bool nan_is_minus_zero(Type type) {
  return type == Type::float8_e4m3b11fnuz || type == Type::float8_e4m3fnuz ||
         type == Type::float8_e5m2fnuz;
}

constexpr bool is_signed_integer(Type type) { return type >= Type::int8 && type <= Type::int64; }

constexpr float decode(Type type, int pattern) {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  constexpr float infinity = std::numeric_limits<float>::infinity();
  if (type == Type::float8_e8m0fnu) {
    return pattern == 255 ? nan : static_cast<float>(power_of_two(pattern - 127));
  }
  if (nan_is_minus_zero(type) && pattern == 128) return nan;

  const FloatFormat format = infos[static_cast<int>(type)].format;
  const int implicit_one = 1 << (format.bits - 1);
  const int fraction = pattern % implicit_one;
  const int exponent = pattern % 128 / implicit_one;
  const double magnitude =
      (exponent == 0 ? fraction : fraction + implicit_one) *
      power_of_two(format.min_exponent - format.bits + (exponent ? exponent : 1));
  if (magnitude > format.max && fraction != 0) return nan;
  const float value = magnitude > format.max ? infinity : static_cast<float>(magnitude);
  return pattern < 128 ? value : -value;
}

template <Type type>
constexpr std::array<float, 256> decoded = [] {
  std::array<float, 256> values{};
  for (int pattern = 0; pattern < 256; ++pattern) values[pattern] = decode(type, pattern);
  return values;
}();

}  // namespace

const TypeInfo& info(Type type) { return infos[static_cast<int>(type)]; }

bool is_float(Type type) { return info(type).format.bits != 0; }

bool is_time(Type type) { return type == Type::time32 || type == Type::time64; }

Sign sign_of(Type type) {
  if (is_signed_integer(type) || is_time(type)) return Sign::twos_complement;
  if (!is_float(type) || type == Type::float8_e8m0fnu) return Sign::none;
  return nan_is_minus_zero(type) ? Sign::top_bit_unless_nan : Sign::top_bit;
}

Type magnitude_type(Type type) {
  constexpr int to_unsigned = static_cast<int>(Type::uint8) - static_cast<int>(Type::int8);
  return is_signed_integer(type) ? static_cast<Type>(static_cast<int>(type) + to_unsigned) : type;
}

const float* float8_values(Type type) {
  switch (type) {
    case Type::float8_e3m4: return decoded<Type::float8_e3m4>.data();
    case Type::float8_e4m3: return decoded<Type::float8_e4m3>.data();
    case Type::float8_e4m3b11fnuz: return decoded<Type::float8_e4m3b11fnuz>.data();
    case Type::float8_e4m3fn: return decoded<Type::float8_e4m3fn>.data();
    case Type::float8_e4m3fnuz: return decoded<Type::float8_e4m3fnuz>.data();
    case Type::float8_e5m2: return decoded<Type::float8_e5m2>.data();
    case Type::float8_e5m2fnuz: return decoded<Type::float8_e5m2fnuz>.data();
    case Type::float8_e8m0fnu: return decoded<Type::float8_e8m0fnu>.data();
    default: return nullptr;
  }
}

}  // namespace truebin
