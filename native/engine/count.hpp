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

// Contiguous, and overwritten: int64, or float64 for float weights and for squares.
struct Totals {
  void* bins = nullptr;  // slices x bins
  void* flow = nullptr;  // slices x (missing, below, above); may be null.
};

struct Count {
  const Input& input;
  std::span<const Locator> locators;  // One for each dimension; none if there are `ranges`.
  const SliceRanges* ranges = nullptr;
  Totals totals;
  Totals squares = {};  // Of the weights, if wanted.
};

// Throws std::overflow_error if integer weights add up to more than int64 holds. Returns the
// strategy by which it counted, and `plain` for weights.
Strategy count(const Count& request, const Isa& isa, Team& team);

}  // namespace truebin
