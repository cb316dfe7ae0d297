// Exact sums and correctly rounded quotients.
#include "edges/exact.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace truebin {

Ratio::Multiple Ratio::in_units_of(int unit) const {
  const BigInt divisor = denominator << std::max(unit - twos, 0);
  const auto [whole, remainder] = (numerator << std::max(twos - unit, 0)).divide(divisor);
  return {whole, remainder, divisor};
}

Rounded Ratio::nearest(const FloatFormat& format) const {
  const int sign = numerator.sign();
  if (sign == 0) return {0.0, 0};
  if (sign < 0) {
    const Rounded mirrored = Ratio{-numerator, denominator, twos}.nearest(format);
    return {0.0 - mirrored.value, -mirrored.excess};
  }
  // Compute 60 or 61 bits of the quotient, or fewer if the format's subnormals end sooner.
  const int finest_ulp = format.min_exponent - format.bits + 1;
  const int unit =
      std::max(numerator.bit_length() - denominator.bit_length() + twos - 60, finest_ulp - 2);
  const Multiple multiple = in_units_of(unit);
  const std::uint64_t bits = multiple.whole.bits_from(0);
  const int ulp = std::max(unit + static_cast<int>(std::bit_width(bits)) - format.bits, finest_ulp);

  const std::uint64_t half = std::uint64_t{1} << (ulp - unit - 1);
  const std::uint64_t kept = bits >> (ulp - unit);
  const std::uint64_t dropped = (bits & (2 * half - 1)) | (multiple.remainder.sign() != 0);
  const bool up = dropped > half || (dropped == half && kept % 2 == 1);
  const double value = std::ldexp(static_cast<double>(kept + up), ulp);
  if (value > format.max) return {std::numeric_limits<double>::infinity(), -1};
  return {value, up ? -1 : dropped != 0};
}

Exact Exact::of(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const int exponent = bits >> 52 & 0x7FF;
  const std::uint64_t implicit_one = std::uint64_t{1} << 52;
  const std::uint64_t significand = bits % implicit_one + (exponent ? implicit_one : 0);
  if (significand == 0) return {};
  const int zeros = std::countr_zero(significand);
  const auto odd = static_cast<std::int64_t>(significand >> zeros);
  return {bits >> 63 ? -odd : odd, std::max(exponent, 1) - 1075 + zeros, 0};
}

BigInt Exact::mantissa_at(int lower_twos, int lower_fives) const {
  BigInt scaled = mantissa << (twos - lower_twos);
  scaled.multiply_by_power_of_five(fives - lower_fives);
  return scaled;
}

Ratio Exact::ratio() const {
  Ratio result{mantissa, 1, twos};
  (fives < 0 ? result.denominator : result.numerator).multiply_by_power_of_five(std::abs(fives));
  return result;
}

bool Exact::is_whole() const {
  return (twos >= 0 && fives >= 0) || ratio().in_units_of(0).remainder.sign() == 0;
}

Exact operator+(const Exact& a, const Exact& b) {
  const int twos = std::min(a.twos, b.twos), fives = std::min(a.fives, b.fives);
  return {a.mantissa_at(twos, fives) + b.mantissa_at(twos, fives), twos, fives};
}

Exact operator-(const Exact& a, const Exact& b) { return a + Exact{-b.mantissa, b.twos, b.fives}; }

}  // namespace truebin
