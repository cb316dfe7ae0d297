// What a count decides before it reads a value: the walk, the threads, the strategy and the tables.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/cells.hpp"
#include "engine/count.hpp"
#include "engine/layout.hpp"
#include "engine/slot_reader.hpp"
#include "engine/strategy.hpp"

namespace truebin {

inline std::size_t bins_of(const Count& request) {
  return request.ranges ? request.ranges->bins : joint_bins(request.locators, request.flow);
}

// The bytes that each slot has beside its count.
inline std::size_t further_bytes(const Count& request) {
  const Summaries& wanted = request.summaries;
  return (request.squares ? sizeof(double) : 0) + (wanted.sums ? sizeof(double) : 0) +
         (wanted.integer_sums ? sizeof(WideSum) : 0) + (wanted.moments ? sizeof(Moments) : 0) +
         (wanted.extremes ? sizeof(Extremes) : 0) + (wanted.scaled_sums ? sizeof(double) : 0) +
         (wanted.exact_extremes ? sizeof(ExactExtremes) : 0);
}

// What is decided once for the call.
struct Plan {
  Plan(const Count& count, const Isa& isa, std::size_t threads, std::size_t cell_size)
      : request(count),
        kernels(isa.kernels),
        bins(bins_of(count)),
        slots(bins + extra_slots),
        bytes_per_slice(slots * (cell_size + further_bytes(count))),
        layout(count.input, max_group_width(bytes_per_slice)),
        schedule(choose_schedule(layout, slots, bytes_per_slice, threads, isa.tuning,
                                 further_bytes(count) > 0 ||
                                     (count.input.weights && is_float(count.input.weights->type)))),
        values_per_tally(layout.length() / (schedule.split_slices ? schedule.parts : 1)),
        strategy(choose_strategy(count.input, slots, values_per_tally, layout.width(), isa)) {}

  const Count& request;
  const Kernels& kernels;
  std::size_t bins, slots, bytes_per_slice;
  Layout layout;
  Schedule schedule;
  std::size_t values_per_tally;
  Strategy strategy;
};

// The locators for the slices of one group.
class GroupLocators {
 public:
  GroupLocators(const Count& request, const Isa& isa, std::size_t width)
      : request_(request),
        isa_(isa),
        tables_(request.ranges ? width : 0),
        locators_(tables_.size()) {}

  void prepare(const Group& group, Checkpoint checkpoint) {
    for (std::size_t column = 0; request_.ranges && column < group.width; ++column) {
      request_.ranges->apply(request_.input.values[0].type, group.slice(column), edges_,
                             tables_[column], checkpoint);
      locators_[column] = Locator(tables_[column], isa_, checkpoint);
    }
  }

  std::span<const Locator> of(std::size_t column) const {
    return request_.ranges ? std::span(&locators_[column], 1) : request_.locators;
  }

 private:
  const Count& request_;
  const Isa& isa_;
  Edges edges_;
  std::vector<Table> tables_;
  std::vector<Locator> locators_;
};

}  // namespace truebin
