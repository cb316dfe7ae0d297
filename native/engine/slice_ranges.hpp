// A range of its own for each slice, turned into a table when the slice is reached.
#pragma once

#include <cstddef>
#include <cstdint>

#include "edges/rule.hpp"

namespace truebin {

// One of an array of float64, int64 or uint64 numbers, as a bound.
Bound bound_at(const void* numbers, Type type, std::size_t index);

struct SliceRanges {
  // Contiguous, with one bound for each slice.
  const void* lows;
  const void* highs;
  Type low_type, high_type;
  std::size_t bins;
  Closed closed;
  bool on_lattice;  // The bounds are then float64, and the rule does not apply.

  // Written for each slice, unless on a lattice: bins + 1 edges (float64, or int64 for times), and
  // the two facts about them that Edges holds.
  void* edges;
  bool* single;
  double* exact_widths;

  void apply(Type type, std::size_t slice, Edges& scratch, Table& table,
             Checkpoint checkpoint) const;

  // Builds all tables at once, for kernels that run elsewhere. Each is a row of bins + 1, as
  // Table::assign_thresholds takes them, with zeros after those that are `reached`. Returns the
  // narrowest working type that serves them all.
  Working tabulate(Type type, std::size_t slices, void* rows, std::int64_t* reached,
                   Checkpoint checkpoint) const;
};

}  // namespace truebin
