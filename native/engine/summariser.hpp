// One thread's tallies beside the count: the squares of the weights, and the statistics of a
// further operand. Each runs over a block of slots while that is in the first-level cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/merge.hpp"
#include "engine/numbers.hpp"
#include "engine/plan.hpp"
#include "engine/records.hpp"
#include "engine/slot_reader.hpp"
#include "engine/tallies.hpp"

namespace truebin {

class Summariser {
 public:
  // `weights` may be null. The caller reads their blocks.
  Summariser(const Plan& plan, Numbers* weights, Checkpoint checkpoint);

  // Reads the block, and skips the points that count for nothing.
  void load(const Block& block, Slot* slots);
  // Takes the block that was last loaded, and leaves the last increments to the reader.
  void add(const Block& block, const Slot* slots, SlotReader& reader);
  void settle(std::size_t column);

  // Calls visit(cells_of, outputs...) for each table. cells_of(summariser, column) finds its cells.
  template <class Visit>
  static void for_each_table(const Plan& plan, const Visit& visit);

 private:
  void add_exactly(const Block& block, const Slot* slots);
  const void* integer_terms(const Slot* slots, std::size_t count);

  const Plan& plan_;
  Numbers* weights_;
  std::optional<Numbers> values_;
  // Each has a table for each slice of a group, or none.
  std::vector<FloatTally<SumRecord>> squares_, sums_;
  std::vector<FloatTally<ExtremesRecord>> extremes_;
  std::vector<FloatTally<MomentsRecord>> moments_;
  std::vector<IntegerTally> integer_sums_;
  std::vector<FloatTally<double>> scaled_sums_;
  std::vector<FloatTally<ExactExtremes>> exact_extremes_;
  alignas(cache_line) std::int64_t terms_[block_size];
};

template <class Visit>
void Summariser::for_each_table(const Plan& plan, const Visit& visit) {
  const Count& request = plan.request;
  const Summaries& wanted = request.summaries;
  const auto cells_in = [](auto tallies) {
    return
        [tallies](Summariser& own, std::size_t column) { return (own.*tallies)[column].cells(); };
  };
  const auto with_count = [&](Counted in, auto tallies, auto output) {
    void* const counts = plan.counted == in ? request.sums : nullptr;
    const auto whole = [](const auto& record) { return static_cast<std::int64_t>(record.weight); };
    const auto weight = [](const auto& record) { return record.weight; };
    if (request.input.weights) return visit(cells_in(tallies), Output{counts, weight}, output);
    visit(cells_in(tallies), Output{counts, whole}, output);
  };
  const auto sum = [](const SumRecord& record) { return record.sum; };
  if (request.squares)
    with_count(Counted::with_squares, &Summariser::squares_, Output{request.squares, sum});
  if (wanted.sums) with_count(Counted::with_sums, &Summariser::sums_, Output{wanted.sums, sum});
  if (wanted.extremes) {
    with_count(Counted::with_extremes, &Summariser::extremes_,
               Output{wanted.extremes, [](const ExtremesRecord& one) { return one.extremes(); }});
  }
  if (wanted.moments) {
    with_count(Counted::with_moments, &Summariser::moments_,
               Output{wanted.moments, [](const Moments& moments) { return moments; }});
  }
  if (wanted.integer_sums) visit(cells_in(&Summariser::integer_sums_), totals(wanted.integer_sums));
  if (wanted.scaled_sums) visit(cells_in(&Summariser::scaled_sums_), totals(wanted.scaled_sums));
  if (wanted.exact_extremes)
    visit(cells_in(&Summariser::exact_extremes_), totals(wanted.exact_extremes));
}

}  // namespace truebin
