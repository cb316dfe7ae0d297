// Counts an input, or sums its weights, into one histogram for each slice.
#pragma once

#include <cstddef>
#include <span>

#include "engine/input.hpp"
#include "engine/locator.hpp"
#include "engine/slice_ranges.hpp"
#include "engine/strategy.hpp"
#include "pool.hpp"

namespace truebin {

// Of the operand that is summarised; each is null if not wanted. A point whose value or weight is
// NaN, or whose weight is zero, is left out of these and of the count.
struct Summaries {
  void* sums = nullptr;        // Of value times weight, in float64.
  void* whole_sums = nullptr;  // The same in int64, where both are integers.
  void* spreads = nullptr;     // A Spread for each cell.
  void* extremes = nullptr;    // Likewise.
};

// The results are contiguous, and overwritten. Each slice has a cell for each bin, and with `flow`
// three more, in the order of the slots: missing, below, the bins, above.
struct Count {
  const Input& input;
  std::span<const Locator> locators;  // One for each dimension; none if there are `ranges`.
  const SliceRanges* ranges = nullptr;
  bool flow = false;
  void* sums = nullptr;     // int64, or float64 for float weights.
  void* squares = nullptr;  // Of the weights, in float64; null if not wanted.
  Summaries summaries = {};
};

inline constexpr std::size_t flow_cells = 3;

// Throws std::overflow_error if integers add up to more than int64 holds. Returns the
// strategy by which it counted, and `plain` for weights.
Strategy count(const Count& request, const Isa& isa, Team& team);

}  // namespace truebin
