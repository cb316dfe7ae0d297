// One thread's tallies other than the count: the sums of squared weights, and the statistics of the
// summarised operand. Each tally runs over a block of slots while the block is in the first-level
// cache.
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
  // `weights` is null if there are none. The caller reads each block of weights before `load`.
  Summariser(const Plan& plan, Numbers* weights, Checkpoint checkpoint);

  // Reads the block's summarised values, and does nothing if there are none. A point whose value is
  // NaN or NaT, or whose weight is NaN or zero, is moved to the missing or the skipped slot.
  void load(const Block& block, Slot* slots);
  // Tallies the block that was last loaded. The last tally's increments are deferred to `reader`.
  void add(const Block& block, const Slot* slots, SlotReader& reader);
  void settle(std::size_t column);

  // Calls visit(cells_of, outputs...) for each table of cells that the plan needs.
  // cells_of(summariser, column) returns that table for one slice, and `outputs` are the results to
  // write from it.
  template <class Visit>
  static void for_each_table(const Plan& plan, const Visit& visit);

 private:
  void add_exactly(const Block& block, const Slot* slots);
  // Returns each point's term of the integer sums: its value, times its weight if there is one.
  // Throws std::overflow_error if the product of a counted point does not fit int64.
  const void* integer_terms(const Slot* slots, std::size_t count);

  const Plan& plan_;
  Numbers* weights_;
  std::optional<Numbers> values_;
  // Each vector has a tally for each slice of a group, or is empty if its statistic is not wanted.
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
