// The exact rule of docs/rule.md, which turns a number type, two bounds and a bin count into edges
// and thresholds.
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
  Buffer<std::int64_t> ticks;  // The edges of time data, returned in place of `values`.
  bool single = false;         // Whether the edges were rounded to float32.
  // The width of a bin if values are compared with unrounded edges, and otherwise NaN.
  double exact_width = 0;
};

// Fills in `edges` and `table` for `bins` equally wide bins from `lo` to `hi`. Equal bounds are
// moved apart, as for constant data. Throws std::invalid_argument if lo > hi.
void apply_rule(Type type, const Bound& lo, const Bound& hi, std::size_t bins, Closed closed,
                Edges& edges, Table& table, Checkpoint checkpoint = {});

}  // namespace truebin
