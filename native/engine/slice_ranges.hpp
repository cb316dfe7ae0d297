// Gives each slice its own range. A slice's table of thresholds is built when the slice is reached.
#pragma once

#include <cstddef>
#include <cstdint>

#include "edges/rule.hpp"

namespace truebin {

// Returns element `index` of an array of float64, int64 or uint64 as a Bound.
Bound bound_at(const void* numbers, Type type, std::size_t index);

struct SliceRanges {
  // The bounds are contiguous arrays, with one element for each slice.
  const void* lows;
  const void* highs;
  Type low_type, high_type;
  std::size_t bins;
  Closed closed;
  // If set, the bounds are float64 edges of a Lattice, and the binning rule does not apply.
  bool on_lattice;

  // These outputs are written for each slice, unless `on_lattice` is set: bins + 1 edges (float64,
  // or int64 for times), Edges::single and Edges::exact_width.
  void* edges;
  bool* single;
  double* exact_widths;

  // Builds the table of one slice, and writes the slice's outputs.
  void apply(Type type, std::size_t slice, Edges& scratch, Table& table,
             Checkpoint checkpoint) const;

  // Builds the tables of all slices at once, for kernels that run outside the core. Each slice gets
  // a row of bins + 1 thresholds, in the form that Table::assign_thresholds takes. reached[slice]
  // gets the number of thresholds that some value can reach, and the rest of the row is zero.
  // Returns the narrowest working type that serves all the tables.
  Working tabulate(Type type, std::size_t slices, void* rows, std::int64_t* reached,
                   Checkpoint checkpoint) const;
};

}  // namespace truebin
