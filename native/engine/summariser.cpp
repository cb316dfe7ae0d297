// Passes each block to the kernels that update records. Statistics that float64 would round or
// overflow are added here, in plain loops.
#include "engine/summariser.hpp"

#include <cmath>

namespace truebin {

using std::size_t;

void add_to_moments(double* record, double value, double weight) {
  reinterpret_cast<Moments*>(record)->add(value, weight);
}

Summariser::Summariser(const Plan& plan, Numbers* weights, Checkpoint checkpoint)
    : plan_(plan), weights_(weights) {
  if (const std::optional<Operand>& values = plan.request.input.summarised)
    values_.emplace(*values, plan.layout, plan.kernels);
  const Summaries& wanted = plan.request.summaries;
  const bool striped = stripe_weights(plan.slots, plan.values_per_tally);
  const bool stripes_moments =
      values_ && !values_->are_long() && stripe_moments(plan.slots, plan.values_per_tally);
  for (size_t column = 0; column < plan.layout.width(); ++column) {
    if (plan.request.squares) squares_.emplace_back(plan.slots, striped, checkpoint);
    if (wanted.sums) sums_.emplace_back(plan.slots, striped, checkpoint);
    if (wanted.extremes) extremes_.emplace_back(plan.slots, striped, checkpoint);
    if (wanted.moments) moments_.emplace_back(plan.slots, stripes_moments, checkpoint);
    if (wanted.integer_sums) {
      const bool is_unsigned = !weights && values_->type() == Type::uint64;
      integer_sums_.emplace_back(plan.slots, is_unsigned, plan.kernels, checkpoint);
    }
    if (wanted.scaled_sums) scaled_sums_.emplace_back(plan.slots, false, checkpoint);
    if (wanted.exact_extremes) exact_extremes_.emplace_back(plan.slots, false, checkpoint);
  }
}

void Summariser::load(const Block& block, Slot* slots) {
  if (!values_) return;
  values_->read(block);
  const auto skipped = static_cast<Slot>(plan_.slots - 1);
  // With flow, a point that lacks its value counts as missing, unless it is skipped already.
  const Slot lacking = plan_.request.flow ? missing_slot : skipped;
  if (plan_.request.input.summarised->type == Type::time64) {
    const void* ticks = values_->integers();
    for (size_t i = 0; i < block.count; ++i) {
      const bool is_nat = element<std::int64_t>(ticks, i) == INT64_MIN;
      slots[i] = is_nat && slots[i] != skipped ? lacking : slots[i];
    }
  } else if (is_float(values_->type())) {
    plan_.kernels.redirect_void[false](values_->floats(), skipped, lacking, block.count, slots);
  }
  if (weights_)
    plan_.kernels.redirect_void[true](weights_->floats(), skipped, skipped, block.count, slots);
}

void Summariser::add(const Block& block, const Slot* slots, SlotReader& reader) {
  if (values_) add_exactly(block, slots);
  const void* weights = weights_ ? weights_->floats() : nullptr;
  const void* values = values_ ? values_->floats() : nullptr;
  const Ahead ahead = values_ ? values_->ahead() : weights_->ahead();
  if (values_ && weights_) plan_.kernels.prefetch(weights_->ahead(), block.count);
  const auto add_to = [&](auto& tallies, Increments::Kind kind) {
    if (tallies.empty()) return;
    reader.put_off(tallies[block.column].add(kind, weights, values, block.count, ahead));
  };
  if (values_ && !values_->are_long())
    add_to(moments_, weights ? Increments::weighted_moments : Increments::moments);
  add_to(extremes_, Increments::extremes);
  add_to(squares_, Increments::squares);
  add_to(sums_, weights ? Increments::weighted_sums : Increments::value_sums);
}

void Summariser::add_exactly(const Block& block, const Slot* slots) {
  Numbers& values = *values_;
  const auto weight = [&](size_t i) { return weights_ ? (*weights_)[i] : 1.0; };
  if (!exact_extremes_.empty()) {
    ExactExtremes* cells = exact_extremes_[block.column].cells();
    for (size_t i = 0; i < block.count; ++i) {
      const Unrounded value = values.exact(i);
      cells[slots[i]] += {value, value};
    }
  }
  if (!scaled_sums_.empty()) {
    double* cells = scaled_sums_[block.column].cells();
    for (size_t i = 0; i < block.count; ++i)
      cells[slots[i]] += (values[i] * factor_scale) * (weight(i) * factor_scale);
  }
  if (!moments_.empty() && values.are_long()) {
    MomentsRecord* cells = moments_[block.column].cells();
    for (size_t i = 0; i < block.count; ++i) cells[slots[i]].add(values.exact(i), weight(i));
  }
  if (!integer_sums_.empty())
    integer_sums_[block.column].add(slots, integer_terms(slots, block.count), block.count);
}

// A product that has wrapped around is detected by its distance from the same product in float64.
const void* Summariser::integer_terms(const Slot* slots, size_t count) {
  const void* values = values_->integers();
  if (!weights_ && !plan_.request.flow) return values;
  if (!weights_) {
    // The ticks of NaT, or whatever lies under a null, would overflow the missing points' sum.
    const std::int64_t zero = values_->type() == Type::uint64 ? INT64_MIN : 0;
    for (size_t i = 0; i < count; ++i)
      terms_[i] = slots[i] == missing_slot ? zero : element<std::int64_t>(values, i);
    return terms_;
  }
  const void* weights = weights_->integers();
  const auto flip_of = [](Type type) { return std::uint64_t{type == Type::uint64} << 63; };
  bool fits = true;
  for (size_t i = 0; i < count; ++i) {
    const auto product =
        static_cast<std::int64_t>((element<std::uint64_t>(values, i) ^ flip_of(values_->type())) *
                                  (element<std::uint64_t>(weights, i) ^ flip_of(weights_->type())));
    const bool is_counted = plan_.request.flow ? slots[i] - below_slot < plan_.bins + 2
                                               : slots[i] - first_bin_slot < plan_.bins;
    const double in_floats = (*values_)[i] * (*weights_)[i];
    fits &= !is_counted || std::abs(static_cast<double>(product) - in_floats) < 0x1p62;
    terms_[i] = is_counted ? product : 0;
  }
  require_int64(fits);
  return terms_;
}

void Summariser::settle(size_t column) {
  if (!squares_.empty()) squares_[column].settle();
  if (!sums_.empty()) sums_[column].settle();
  if (!extremes_.empty()) extremes_[column].settle();
  if (!moments_.empty()) moments_[column].settle();
}

}  // namespace truebin
