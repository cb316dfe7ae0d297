// The binning rule: from a type, two bounds and a bin count to edges and thresholds.
#pragma once

#include <cstddef>
#include <cstdint>

#include "buffer.hpp"
#include "edges/bound.hpp"
#include "edges/table.hpp"
#include "pool.hpp"

namespace truebin {

// The edges as they are handed back to the caller.
struct Edges {
  Buffer<double> values;
  Buffer<std::int64_t> ticks;  // For times only, in place of `values`.
  bool single = false;         // They were rounded to float32.
  double exact_width = 0;      // Where values met the unrounded edges; NaN elsewhere.
};

// Equal bounds are moved apart as for constant data; lo > hi is std::invalid_argument.
void apply_rule(Type type, const Bound& lo, const Bound& hi, std::size_t bins, Closed closed,
                Edges& edges, Table& table, Checkpoint checkpoint = {});

}  // namespace truebin
