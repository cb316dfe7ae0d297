// Adds cells together: the threads' into the result, which leaves them empty, and two results.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "engine/cells.hpp"
#include "engine/count.hpp"

namespace truebin {

inline std::int64_t total_of(std::uint32_t count) { return count; }
template <class Cell>
Cell total_of(const Cell& cell) {
  return cell;
}
inline void require_int64(bool fits) {
  if (!fits) throw std::overflow_error("values or weights add up to more than int64 holds");
}
inline std::int64_t total_of(const WideSum& sum) {
  const auto total = static_cast<std::int64_t>(sum.low);
  require_int64(sum.high == total >> 63);
  return total;
}

// Joins the results of two counts.
template <class Cell>
void add_cells(const Cell* a, const Cell* b, std::size_t count, Cell* sums) {
  for (std::size_t i = 0; i < count; ++i) {
    Cell sum = a[i];
    sums[i] = sum += b[i];
  }
}
inline void add_cells(const std::int64_t* a, const std::int64_t* b, std::size_t count,
                      std::int64_t* sums) {
  std::int64_t wrapped = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto sum = static_cast<std::int64_t>(static_cast<std::uint64_t>(a[i]) + b[i]);
    wrapped |= (a[i] ^ sum) & (b[i] ^ sum);
    sums[i] = sum;
  }
  require_int64(wrapped >= 0);
}

template <class Cell>
class Merge {
 public:
  // The sources are added in order. With `accumulate`, so is what the result holds already.
  Merge(std::span<Cell* const> sources, void* totals, std::size_t slice, std::size_t bins,
        bool flow, bool accumulate)
      : sources_(sources),
        slots_(bins + extra_slots),
        first_slot_(flow ? missing_slot : first_bin_slot),
        cells_(flow ? bins + flow_cells : bins),
        accumulate_(accumulate),
        totals_(static_cast<Total*>(totals) + slice * cells_) {}

  // Large tables are divided among the threads by bins.
  void run(Team& team, std::size_t parts) const {
    parts = std::min(parts, cells_ / (2 * stretch) + 1);
    Chunks chunks(team, cells_, stretch, parts);
    team.run(parts, [&](std::size_t part) {
      chunks.for_each(part, [&](std::size_t begin, std::size_t end) {
        move(first_slot_ + begin, end - begin, totals_ + begin);
      });
    });
    move(0, first_slot_, nullptr);
    move(first_slot_ + cells_, slots_ - first_slot_ - cells_, nullptr);
  }

 private:
  using Total = decltype(total_of(Cell{}));
  static constexpr std::size_t stretch = 1 << 14;

  void move(std::size_t first_slot, std::size_t count, Total* to) const {
    Cell* sum = sources_[0] + first_slot;
    for (Cell* source : sources_.subspan(1)) {
      for (std::size_t i = 0; i < count; ++i)
        sum[i] += std::exchange(source[first_slot + i], Cell{});
    }
    if (to && accumulate_) {
      for (std::size_t i = 0; i < count; ++i) {
        const Total more = total_of(sum[i]);
        add_cells(to + i, &more, 1, to + i);
      }
    } else if (to) {
      for (std::size_t i = 0; i < count; ++i) to[i] = total_of(sum[i]);
    }
    std::fill_n(sum, count, Cell{});
  }

  std::span<Cell* const> sources_;
  std::size_t slots_, first_slot_, cells_;
  bool accumulate_;
  Total* totals_;
};

}  // namespace truebin
