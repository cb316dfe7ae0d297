// Numbers held exactly, and their rounding to floating-point formats.
#pragma once

#include "edges/big_int.hpp"
#include "types.hpp"

namespace truebin {

struct Rounded {
  double value;  // Infinite when it is beyond the format's largest number.
  int excess;    // The sign of the exact number minus `value`.
};

// numerator / denominator * 2**twos
struct Ratio {
  BigInt numerator;
  BigInt denominator;
  int twos = 0;

  // Rounds once, with ties to even and subnormals kept.
  Rounded nearest(const FloatFormat& format) const;

  struct Multiple {
    BigInt whole, remainder, divisor;
  };
  // The number as (whole + remainder / divisor) * 2**unit, with 0 <= remainder < divisor.
  Multiple in_units_of(int unit) const;
};

// mantissa * 2**twos * 5**fives: any integer, binary float or decimal.
struct Exact {
  BigInt mantissa;
  int twos = 0;
  int fives = 0;

  static Exact of(double value);
  Ratio ratio() const;
  bool is_whole() const;
  // The mantissa that goes with smaller exponents.
  BigInt mantissa_at(int lower_twos, int lower_fives) const;
};

Exact operator+(const Exact& a, const Exact& b);
Exact operator-(const Exact& a, const Exact& b);

}  // namespace truebin
