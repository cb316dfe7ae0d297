// What a call reads: strided arrays of one shape.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "types.hpp"

namespace truebin {

inline constexpr std::size_t max_dimensions = 64;

struct Operand {
  const std::byte* data;
  const std::ptrdiff_t* strides;  // In bytes; for Type::bit, in bits.
  Type type;
  bool swapped = false;
  std::ptrdiff_t first_bit = 0;
  Sign dropped_sign = Sign::none;

  // Has the absolute values read in place of the stored ones.
  void take_magnitudes() {
    dropped_sign = sign_of(type);
    type = magnitude_type(type);
  }
};

struct Mask {
  Operand flags;    // Bits or bytes.
  bool drop_when;   // The flag that drops a value.
  bool as_missing;  // A dropped value is counted as missing, rather than not at all.
};

struct Input {
  std::span<const std::ptrdiff_t> shape;
  std::size_t kept = 0;  // The leading axes that tell slices apart; the rest are reduced.
  std::span<const Operand> values;   // One for each dimension of the histogram.
  std::span<const Mask> masks = {};  // Where two drop a value, the later decides how.
  std::optional<Operand> weights = {};
  std::optional<Operand> summarised = {};  // Of which each bin gets statistics.
};

}  // namespace truebin
