// The bins of a growing axis. Their edges are consecutive multiples of a power of two. All the
// multiples form a lattice, and a cell is the interval between two neighbouring multiples.
#pragma once

#include <cstddef>
#include <cstdint>

#include "edges/rule.hpp"

namespace truebin {

// A choice of bins on a lattice. Bin i starts at (first + i) * 2**exponent.
struct Lattice {
  std::int64_t first = 0;
  int exponent = 0;
  std::int64_t in_use = 0;  // The number of bins up to and including the highest value's bin.

  // Returns the finest lattice on which `bins` cells hold both `lowest` and `highest`, and whose
  // edges are all float64 numbers. With `from_zero`, the lowest value is 0 and lies in the first
  // bin, whichever side is closed.
  static Lattice holding(const Exact& lowest, const Exact& highest, std::size_t bins, Closed closed,
                         bool from_zero);
};

// Fills in `edges` and `table` for bins on a lattice, whose outer edges are `low` and `high`. A
// value of magnitude 2**1020 or more always counts as below or above the bins.
void apply_lattice(Type type, double low, double high, std::size_t bins, Closed closed,
                   Edges& edges, Table& table, Checkpoint checkpoint = {});

}  // namespace truebin
