// Finds the values of given ranks in each cell, without changing the input or copying much of it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "engine/keys.hpp"
#include "isa/isa.hpp"
#include "pool.hpp"

namespace truebin {

// A RankTable lists the ranks that are wanted of a cell, which depend on the cell's number of
// values. Ranks count from zero.
struct RankTable {
  std::span<const std::int64_t> counts;  // Numbers of values, ascending.
  const std::int64_t* ranks;             // A row of `width` ranks for each of `counts`.
  std::size_t width;

  // Returns the ranks for a cell of `count` values, or null if `count` is zero or has no row.
  const std::int64_t* row(std::size_t count) const {
    const auto found = std::ranges::lower_bound(counts, static_cast<std::int64_t>(count));
    if (count == 0 || found == counts.end() || *found != static_cast<std::int64_t>(count))
      return nullptr;
    return ranks + static_cast<std::size_t>(found - counts.begin()) * width;
  }
};

// Select describes one selection: its values, the wanted ranks and the output arrays.
struct Select {
  Ranked ranked;
  RankTable table;
  std::int64_t* counts;  // Receives the number of values in each cell.
  // Receives a key for each column of the table and each cell, at [column * cells + cell]. The keys
  // of a cell whose count has no row in the table are left unchanged.
  void* keys;
};

enum class Selection : std::uint8_t {
  network,    // Many short slices are sorted side by side.
  partition,  // A slice is copied and partitioned.
  brackets,   // One pass keeps the values near a sample's quantiles. A miss runs `buckets`.
  buckets,    // Passes count the keys in ever narrower ranges, until few enough are left to keep.
  missed_brackets,  // For tests: brackets that are too narrow.
};

void select(const Select& request, const Isa& isa, Team& team);

}  // namespace truebin
