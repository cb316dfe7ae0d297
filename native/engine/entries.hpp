// Adds a few points to an existing histogram in place, in a time that depends on the number of
// points and not on the number of cells.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "buffer.hpp"
#include "engine/input.hpp"
#include "engine/locator.hpp"
#include "pool.hpp"

namespace truebin {

// Target points to the cells of an existing histogram. They are contiguous, include the flow cells,
// and hold one slice after another.
struct Target {
  void* counts;
  bool has_float_counts;
  double* squares;  // Sums of squared weights; null if the histogram has none.
  std::size_t cells_per_slice;
};

// Entries lists the slot and the weight of each point of an input. The constructor builds the list:
// it may take long, be cancelled or fail, but it changes no cell. `add` is quick, and adds either
// all points or none.
class Entries {
 public:
  // `locators` has one locator for each dimension or, with `by_slice`, one for each slice.
  Entries(const Input& input, std::span<const Locator> locators, bool by_slice,
          const Target& target, const Isa& isa, Checkpoint checkpoint);

  // Adds the points to the target. Returns false, and leaves the target as it was, if a sum of
  // integers would overflow int64.
  bool add() const;

 private:
  void read_weights(const std::byte* stored, Type type, std::size_t first, std::size_t count,
                    const Kernels& kernels);
  // Rewrites each cell that `add` will change, so that its page fault happens now.
  void touch_pages(Checkpoint checkpoint) const;
  // Calls visit(point, cell) for each point before `end` that is not skipped, until `visit` returns
  // false. Returns the point at which it stopped, or `end`.
  template <class Visit>
  std::size_t for_each(std::size_t end, const Visit& visit) const;
  template <class WeightOf>
  bool add_integers(const WeightOf& weight_of) const;

  Target target_;
  std::size_t points_per_slice_ = 1;
  bool weights_fit_ = true;  // False if a uint64 weight is too large for int64.
  Buffer<Slot> slots_;
  Buffer<double> weights_;                // Empty without weights.
  Buffer<std::int64_t> integer_weights_;  // The exact weights, if the counts are integers.
};

}  // namespace truebin
