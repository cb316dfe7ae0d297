// Adds the threads' settled cells into the result, and leaves them zero.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "engine/count.hpp"

namespace truebin {

inline WideSum& operator+=(WideSum& sum, const WideSum& other) {
  sum.low += other.low;
  sum.high += other.high + (sum.low < other.low);
  return sum;
}

inline std::int64_t total_of(std::uint32_t count) { return count; }
inline double total_of(double sum) { return sum; }
inline std::int64_t total_of(const WideSum& sum) {
  const auto total = static_cast<std::int64_t>(sum.low);
  if (sum.high != total >> 63) throw std::overflow_error("weights add up to more than int64 holds");
  return total;
}

template <class Cell>
class Merge {
 public:
  // The sources are added in order. With `accumulate`, so is what the result holds already.
  Merge(std::span<Cell* const> sources, const Totals& totals, std::size_t slice, std::size_t bins,
        bool accumulate)
      : sources_(sources),
        bins_(bins),
        accumulate_(accumulate),
        bin_totals_(static_cast<Total*>(totals.bins) + slice * bins),
        flow_totals_(totals.flow ? static_cast<Total*>(totals.flow) + slice * 3 : nullptr) {}

  // Large tables are divided among the threads by bins.
  void run(Team& team, std::size_t parts) const {
    parts = std::min(parts, bins_ / (2 * stretch) + 1);
    Chunks chunks(team, bins_, stretch, parts);
    team.run(parts, [&](std::size_t part) {
      chunks.for_each(part, [&](std::size_t begin, std::size_t end) {
        move(first_bin_slot + begin, end - begin, bin_totals_ + begin);
      });
    });
    const std::size_t above_slot = first_bin_slot + bins_;
    move(missing_slot, 2, flow_totals_);
    move(above_slot, 1, flow_totals_ ? flow_totals_ + 2 : nullptr);
    move(above_slot + 1, 1, nullptr);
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
      for (std::size_t i = 0; i < count; ++i) to[i] += total_of(sum[i]);
    } else if (to) {
      for (std::size_t i = 0; i < count; ++i) to[i] = total_of(sum[i]);
    }
    std::fill_n(sum, count, Cell{});
  }

  std::span<Cell* const> sources_;
  std::size_t bins_;
  bool accumulate_;
  Total* bin_totals_;
  Total* flow_totals_;
};

}  // namespace truebin
