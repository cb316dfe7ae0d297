// Bins that grow: consecutive cells of the lattice of multiples of a power of two.
#pragma once

#include <cstddef>
#include <cstdint>

#include "edges/rule.hpp"

namespace truebin {

// Bin i is the cell from (first + i) * 2**exponent.
struct Lattice {
  std::int64_t first = 0;
  int exponent = 0;
  std::int64_t in_use = 0;  // The bins up to that of the highest value.

  // The finest on which `bins` cells hold both values, and whose edges are all float64 numbers.
  // With `from_zero` the lowest value is 0, and lies in the first bin on either closed side.
  static Lattice holding(const Exact& lowest, const Exact& highest, std::size_t bins, Closed closed,
                         bool from_zero);
};

// Takes the outer edges of bins on a lattice. Magnitudes from 2**1020 on are below or above them.
void apply_lattice(Type type, double low, double high, std::size_t bins, Closed closed,
                   Edges& edges, Table& table, Checkpoint checkpoint = {});

}  // namespace truebin
