// Runs each statistic that is wanted over a block, while its slots are in the first-level cache.
#include "engine/summariser.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "engine/merge.hpp"

namespace truebin {
namespace {

using std::size_t;

// Input may lie at any address.
template <class T>
T element(const void* numbers, size_t i) {
  T number;
  std::memcpy(&number, static_cast<const std::byte*>(numbers) + i * sizeof(T), sizeof(T));
  return number;
}

template <class Cell>
Buffer<Cell> empty_cells(size_t slots, Checkpoint checkpoint) {
  Buffer<Cell> cells(slots);
  checkpoint.in_stretches(slots, [&](size_t begin, size_t end) {
    std::fill(cells.data() + begin, cells.data() + end, Cell{});
  });
  return cells;
}

}  // namespace

inline double Summariser::Numbers::operator[](size_t i) const { return element<double>(wide, i); }

inline Unrounded Summariser::Numbers::exact(size_t i) const {
  const double nearest = (*this)[i];
  if (!are_long()) return {nearest};
  // Each half is exact in float64, and so is each step from there.
  const auto bits = element<std::uint64_t>(stored, i);
  const double high = type == Type::uint64
                          ? static_cast<double>(bits >> 32)
                          : static_cast<double>(static_cast<std::int64_t>(bits) >> 32);
  return {nearest, (high * 0x1p32 - nearest) + static_cast<double>(bits & 0xffffffff)};
}

Summariser::Summariser(const Plan& plan, Checkpoint checkpoint)
    : plan_(plan), reader_(*plan.request.input.summarised, plan.layout, plan.kernels) {
  const std::optional<Operand>& weights = plan.request.input.weights;
  const Type type = reader_.type();
  values_.type = type == Type::time64 ? Type::int64 : type == Type::time32 ? Type::int32 : type;
  weights_.type = weights ? weights->type : Type::float64;
  const Summaries& wanted = plan.request.summaries;
  const bool striped = stripe_weights(plan.slots, plan.values_per_tally);
  const bool is_unsigned = !weights && values_.type == Type::uint64;
  for (size_t column = 0; column < plan.layout.width(); ++column) {
    if (wanted.sums) sums_.emplace_back(plan.slots, striped, checkpoint);
    if (wanted.integer_sums)
      integer_sums_.emplace_back(plan.slots, is_unsigned, plan.kernels, checkpoint);
    if (wanted.scaled_sums) scaled_sums_.push_back(empty_cells<double>(plan.slots, checkpoint));
    if (wanted.exact_extremes)
      exact_extremes_.push_back(empty_cells<ExactExtremes>(plan.slots, checkpoint));
    if (wanted.moments) moments_.push_back(empty_cells<Moments>(plan.slots, checkpoint));
    if (wanted.extremes) extremes_.push_back(empty_cells<Extremes>(plan.slots, checkpoint));
  }
}

const void* Summariser::widen(const Numbers& numbers, size_t count, Working to,
                              void* scratch) const {
  const Kernels::Widen kernel =
      plan_.kernels.widen[static_cast<int>(to)][static_cast<int>(numbers.type)];
  if (!kernel) return numbers.stored;
  kernel(numbers.stored, count, float8_values(numbers.type), scratch);
  return scratch;
}

void Summariser::load(const Block& block, const std::byte* weights, Slot* slots) {
  const auto skipped = static_cast<Slot>(plan_.slots - 1);
  values_.stored = reader_.read(block);
  values_.wide = widen(values_, block.count, Working::f64, values_.widened);
  // With flow, a point that lacks its value counts as missing, unless it is skipped already.
  const Slot lacking = plan_.request.flow ? missing_slot : skipped;
  if (reader_.type() == Type::time64) {
    for (size_t i = 0; i < block.count; ++i) {
      const bool is_nat = element<std::int64_t>(values_.stored, i) == INT64_MIN;
      slots[i] = is_nat && slots[i] != skipped ? lacking : slots[i];
    }
  } else if (is_float(values_.type) && plan_.request.flow) {
    for (size_t i = 0; i < block.count; ++i)
      slots[i] = std::isnan(values_[i]) && slots[i] != skipped ? lacking : slots[i];
  } else if (is_float(values_.type)) {
    plan_.kernels.skip_void[false](values_.wide, skipped, block.count, slots);
  }
  weights_.stored = weights;
  if (!weights) return;
  weights_.wide = widen(weights_, block.count, Working::f64, weights_.widened);
  plan_.kernels.skip_void[true](weights_.wide, skipped, block.count, slots);
}

void Summariser::add(const Block& block, const Slot* slots, Increments& left) {
  const size_t count = block.count;
  if (!extremes_.empty()) {
    Extremes* cells = extremes(block.column);
    for (size_t i = 0; i < count; ++i) cells[slots[i]] += {values_[i], values_[i]};
  }
  const auto weight = [&](size_t i) { return weights_.stored ? weights_[i] : 1.0; };
  if (!exact_extremes_.empty()) {
    ExactExtremes* cells = exact_extremes(block.column);
    for (size_t i = 0; i < count; ++i) cells[slots[i]] += {values_.exact(i), values_.exact(i)};
  }
  if (!scaled_sums_.empty()) {
    double* cells = scaled_sums(block.column);
    for (size_t i = 0; i < count; ++i)
      cells[slots[i]] += (values_[i] * factor_scale) * (weight(i) * factor_scale);
  }
  if (!moments_.empty()) {
    Moments* cells = moments(block.column);
    if (values_.are_long()) {
      for (size_t i = 0; i < count; ++i) cells[slots[i]].add(values_.exact(i), weight(i));
    } else if (weights_.stored) {
      for (size_t i = 0; i < count; ++i) cells[slots[i]].add(values_[i], weights_[i]);
    } else {
      for (size_t i = 0; i < count; ++i) cells[slots[i]].add(values_[i], 1);
    }
  }
  if (!integer_sums_.empty())
    integer_sums_[block.column].add(slots, integer_terms(slots, count), count);
  if (sums_.empty()) return;
  if (weights_.stored) {
    for (size_t i = 0; i < count; ++i) weights_.widened[i] = weights_[i] * values_[i];
  }
  sums_[block.column].add(weights_.stored ? weights_.widened : values_.wide, count, reader_.ahead(),
                          left);
}

// A product that has wrapped is far from the same product in floats.
const void* Summariser::integer_terms(const Slot* slots, size_t count) {
  const void* values = widen(values_, count, Working::i64, values_.whole);
  if (!weights_.stored && !plan_.request.flow) return values;
  if (!weights_.stored) {
    // The ticks of NaT, or whatever lies under a null, would overflow the missing points' sum.
    const std::int64_t zero = values_.type == Type::uint64 ? INT64_MIN : 0;
    for (size_t i = 0; i < count; ++i)
      values_.whole[i] = slots[i] == missing_slot ? zero : element<std::int64_t>(values, i);
    return values_.whole;
  }
  const void* weights = widen(weights_, count, Working::i64, weights_.whole);
  const auto flip_of = [](Type type) { return std::uint64_t{type == Type::uint64} << 63; };
  bool fits = true;
  for (size_t i = 0; i < count; ++i) {
    const auto product =
        static_cast<std::int64_t>((element<std::uint64_t>(values, i) ^ flip_of(values_.type)) *
                                  (element<std::uint64_t>(weights, i) ^ flip_of(weights_.type)));
    const bool is_counted = plan_.request.flow ? slots[i] - below_slot < plan_.bins + 2
                                               : slots[i] - first_bin_slot < plan_.bins;
    fits &=
        !is_counted || std::abs(static_cast<double>(product) - values_[i] * weights_[i]) < 0x1p62;
    values_.whole[i] = is_counted ? product : 0;
  }
  require_int64(fits);
  return values_.whole;
}

void Summariser::settle(size_t column) {
  if (!sums_.empty()) sums_[column].settle();
}

}  // namespace truebin
