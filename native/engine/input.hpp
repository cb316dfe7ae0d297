// Describes the input of a call: strided arrays that all have the same shape.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "types.hpp"

namespace truebin {

inline constexpr std::size_t max_dimensions = 64;

// An Operand is one strided array. Its shape is in the Input.
struct Operand {
  const std::byte* data;
  const std::ptrdiff_t* strides;  // In bytes; for Type::bit, in bits.
  Type type;
  bool swapped = false;          // The byte order is not the native one.
  std::ptrdiff_t first_bit = 0;  // For Type::bit, the offset of the first element, in bits.
  Sign dropped_sign = Sign::none;

  // Makes readers return the absolute values in place of the stored values.
  void take_magnitudes() {
    dropped_sign = sign_of(type);
    type = magnitude_type(type);
  }
};

// A Mask has a flag for each point, which says whether the point is dropped.
struct Mask {
  Operand flags;    // Bits or bytes.
  bool drop_when;   // The value of the flag that drops a point.
  bool as_missing;  // A dropped point is counted as missing, rather than not at all.
};

struct Input {
  std::span<const std::ptrdiff_t> shape;
  std::size_t kept = 0;  // The number of leading axes that index slices; the rest are reduced.
  std::span<const Operand> values;   // One for each dimension of the histogram.
  std::span<const Mask> masks = {};  // If two masks drop a point, the later one decides how.
  std::optional<Operand> weights = {};
  std::optional<Operand> summarised = {};  // The values of which each bin gets statistics.
};

}  // namespace truebin
