// One thread's private counters for one slice.
//
// Each kind takes blocks through `add`, and after `settle` has one cell for each slot. Whoever
// takes the cells zeroes them, and the tally is then ready for the next slice.
#pragma once

#include <cstddef>
#include <cstdint>

#include "buffer.hpp"
#include "engine/locator.hpp"
#include "engine/strategy.hpp"

namespace truebin {

class CountTally {
 public:
  using Cell = std::uint32_t;

  CountTally(std::size_t slots, Strategy strategy, const Kernels& kernels);

  bool takes_patterns() const {
    return strategy_ == Strategy::patterns || strategy_ == Strategy::byte_pairs;
  }
  void add_patterns(const std::byte* values, std::size_t count, std::size_t value_size);
  void add(Slot* slots, std::size_t count, Ahead ahead);
  void settle(const Locator& locator);
  Cell* cells() { return counters_.data(); }

 private:
  void fold_byte_pairs();
  template <class Pattern>
  void fold_patterns(const Locator& locator);

  std::size_t slots_, pitch_;
  Strategy strategy_;
  const Kernels& kernels_;
  Buffer<Cell> counters_;
  Buffer<Cell> pairs_, patterns_;
  Buffer<std::byte> planes_;
};

class FloatTally {
 public:
  using Cell = double;

  FloatTally(std::size_t slots, bool striped, const Kernels& kernels);

  void add(const Slot* slots, const void* weights, std::size_t count, Ahead values_ahead,
           Ahead weights_ahead) {
    kernels_.sum_floats(slots, weights, count, sums_.data(), pitch_, values_ahead, weights_ahead);
  }
  void settle();
  Cell* cells() { return sums_.data(); }

 private:
  std::size_t slots_, pitch_;
  const Kernels& kernels_;
  Buffer<Cell> sums_;
};

class IntegerTally {
 public:
  using Cell = WideSum;

  IntegerTally(std::size_t slots, bool is_unsigned, const Kernels& kernels);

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
