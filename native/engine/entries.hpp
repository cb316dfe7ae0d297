// Adds a few values to a histogram of many cells, in time for the values alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "buffer.hpp"
#include "engine/input.hpp"
#include "engine/locator.hpp"
#include "pool.hpp"

namespace truebin {

// The cells of an existing histogram: contiguous, with flow cells, one slice after another.
struct Target {
  void* counts;
  bool has_float_counts;
  double* squares;  // Of the weights; null if the histogram has none.
  std::size_t cells_per_slice;
};

// The slot and the weight of each point of an input. Listing them may take long, be cancelled or
// fail, and changes nothing. Adding them is quick, and happens wholly or not at all.
class Entries {
 public:
  // There is a locator for each dimension, or with `by_slice` one for each slice.
  Entries(const Input& input, std::span<const Locator> locators, bool by_slice,
          const Target& target, const Isa& isa, Checkpoint checkpoint);

  // Returns false, and leaves the target as it was, if a sum of integers would leave int64.
  bool add() const;

 private:
  void read_weights(const std::byte* stored, Type type, std::size_t first, std::size_t count,
                    const Kernels& kernels);
  void touch_pages(Checkpoint checkpoint) const;
  // Calls visit(point, cell) for the counted points before `end`, until it returns false. Returns
  // the point at which it stopped.
  template <class Visit>
  std::size_t for_each(std::size_t end, const Visit& visit) const;
  template <class WeightOf>
  bool add_integers(const WeightOf& weight_of) const;

  Target target_;
  std::size_t points_per_slice_ = 1;
  bool weights_fit_ = true;
  Buffer<Slot> slots_;
  Buffer<double> weights_;                // Empty without weights.
  Buffer<std::int64_t> integer_weights_;  // The same exactly, where the counts are integers.
};

}  // namespace truebin
