// Counts the keys of each cell, or sums their weights, in the buckets of a few windows. A window is
// a range of keys.
//
// This is one pass of selection by repeated counts, for data that no single call can see whole.
#pragma once

#include <cstdint>

#include "engine/keys.hpp"
#include "isa/isa.hpp"
#include "pool.hpp"

namespace truebin {

struct WindowCount {
  Ranked ranked;
  // Each cell has a row with the first key of each of its windows, in ascending order. Any two
  // windows of a cell are either identical or disjoint.
  const std::int64_t* starts;
  std::size_t windows;  // The number of windows of each cell.
  int bits, shift;      // A window has 2**bits buckets, of 2**shift keys each.
  void* sums;  // A sum for each bucket, initially zero: int64, or float64 for float weights.
  // If not null, a flag for each value in row-major order, which is set if the value is in a
  // window.
  bool* is_inside;
};

// Makes the pass. Throws std::invalid_argument for a weight that is negative or not finite, except
// that with locators a NaN weight drops its point. Each thread adds float weights by compensated
// summation, as if they were rounded only at the end.
void count_windows(const WindowCount& request, const Isa& isa, Team& team);

}  // namespace truebin
