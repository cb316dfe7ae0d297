// Adds cells together: the threads' cells into the result, one result to another, and neighbouring
// bins into a wider bin.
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

// total_of converts a tally's cell to the type that the result holds.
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

// Adds two arrays of cells, element by element. The overload for int64 throws on overflow.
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

// A Move sends each bin i from `start` up to `stop` to the bin `to + (i - start + phase) / factor`.
struct Move {
  std::int64_t start, stop, to, factor, phase;

  bool fits(std::int64_t source_bins, std::int64_t target_bins) const {
    if (start == stop) return start == 0 && to == 0;
    return 0 <= start && start < stop && stop <= source_bins && 0 <= phase && phase < factor &&
           factor <= INT64_MAX - source_bins && 0 <= to &&
           (stop - 1 - start + phase) / factor < target_bins - to;
  }
};

// A Mover adds the bins of one row to the bins of another, as a Move directs. Each bin consists of
// `inner` consecutive cells.
template <class Cell>
class Mover {
 public:
  Mover(std::int64_t inner, Checkpoint checkpoint) : inner_(inner), checkpoint_(checkpoint) {}

  void add(const Move& move, const Cell* source, Cell* target) {
    if (move.factor == 1) {  // The bins only shift, so the additions can be vectorised.
      const Cell* from = source + move.start * inner_;
      Cell* to = target + move.to * inner_;
      const auto count = static_cast<std::size_t>((move.stop - move.start) * inner_);
      checkpoint_.pass(steps_++);
      return checkpoint_.in_stretches(count, [&](std::size_t begin, std::size_t end) {
        add_cells(to + begin, from + begin, end - begin, to + begin);
      });
    }
    std::int64_t begin = move.start, length = move.factor - move.phase;
    for (std::int64_t to = move.to; begin < move.stop; ++to, length = move.factor) {
      const std::int64_t end = std::min(begin + length, move.stop);
      for (std::int64_t i = 0; i < inner_; ++i) {
        Cell& cell = target[to * inner_ + i];
        auto sum = exact(cell);
        for (std::int64_t bin = begin; bin < end; ++bin) {
          sum += exact(source[bin * inner_ + i]);
          checkpoint_.pass(steps_++);
        }
        cell = total_of(sum);
      }
      begin = end;
    }
  }

 private:
  // Integers are summed in 128 bits, so that only a total can overflow.
  static auto exact(const Cell& cell) {
    if constexpr (std::is_same_v<Cell, std::int64_t>) {
      return WideSum{static_cast<std::uint64_t>(cell), cell >> 63};
    } else {
      return cell;
    }
  }

  std::int64_t inner_;
  Checkpoint checkpoint_;
  std::size_t steps_ = 0;
};

// An Output is one array of results, with the function that computes its element from a cell.
// `data` is null if the result is not wanted.
template <class Read>
struct Output {
  void* data;
  Read read;
};
template <class Read>
Output(void*, Read) -> Output<Read>;

inline auto totals(void* data) {
  return Output{data, [](const auto& cell) { return total_of(cell); }};
}

// A Merge adds up the threads' cells for one slice, writes the totals to the results, and leaves
// the threads' cells empty.
class Merge {
 public:
  // With `accumulate`, the totals are added to the results instead of overwriting them.
  Merge(std::size_t slice, std::size_t bins, bool flow, bool accumulate)
      : slots_(bins + extra_slots),
        first_slot_(flow ? missing_slot : first_bin_slot),
        cells_(flow ? bins + flow_cells : bins),
        start_(slice * cells_),
        accumulate_(accumulate) {}

  // Adds the sources in their given order. A large table is divided among up to `parts` threads,
  // each of which takes stretches of the bins.
  template <class Cell, class... Outputs>
  void run(Team& team, std::size_t parts, std::span<Cell* const> sources,
           const Outputs&... outputs) const {
    parts = std::min(parts, cells_ / (2 * stretch) + 1);
    Chunks chunks(team, cells_, stretch, parts);
    team.run(parts, [&](std::size_t part) {
      chunks.for_each(part, [&](std::size_t begin, std::size_t end) {
        Cell* sums = sources[0] + first_slot_;
        for (Cell* source : sources.subspan(1)) {
          for (std::size_t i = begin; i < end; ++i)
            sums[i] += std::exchange(source[first_slot_ + i], Cell{});
        }
        (write(sums, begin, end, outputs), ...);
        std::fill(sums + begin, sums + end, Cell{});
      });
    });
    for (Cell* source : sources) {
      std::fill_n(source, first_slot_, Cell{});
      std::fill(source + first_slot_ + cells_, source + slots_, Cell{});
    }
  }

 private:
  static constexpr std::size_t stretch = 1 << 14;

  template <class Cell, class Read>
  void write(const Cell* sums, std::size_t begin, std::size_t end,
             const Output<Read>& output) const {
    if (!output.data) return;
    using Total = decltype(output.read(*sums));
    Total* to = static_cast<Total*>(output.data) + start_;
    if (accumulate_) {
      for (std::size_t i = begin; i < end; ++i) {
        const Total more = output.read(sums[i]);
        add_cells(to + i, &more, 1, to + i);
      }
    } else {
      for (std::size_t i = begin; i < end; ++i) to[i] = output.read(sums[i]);
    }
  }

  std::size_t slots_, first_slot_, cells_, start_;
  bool accumulate_;
};

}  // namespace truebin
