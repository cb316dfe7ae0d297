// Applies the binning rule to one slice's bounds, and records the slice's edges.
#include "engine/slice_ranges.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stdexcept>

#include "edges/lattice.hpp"

namespace truebin {
namespace {

// Copies a table's thresholds into the slice's row, converted from the table's working type back to
// float64 or int64. The rest of the row is filled with zeros.
template <class Value>
void widen(const Table& table, void* rows, std::size_t slice) {
  const std::size_t length = table.bins() + 1;
  const auto write = [&]<class Wide>(Wide shift) {
    const Value* thresholds = table.thresholds<Value>();
    Wide* row = static_cast<Wide*>(rows) + slice * length;
    Wide* rest = std::transform(thresholds, thresholds + table.size(), row,
                                [&](Value one) { return static_cast<Wide>(one) + shift; });
    std::fill(rest, row + length, Wide{});
  };
  const bool lost_shift = table.type() == Type::uint64 && table.working() != Working::i64;
  is_float(table.type()) ? write(0.0) : write(std::int64_t{lost_shift ? INT64_MIN : 0});
}

}  // namespace

Bound bound_at(const void* numbers, Type type, std::size_t index) {
  if (type == Type::int64) return Bound(Exact{static_cast<const std::int64_t*>(numbers)[index]});
  if (type == Type::uint64)
    return Bound(Exact{BigInt::from_unsigned(static_cast<const std::uint64_t*>(numbers)[index])});
  const double number = static_cast<const double*>(numbers)[index];
  if (!std::isfinite(number)) throw std::invalid_argument("range must be finite");
  return Bound(number);
}

void SliceRanges::apply(Type type, std::size_t slice, Edges& scratch, Table& table,
                        Checkpoint checkpoint) const {
  if (on_lattice) {
    const double low = static_cast<const double*>(lows)[slice],
                 high = static_cast<const double*>(highs)[slice];
    if (!(low < high && std::isfinite(high - low)))
      throw std::invalid_argument("range must be finite");
    return apply_lattice(type, low, high, bins, closed, scratch, table, checkpoint);
  }
  apply_rule(type, bound_at(lows, low_type, slice), bound_at(highs, high_type, slice), bins, closed,
             scratch, table, checkpoint);
  const auto record = [&]<class T>(const Buffer<T>& shown) {
    T* row = static_cast<T*>(edges) + slice * (bins + 1);
    checkpoint.in_stretches(bins + 1, [&](std::size_t begin, std::size_t end) {
      std::copy(shown.data() + begin, shown.data() + end, row + begin);
    });
  };
  is_time(type) ? record(scratch.ticks) : record(scratch.values);
  single[slice] = scratch.single;
  exact_widths[slice] = scratch.exact_width;
}

Working SliceRanges::tabulate(Type type, std::size_t slices, void* rows, std::int64_t* reached,
                              Checkpoint checkpoint) const {
  Edges scratch;
  Table table;
  Working widest = Working::f32;
  for (std::size_t slice = 0; slice < slices; ++slice) {
    checkpoint.pass(slice);
    apply(type, slice, scratch, table, checkpoint);
    switch (table.working()) {
      case Working::f32: widen<float>(table, rows, slice); break;
      case Working::f64: widen<double>(table, rows, slice); break;
      case Working::i64: widen<std::int64_t>(table, rows, slice); break;
    }
    reached[slice] = static_cast<std::int64_t>(table.size());
    widest = std::max(widest, table.working());
  }
  return widest;
}

}  // namespace truebin
