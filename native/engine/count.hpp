// Counts the points of an input, or sums their weights, into one histogram for each slice.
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

// Summaries points to the output arrays for the statistics of `Input::summarised`. A pointer is
// null if its statistic is not wanted. A point whose summarised value or weight is NaN, or whose
// weight is zero, is left out of both the statistics and the count of its bin.
struct Summaries {
  void* sums = nullptr;            // Sums of value times weight, in float64.
  void* integer_sums = nullptr;    // The same in int64, if values and weights are integers.
  void* scaled_sums = nullptr;     // The same in float64, with each factor times factor_scale.
  void* moments = nullptr;         // A Moments for each cell.
  void* extremes = nullptr;        // An Extremes for each cell.
  void* exact_extremes = nullptr;  // An ExactExtremes for each cell.
};

// Count describes one count: its input, its bins and its output arrays. The outputs are contiguous,
// and are overwritten. Each slice has a cell for each bin, in row-major order. With `flow`, a cell
// for missing points comes first, and each dimension has one more cell below its bins and one
// above.
struct Count {
  const Input& input;
  std::span<const Locator> locators;    // One for each dimension; none if there are `ranges`.
  const SliceRanges* ranges = nullptr;  // Set if each slice has its own range.
  bool flow = false;
  void* sums = nullptr;     // Counts or sums of weights: int64, or float64 for float weights.
  void* squares = nullptr;  // Sums of squared weights, in float64; null if not wanted.
  Summaries summaries = {};
  // The minima and maxima to find for each slice in the same pass.
  std::span<const Measurement> measurements = {};
};

inline constexpr std::size_t flow_cells = 3;

// Carries out a count. Returns the strategy that it used, which is `plain` if there are weights or
// if a record holds the count. Throws std::overflow_error if a sum of integers does not fit int64.
Strategy count(const Count& request, const Isa& isa, Team& team);

}  // namespace truebin
