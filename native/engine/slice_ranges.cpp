// Applies the rule to one slice's bounds and records its edges.
#include "engine/slice_ranges.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stdexcept>

#include "edges/lattice.hpp"

namespace truebin {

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

}  // namespace truebin
