// The decisions that a count makes before it reads a value: the order of the walk, the threads, the
// strategy and the tables.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/count.hpp"
#include "engine/layout.hpp"
#include "engine/records.hpp"
#include "engine/slot_reader.hpp"
#include "engine/strategy.hpp"

namespace truebin {

inline std::size_t bins_of(const Count& request) {
  return request.ranges ? request.ranges->bins : joint_bins(request.locators, request.flow);
}

// Counted says where a slot's count, or its sum of weights, is kept: `apart` in a tally of its own,
// or in the record of one of the statistics.
enum class Counted { apart, with_squares, with_sums, with_moments, with_extremes };

// Chooses where the count is kept. A record's float64 holds a count exactly, but not every sum of
// integer weights, so such sums are always kept apart.
inline Counted counted_in(const Count& request) {
  const std::optional<Operand>& weights = request.input.weights;
  if (weights && !is_float(weights->type)) return Counted::apart;
  if (request.summaries.sums) return Counted::with_sums;
  if (request.squares) return Counted::with_squares;
  if (request.summaries.moments) return Counted::with_moments;
  return request.summaries.extremes && !weights ? Counted::with_extremes : Counted::apart;
}

// Returns the bytes that each slot needs for statistics and squared weights, not including a count
// that is kept apart.
inline std::size_t further_bytes(const Count& request) {
  const Summaries& wanted = request.summaries;
  return (request.squares ? sizeof(SumRecord) : 0) + (wanted.sums ? sizeof(SumRecord) : 0) +
         (wanted.moments ? sizeof(MomentsRecord) : 0) +
         (wanted.extremes ? sizeof(ExtremesRecord) : 0) +
         (wanted.integer_sums ? sizeof(WideSum) : 0) + (wanted.scaled_sums ? sizeof(double) : 0) +
         (wanted.exact_extremes ? sizeof(ExactExtremes) : 0);
}

inline std::size_t bytes_per_slot(const Count& request) {
  const std::optional<Operand>& weights = request.input.weights;
  const std::size_t count = !weights                  ? sizeof(std::uint32_t)
                            : is_float(weights->type) ? sizeof(double)
                                                      : sizeof(WideSum);
  return (counted_in(request) == Counted::apart ? count : 0) + further_bytes(request);
}

// A Plan holds the decisions that are made once for a whole count, and shared by its threads.
struct Plan {
  Plan(const Count& count, const Isa& isa, std::size_t threads)
      : request(count),
        kernels(isa.kernels),
        counted(counted_in(count)),
        bins(bins_of(count)),
        slots(bins + extra_slots),
        bytes_per_slice(slots * bytes_per_slot(count)),
        layout(count.input, max_group_width(bytes_per_slice)),
        schedule(choose_schedule(layout, slots, bytes_per_slice, threads, isa.tuning,
                                 further_bytes(count) > 0 ||
                                     (count.input.weights && is_float(count.input.weights->type)))),
        values_per_tally(layout.length() / (schedule.split_slices ? schedule.parts : 1)),
        strategy(has_short_counters()
                     ? choose_strategy(count.input, slots, values_per_tally, layout.width(), isa)
                     : Strategy::plain) {}

  // Returns whether the points are counted in 32-bit counters, which is when a Strategy applies.
  bool has_short_counters() const { return counted == Counted::apart && !request.input.weights; }

  const Count& request;
  const Kernels& kernels;
  Counted counted;
  std::size_t bins, slots, bytes_per_slice;
  Layout layout;
  Schedule schedule;
  std::size_t values_per_tally;
  Strategy strategy;
};

// GroupLocators provides the locators for each slice of a group. If each slice has its own range,
// `prepare` builds their tables and locators. Otherwise all slices use the request's locators.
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
