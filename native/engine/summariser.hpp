// One thread's statistics of a further operand, in the slots that a count has found.
#pragma once

#include <cstddef>
#include <vector>

#include "engine/cells.hpp"
#include "engine/plan.hpp"
#include "engine/reader.hpp"
#include "engine/tallies.hpp"

namespace truebin {

class Summariser {
 public:
  Summariser(const Plan& plan, Checkpoint checkpoint);

  // Reads the block, and skips the points that count for nothing. `weights` may be null.
  void load(const Block& block, const std::byte* weights, Slot* slots);
  // Takes the block that was last loaded, and may leave increments like any tally.
  void add(const Block& block, const Slot* slots, Increments& left);
  void settle(std::size_t column);

  double* sums(std::size_t column) { return sums_[column].cells(); }
  WideSum* integer_sums(std::size_t column) { return integer_sums_[column].cells(); }
  double* scaled_sums(std::size_t column) { return scaled_sums_[column].data(); }
  ExactExtremes* exact_extremes(std::size_t column) { return exact_extremes_[column].data(); }
  Moments* moments(std::size_t column) { return moments_[column].data(); }
  Extremes* extremes(std::size_t column) { return extremes_[column].data(); }

 private:
  // A block of one operand, as it was read and in float64.
  struct Numbers {
    Type type;
    const std::byte* stored = nullptr;
    const void* wide = nullptr;
    alignas(cache_line) double widened[block_size];
    alignas(cache_line) std::int64_t whole[block_size];

    double operator[](std::size_t i) const;
    // Whether float64 may round them.
    bool are_long() const { return type == Type::int64 || type == Type::uint64; }
    Unrounded exact(std::size_t i) const;
  };

  const void* widen(const Numbers& numbers, std::size_t count, Working to, void* scratch) const;
  const void* integer_terms(const Slot* slots, std::size_t count);

  const Plan& plan_;
  Reader reader_;
  Numbers values_, weights_;
  std::vector<FloatTally> sums_;
  std::vector<IntegerTally> integer_sums_;
  std::vector<Buffer<double>> scaled_sums_;
  std::vector<Buffer<Moments>> moments_;
  std::vector<Buffer<ExactExtremes>> exact_extremes_;
  std::vector<Buffer<Extremes>> extremes_;
};

}  // namespace truebin
