// Applies the rule to one slice's bounds and records its edges.
#include "engine/slice_ranges.hpp"

#include <cmath>
#include <cstdint>
#include <cstring>
#include <stdexcept>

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
                        Team& team) const {
  apply_rule(type, bound_at(lows, low_type, slice), bound_at(highs, high_type, slice), bins, closed,
             scratch, table, Checkpoint(team));
  const std::size_t bytes = (bins + 1) * 8;
  const void* shown =
      is_time(type) ? static_cast<const void*>(scratch.ticks.data()) : scratch.values.data();
  std::memcpy(static_cast<std::byte*>(edges) + slice * bytes, shown, bytes);
  single[slice] = scratch.single;
  exact_widths[slice] = scratch.exact_width;
}

}  // namespace truebin
