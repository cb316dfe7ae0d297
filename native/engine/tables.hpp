// The building blocks of tallies: tables of empty cells, striped copies of a table, and the queues
// of the `partitioned` strategy.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "buffer.hpp"
#include "kernels/kernels.hpp"
#include "pool.hpp"

namespace truebin {

// Returns a table of empty cells. Filling it can be cancelled, because the system maps fresh pages
// as they are first written, which takes seconds for a large table.
template <class Cell>
Buffer<Cell> empty_cells(std::size_t size, Checkpoint checkpoint = {}) {
  Buffer<Cell> cells(size);
  checkpoint.in_stretches(size, [&](std::size_t begin, std::size_t end) {
    std::fill(cells.data() + begin, cells.data() + end, Cell{});
  });
  return cells;
}

// Returns the distance in cells between copies of a table. It is an odd number of cache lines, so
// that the copies of a cell fall into different cache sets.
template <class Cell>
constexpr std::size_t pitch_for(std::size_t cells) {
  constexpr std::size_t per_line = cache_line / sizeof(Cell);
  return ((cells + per_line - 1) / per_line | 1) * per_line;
}

// Adds `count` copies of a table to `sums`, and empties them.
template <class Cell>
void fold(Cell* copies, std::size_t count, std::size_t pitch, std::size_t size, Cell* sums) {
  for (std::size_t k = 0; k < count; ++k) {
    Cell* copy = copies + k * pitch;
    for (std::size_t i = 0; i < size; ++i) sums[i] += copy[i];
    std::fill_n(copy, size, Cell{});
  }
}

// Copies holds the striped copies of a table of counters. They are allocated on their first use.
class Copies {
 public:
  Copies(std::size_t size, std::size_t count)
      : size_(size), count_(count), pitch_(pitch_for<std::uint32_t>(size)) {}

  std::size_t pitch() const { return pitch_; }

  std::uint32_t* use() {
    if (counters_.size() == 0) counters_ = empty_cells<std::uint32_t>(count_ * pitch_);
    used_ = true;
    return counters_.data();
  }

  void fold_into(std::uint32_t* counters) {
    if (std::exchange(used_, false)) fold(counters_.data(), count_, pitch_, size_, counters);
  }

 private:
  std::size_t size_, count_, pitch_;
  bool used_ = false;
  Buffer<std::uint32_t> counters_;
};

// Queues holds the queues in which slots wait to be counted, on an instruction set that can
// partition. They are allocated on their first use.
class Queues {
 public:
  static std::size_t needed_for(std::size_t slots) {
    return (slots + Queue::slots - 1) / Queue::slots;
  }

  explicit Queues(std::size_t slots) : count_(needed_for(slots)) {}

  std::size_t count() const { return count_; }

  Queue* use() {
    if (queues_.size() == 0) queues_ = empty_cells<Queue>(count_);
    used_ = true;
    return queues_.data();
  }

  void fold_into(std::uint32_t* counters, const Kernels& kernels) {
    if (!std::exchange(used_, false)) return;
    for (std::size_t q = 0; q < count_; ++q)
      kernels.settle_queue(queues_[q], counters + q * Queue::slots);
  }

 private:
  std::size_t count_;
  bool used_ = false;
  Buffer<Queue> queues_;
};

}  // namespace truebin
