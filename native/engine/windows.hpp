// Counts or weighs the keys of each cell in the buckets of a few windows.
//
// This is one pass of selecting by repeated counts, for data that no single call can see.
#pragma once

#include <cstdint>

#include "engine/keys.hpp"
#include "isa/isa.hpp"
#include "pool.hpp"

namespace truebin {

struct WindowCount {
  Ranked ranked;
  // Each cell's row has the first keys of its windows, ascending. Two are the same, or disjoint.
  const std::int64_t* starts;
  std::size_t windows;
  int bits, shift;  // A window has 2**bits buckets, of 2**shift keys each.
  void* sums;       // For each bucket, starting at zero: int64, or float64 for float weights.
  bool* is_inside;  // If not null, it is set for each value in a window, in the order of the input.
};

// Throws std::invalid_argument for a weight that is negative or not finite, except that with
// locators NaN drops its point. Floats are summed as if they were rounded only at the end.
void count_windows(const WindowCount& request, const Isa& isa, Team& team);

}  // namespace truebin
