// Finds the values of given ranks in each cell, without changing the input or copying much of it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "engine/keys.hpp"
#include "isa/isa.hpp"
#include "pool.hpp"

namespace truebin {

// The ranks that are wanted of a cell depend on how many values it has. They count from zero.
struct RankTable {
  std::span<const std::int64_t> counts;  // Ascending.
  const std::int64_t* ranks;             // A row for each of the counts.
  std::size_t width;

  // Null if the count is zero, or has no row.
  const std::int64_t* row(std::size_t count) const {
    const auto found = std::ranges::lower_bound(counts, static_cast<std::int64_t>(count));
    if (count == 0 || found == counts.end() || *found != static_cast<std::int64_t>(count))
      return nullptr;
    return ranks + static_cast<std::size_t>(found - counts.begin()) * width;
  }
};

struct Select {
  Ranked ranked;
  RankTable table;
  std::int64_t* counts;  // Of each cell.
  // For each column of the table, a key for each cell. Those of cells without a row are left alone.
  void* keys;
};

enum class Selection : std::uint8_t {
  network,    // Many short slices are sorted side by side.
  partition,  // A slice is copied and partitioned.
  brackets,   // One pass keeps the values near a sample's. If that misses, `buckets` follows.
  buckets,    // Passes count the keys in ever narrower ranges, until few enough are left to keep.
  missed_brackets,  // For tests: brackets that are too narrow.
};

void select(const Select& request, const Isa& isa, Team& team);

}  // namespace truebin
