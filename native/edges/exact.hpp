// Numbers held exactly, and their rounding to floating-point formats.
#pragma once

#include "edges/big_int.hpp"
#include "types.hpp"

namespace truebin {

// The result of rounding an exact number to a floating-point format.
struct Rounded {
  double value;  // Infinite if the number overflows the format.
  int excess;    // The sign of the exact number minus `value`.
};

// The rational number numerator / denominator * 2**twos.
struct Ratio {
  BigInt numerator;
  BigInt denominator;
  int twos = 0;

  // Rounds the number once to `format`, with ties to even and with subnormals.
  Rounded nearest(const FloatFormat& format) const;

  struct Multiple {
    BigInt whole, remainder, divisor;
  };
  // Expresses the number as (whole + remainder / divisor) * 2**unit, with 0 <= remainder < divisor.
  Multiple in_units_of(int unit) const;
};

// The number mantissa * 2**twos * 5**fives. Any integer, binary float or decimal has this form.
struct Exact {
  BigInt mantissa;
  int twos = 0;
  int fives = 0;

  static Exact of(double value);
  Ratio ratio() const;
  bool is_whole() const;
  // Returns the mantissa that expresses the same number with the given exponents, which must not
  // exceed `twos` and `fives`.
  BigInt mantissa_at(int lower_twos, int lower_fives) const;
};

Exact operator+(const Exact& a, const Exact& b);
Exact operator-(const Exact& a, const Exact& b);

}  // namespace truebin
