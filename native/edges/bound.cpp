// Finds the short decimal, if any, that a float bound was rounded from.
#include "edges/bound.hpp"

#include <cmath>
#include <cstdlib>

namespace truebin {
namespace {

// The limits for recognising a decimal in a float of one type.
struct Decimals {
  Type type;
  int digits;      // The number of decimal digits that always survive a round trip.
  int fast_shift;  // The largest power of ten for which float64 arithmetic decides correctly.
};
constexpr Decimals single_decimals{Type::float32, 6, 12};
constexpr Decimals double_decimals{Type::float64, 15, 22};

constexpr double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

double shifted(double value, int shift) {
  return shift < 0 ? value / powers_of_ten[-shift] : value * powers_of_ten[shift];
}

// Returns the integer nearest to value * 10**shift.
std::int64_t digits_of(double value, int shift, const Decimals& decimals) {
  if (std::abs(shift) <= decimals.fast_shift) return std::llround(shifted(value, shift));
  const Exact exact = Exact::of(value);
  const auto halves = Exact{exact.mantissa, exact.twos + shift, shift}.ratio().in_units_of(-1);
  const auto doubled = static_cast<std::int64_t>(halves.whole.bits_from(0));
  const bool tie_to_lower = halves.remainder.sign() == 0 && (doubled & 3) == 1;
  return (doubled + !tie_to_lower) >> 1;
}

// Returns the decimal of at most `decimals.digits` digits that rounds to `value`, if there is one.
std::optional<Exact> decimal_of(double value, const Exact& exact, const Decimals& decimals) {
  const FloatFormat& format = info(decimals.type).format;
  const int bits = exact.mantissa.bit_length();
  // A value with few significant bits is taken as an intended binary fraction. A value with more
  // bits than the format has cannot have been rounded to the format.
  if (bits <= format.bits / 2 || bits > format.bits) return std::nullopt;

  const double log10_of_two = 0.30102999566398120;
  const int leading_power = static_cast<int>(std::floor((bits - 1 + exact.twos) * log10_of_two));
  int shift = decimals.digits - 1 - leading_power;
  std::int64_t digits = digits_of(value, shift, decimals);
  if (static_cast<double>(std::abs(digits)) > powers_of_ten[decimals.digits]) {
    digits = digits_of(value, --shift, decimals);
  }

  double read_back;
  if (std::abs(shift) <= decimals.fast_shift) {
    read_back = shifted(static_cast<double>(digits), -shift);
    if (decimals.type == Type::float32) read_back = static_cast<float>(read_back);
  } else {
    read_back = Exact{digits, -shift, -shift}.ratio().nearest(format).value;
  }
  if (read_back != value) return std::nullopt;
  for (; digits % 10 == 0; --shift) digits /= 10;  // Small denominators keep the grid fast.
  return Exact{digits, -shift, -shift};
}

}  // namespace

Exact Bound::as_typed(Type precision) const {
  if (!float_) return exact_;
  if (precision == Type::float32) {
    if (const auto decimal = decimal_of(*float_, exact_, single_decimals)) return *decimal;
  }
  return decimal_of(*float_, exact_, double_decimals).value_or(exact_);
}

double Bound::as_stored(Type type) const {
  double stored;
  if (float_ && type == Type::float64) {
    stored = *float_;
  } else if (float_ && type == Type::float32) {
    stored = static_cast<float>(*float_);
  } else {
    stored = exact_.ratio().nearest(info(type).format).value;
  }
  return std::isfinite(stored) ? stored : exact_.ratio().nearest(info(Type::float64).format).value;
}

}  // namespace truebin
