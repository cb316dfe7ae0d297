// One thread's share of a count: loads each block, locates its values, and tallies their slots.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "engine/count_tally.hpp"
#include "engine/numbers.hpp"
#include "engine/plan.hpp"
#include "engine/slot_reader.hpp"
#include "engine/summariser.hpp"
#include "engine/tallies.hpp"

namespace truebin {

// A Counter has a Tally for each slice of a group, which counts the points or sums their weights.
// It has no tallies if one of the Summariser's records holds that total instead.
template <class Tally>
class Counter {
 public:
  Counter(const Plan& plan, Checkpoint checkpoint)
      : reader_(plan.request.input, plan.layout, plan.kernels, plan.request.flow) {
    const Input& input = plan.request.input;
    if (input.weights) weights_.emplace(*input.weights, plan.layout, plan.kernels);
    if (input.summarised || plan.request.squares)
      summariser_ = std::make_unique<Summariser>(plan, weights_ ? &*weights_ : nullptr, checkpoint);
    if (plan.counted != Counted::apart) return;
    tallies_.reserve(plan.layout.width());
    for (std::size_t column = 0; column < plan.layout.width(); ++column) {
      if constexpr (counts) {
        tallies_.emplace_back(plan.slots, plan.strategy, plan.kernels, checkpoint);
      } else if constexpr (sums_integers) {
        tallies_.emplace_back(plan.slots, weights_->type() == Type::uint64, plan.kernels,
                              checkpoint);
      } else {
        tallies_.emplace_back(plan.slots, stripe_weights(plan.slots, plan.values_per_tally),
                              checkpoint);
      }
    }
  }

  // Returns the most values of each slice that one call of `add` takes.
  std::size_t block_length() const { return block_size; }

  // Tallies `count` values, from position `begin` on, of each slice of the group.
  void add(const Group& group, const GroupLocators& locators, std::size_t begin,
           std::size_t count) {
    for (std::size_t column = 0; column < group.width; ++column) {
      const Block block{group, column, begin, count};
      Slot* slots = reader_.read(block, locators.of(column), counts && !tallies_.empty());
      if (weights_) weights_->read(block);
      if (summariser_) summariser_->load(block, slots);
      if (!tallies_.empty()) add_to(tallies_[column], slots, count);
      if (summariser_) summariser_->add(block, slots, reader_);
    }
  }

  // Completes all deferred work, so that the cells can be merged.
  void settle(const Group& group, const GroupLocators&) {
    reader_.catch_up();
    for (std::size_t column = 0; column < group.width; ++column) {
      if (!tallies_.empty()) tallies_[column].settle();
      if (summariser_) summariser_->settle(column);
    }
  }

  // Calls visit(cells_of, outputs...) for each table of cells that the plan needs.
  // cells_of(counter, column) returns that table for one slice, and `outputs` are the results to
  // write from it.
  template <class Visit>
  static void for_each_table(const Plan& plan, const Visit& visit) {
    if (plan.counted == Counted::apart) {
      visit([](Counter& own, std::size_t column) { return own.tallies_[column].cells(); },
            totals(plan.request.sums));
    }
    Summariser::for_each_table(plan, [&](auto cells_of, auto... outputs) {
      visit([=](Counter& own, std::size_t column) { return cells_of(*own.summariser_, column); },
            outputs...);
    });
  }

 private:
  static constexpr bool counts = std::is_same_v<Tally, CountTally>;
  static constexpr bool sums_integers = std::is_same_v<Tally, IntegerTally>;

  void add_to(Tally& tally, const Slot* slots, std::size_t count) {
    if constexpr (counts) {
      reader_.put_off(tally.add(slots, count, reader_.first_values().half_ahead(1)));
    } else if constexpr (sums_integers) {
      tally.add(slots, weights_->integers(), count);
    } else {
      reader_.put_off(
          tally.add(Increments::sums, weights_->floats(), nullptr, count, weights_->ahead()));
    }
  }

  SlotReader reader_;
  std::optional<Numbers> weights_;
  std::vector<Tally> tallies_;  // One for each slice of a group, or none.
  std::unique_ptr<Summariser> summariser_;
};

}  // namespace truebin
