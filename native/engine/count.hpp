// Counts an input, or sums its weights, into one histogram for each slice.
#pragma once

#include <cstddef>
#include <span>

#include "engine/input.hpp"
#include "engine/locator.hpp"
#include "engine/measure.hpp"
#include "engine/slice_ranges.hpp"
#include "engine/strategy.hpp"
#include "pool.hpp"

namespace truebin {

// Of the operand that is summarised; each is null if not wanted. A point whose value or weight is
// NaN, or whose weight is zero, is left out of these and of the count.
struct Summaries {
  void* sums = nullptr;          // Of value times weight, in float64.
  void* integer_sums = nullptr;  // The same in int64, where both are integers.
  void* scaled_sums = nullptr;   // The same in float64, with each factor times factor_scale.
  void* moments = nullptr;       // A Moments for each cell.
  void* extremes = nullptr;      // Likewise.
  void* exact_extremes = nullptr;
};

// The results are contiguous, and overwritten. Each slice has a cell for each bin, in row-major
// order. With `flow` a cell for missing points comes first, and each dimension has one more cell
// below its bins and one above.
struct Count {
  const Input& input;
  std::span<const Locator> locators;  // One for each dimension; none if there are `ranges`.
  const SliceRanges* ranges = nullptr;
  bool flow = false;
  void* sums = nullptr;     // int64, or float64 for float weights.
  void* squares = nullptr;  // Of the weights, in float64; null if not wanted.
  Summaries summaries = {};
  std::span<const Measurement> measurements = {};  // Made in the same pass, for each slice.
};

inline constexpr std::size_t flow_cells = 3;

// Throws std::overflow_error if integers add up to more than int64 holds. Returns the
// strategy by which it counted, which is `plain` for weights and records.
Strategy count(const Count& request, const Isa& isa, Team& team);

}  // namespace truebin
