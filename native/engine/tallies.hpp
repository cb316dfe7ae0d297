// One thread's private sums for one slice: sums of floats, sums of integers, and records.
//
// A tally takes blocks of slots, and may return increments for the caller to carry out. Once the
// caller has done so and has called `settle`, the tally has one cell for each slot. Merging the
// cells empties them, and the tally is then ready for the next slice.
#pragma once

#include <cstddef>

#include "engine/cells.hpp"
#include "engine/tables.hpp"

namespace truebin {

// A FloatTally adds float64 numbers to its cells, each of which is a float64 or a record. `add`
// only describes the increments, and the caller carries them out.
template <class Sum>
class FloatTally {
 public:
  using Cell = Sum;

  FloatTally(std::size_t slots, bool striped, Checkpoint checkpoint)
      : slots_(slots),
        pitch_(striped ? pitch_for<Cell>(slots) : 0),
        cells_(empty_cells<Cell>(striped ? weight_stripes * pitch_ : slots, checkpoint)) {}

  Increments add(Increments::Kind kind, const void* weights, const void* values, std::size_t count,
                 Ahead ahead) {
    return {count, kind, cells(), pitch_, ahead, weights, values};
  }
  void settle() {
    if (pitch_ != 0) fold(cells() + pitch_, weight_stripes - 1, pitch_, slots_, cells());
  }
  Cell* cells() { return cells_.data(); }

 private:
  std::size_t slots_, pitch_;
  Buffer<Cell> cells_;
};

// An IntegerTally adds 64-bit integers exactly, to a 128-bit sum for each slot.
class IntegerTally {
 public:
  using Cell = WideSum;

  IntegerTally(std::size_t slots, bool is_unsigned, const Kernels& kernels, Checkpoint checkpoint)
      : is_unsigned_(is_unsigned), kernels_(kernels), sums_(empty_cells<Cell>(slots, checkpoint)) {}

  void add(const Slot* slots, const void* weights, std::size_t count) {
    kernels_.sum_integers(slots, weights, is_unsigned_, count, sums_.data());
  }
  void settle() {}
  Cell* cells() { return sums_.data(); }

 private:
  bool is_unsigned_;
  const Kernels& kernels_;
  Buffer<Cell> sums_;
};

}  // namespace truebin
