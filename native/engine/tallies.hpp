// One thread's private counters for one slice.
//
// Each kind takes blocks through `add`, which may leave increments for the caller to carry out.
// After those and `settle` it has one cell for each slot. Whoever takes the cells zeroes them, and
// the tally is then ready for the next slice.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "buffer.hpp"
#include "engine/cells.hpp"
#include "engine/locator.hpp"
#include "engine/strategy.hpp"

namespace truebin {

// Copies of a table of counters, which exist only once a block has needed them.
class Copies {
 public:
  Copies(std::size_t size, std::size_t count);

  std::size_t pitch() const { return pitch_; }
  std::uint32_t* use();
  void fold_into(std::uint32_t* counters);

 private:
  std::size_t size_, count_, pitch_;
  bool used_ = false;
  Buffer<std::uint32_t> counters_;
};

// The queues in front of a table of counters, for an instruction set that partitions.
class Queues {
 public:
  explicit Queues(std::size_t slots);

  std::size_t count() const { return count_; }
  Queue* use();
  void fold_into(std::uint32_t* counters, const Kernels& kernels);

 private:
  std::size_t count_;
  bool used_ = false;
  Buffer<Queue> queues_;
};

class CountTally {
 public:
  using Cell = std::uint32_t;

  CountTally(std::size_t slots, Strategy strategy, std::size_t value_size, const Kernels& kernels,
             Checkpoint checkpoint);

  bool takes_patterns() const { return patterns_.size() != 0; }
  void add_patterns(const std::byte* values, std::size_t step, std::size_t count);
  // One tally for each of 2 to max_pattern_step channels, whose bytes fill the pixels.
  bool takes_channels() const {
    return strategy_ == Strategy::patterns && value_size_ == 1 && !kernels_.partition_bytes;
  }
  static void add_channels(std::span<CountTally> channels, const std::byte* pixels,
                           std::size_t count);
  void add(const Slot* slots, std::size_t count, Ahead ahead, Increments& left);
  void settle(const Locator& locator);
  Cell* cells() { return counters_.data(); }

 private:
  template <class Pattern>
  void fold_patterns(const Locator& locator);

  std::size_t slots_, value_size_;
  Strategy strategy_;
  const Kernels& kernels_;
  Buffer<Cell> counters_, pairs_, patterns_;
  Buffer<std::byte> planes_;
  // Both stand before whichever table the values go to first.
  Copies copies_;
  Queues queues_;
};

class FloatTally {
 public:
  using Cell = double;

  FloatTally(std::size_t slots, bool striped, Checkpoint checkpoint);

  void add(const void* weights, std::size_t count, Ahead ahead, Increments& left) {
    left = {count, Increments::sums, sums_.data(), pitch_, weights, ahead};
  }
  void settle();
  Cell* cells() { return sums_.data(); }

 private:
  std::size_t slots_, pitch_;
  Buffer<Cell> sums_;
};

class IntegerTally {
 public:
  using Cell = WideSum;

  IntegerTally(std::size_t slots, bool is_unsigned, const Kernels& kernels, Checkpoint checkpoint);

  void add(const Slot* slots, const void* weights, std::size_t count) {
    kernels_.sum_integers(slots, weights, is_unsigned_, count, sums_.data());
  }
  Cell* cells() { return sums_.data(); }

 private:
  bool is_unsigned_;
  const Kernels& kernels_;
  Buffer<Cell> sums_;
};

}  // namespace truebin
