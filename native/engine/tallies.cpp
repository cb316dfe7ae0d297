// Sets up each strategy's counters, and folds them into one cell for each slot.
#include "engine/tallies.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace truebin {
namespace {

using std::size_t;

// Copies of a table start an odd number of cache lines apart, so that they share no cache sets.
template <class Cell>
constexpr size_t pitch_for(size_t cells) {
  constexpr size_t per_line = cache_line / sizeof(Cell);
  return ((cells + per_line - 1) / per_line | 1) * per_line;
}

constexpr size_t byte_pitch = pitch_for<std::uint32_t>(1 << 8);
constexpr size_t word_pitch = pitch_for<std::uint32_t>(1 << 16);
constexpr size_t word_stripes = 2;

template <class Cell>
void fold_stripes(Cell* cells, size_t size, size_t pitch, size_t copies) {
  for (size_t k = 1; k < copies; ++k) {
    Cell* copy = cells + k * pitch;
    for (size_t i = 0; i < size; ++i) cells[i] += std::exchange(copy[i], 0);
  }
}

size_t groups_of_eight(size_t slots) { return (slots + 7) / 8; }

}  // namespace

CountTally::CountTally(size_t slots, Strategy strategy, const Kernels& kernels)
    : slots_(slots), pitch_(pitch_for<Cell>(slots)), strategy_(strategy), kernels_(kernels) {
  counters_.assign_zeros(strategy == Strategy::striped ? stripes * pitch_ : pitch_);
  if (strategy == Strategy::pairs) pairs_.assign_zeros(slots * slots);
  if (strategy == Strategy::byte_pairs) pairs_.assign_zeros(word_stripes * word_pitch);
  if (strategy == Strategy::sliced)
    planes_.assign_zeros(groups_of_eight(slots) * planes_per_group * plane_bytes);
}

void CountTally::add(Slot* slots, size_t count, Ahead ahead) {
  // Constant and sorted data would otherwise wait on one counter.
  if (slots[0] == slots[count - 1] && slots[0] == slots[count / 2] &&
      kernels_.all_equal(slots, count)) {
    counters_[slots[0]] += static_cast<Cell>(count);
  } else if (strategy_ == Strategy::sliced && count == block_size) {
    kernels_.tally_sliced(slots, groups_of_eight(slots_), planes_.data(), cells(), ahead);
  } else if (strategy_ == Strategy::pairs) {
    if (count % 2 == 1) ++counters_[slots[count - 1]];
    kernels_.tally_pairs(slots, count / 2, pairs_.data(), static_cast<Slot>(slots_), ahead);
  } else if (strategy_ == Strategy::striped) {
    kernels_.tally_striped(slots, count, cells(), pitch_, ahead);
  } else {
    kernels_.tally_plain(slots, count, cells(), ahead);
  }
}

void CountTally::add_patterns(const std::byte* values, size_t count, size_t value_size) {
  if (patterns_.size() == 0)
    patterns_.assign_zeros(value_size == 1 ? stripes * byte_pitch : word_stripes * word_pitch);
  const size_t last = (count - 1) * value_size;
  if (values[0] == values[last] && std::memcmp(values, values + value_size, last) == 0) {
    std::uint16_t pattern = static_cast<std::uint8_t>(values[0]);
    if (value_size == 2) std::memcpy(&pattern, values, 2);
    patterns_[pattern] += static_cast<Cell>(count);
  } else if (value_size == 2) {
    kernels_.tally_words(values, count, patterns_.data(), word_pitch);
  } else if (strategy_ == Strategy::byte_pairs) {
    if (count % 2 == 1) ++patterns_[static_cast<std::uint8_t>(values[last])];
    kernels_.tally_words(values, count / 2, pairs_.data(), word_pitch);
  } else {
    kernels_.tally_bytes(values, count, patterns_.data(), byte_pitch);
  }
}

void CountTally::fold_byte_pairs() {
  for (size_t k = 0; k < word_stripes; ++k) {
    kernels_.settle_pairs(pairs_.data() + k * word_pitch, 256, patterns_.data());
  }
}

// Every pattern is located like any other value, and brings its count along.
template <class Pattern>
void CountTally::fold_patterns(const Locator& locator) {
  constexpr size_t total = size_t{1} << 8 * sizeof(Pattern), batch = 256;
  fold_stripes(patterns_.data(), total, total == 256 ? byte_pitch : word_pitch,
               total == 256 ? stripes : word_stripes);
  for (size_t first = 0; first < total; first += batch) {
    Cell* counts = patterns_.data() + first;
    if (counts[0] == 0 && kernels_.all_equal(counts, batch)) continue;
    Pattern patterns[batch];
    double widened[batch];
    Slot slots[batch + block_slack];
    for (size_t i = 0; i < batch; ++i) patterns[i] = static_cast<Pattern>(first + i);
    locator.locate(reinterpret_cast<const std::byte*>(patterns), batch, widened, slots);
    for (size_t i = 0; i < batch; ++i) counters_[slots[i]] += std::exchange(counts[i], 0);
  }
}

void CountTally::settle(const Locator& locator) {
  switch (strategy_) {
    case Strategy::plain: return;
    case Strategy::striped: return fold_stripes(cells(), slots_, pitch_, stripes);
    case Strategy::pairs: return kernels_.settle_pairs(pairs_.data(), slots_, cells());
    case Strategy::sliced:
      return kernels_.settle_sliced(groups_of_eight(slots_), planes_.data(), cells());
    case Strategy::patterns:
    case Strategy::byte_pairs:
      if (patterns_.size() == 0) return;
      if (strategy_ == Strategy::byte_pairs) fold_byte_pairs();
      return info(locator.type()).size == 1 ? fold_patterns<std::uint8_t>(locator)
                                            : fold_patterns<std::uint16_t>(locator);
  }
}

FloatTally::FloatTally(size_t slots, bool striped, const Kernels& kernels)
    : slots_(slots), pitch_(striped ? pitch_for<Cell>(slots) : 0), kernels_(kernels) {
  sums_.assign_zeros(striped ? weight_stripes * pitch_ : slots);
}

void FloatTally::settle() {
  if (pitch_ != 0) fold_stripes(cells(), slots_, pitch_, weight_stripes);
}

IntegerTally::IntegerTally(size_t slots, bool is_unsigned, const Kernels& kernels)
    : is_unsigned_(is_unsigned), kernels_(kernels) {
  sums_.assign_zeros(slots);
}

}  // namespace truebin
