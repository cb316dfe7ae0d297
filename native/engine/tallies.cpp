// Sets up each strategy's counters, and folds them into one cell for each slot.
#include "engine/tallies.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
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

constexpr size_t byte_patterns = 1 << 8, word_patterns = 1 << 16;

template <class Cell>
void fold(Cell* copies, size_t count, size_t pitch, size_t size, Cell* sums) {
  for (size_t k = 0; k < count; ++k) {
    Cell* copy = copies + k * pitch;
    for (size_t i = 0; i < size; ++i) sums[i] += copy[i];
    std::fill_n(copy, size, 0);
  }
}

// The system hands out fresh pages as they are first written, which for a large table takes
// seconds.
template <class Cell>
void assign_zeros(Buffer<Cell>& cells, size_t size, Checkpoint checkpoint = {}) {
  cells.resize(size);
  checkpoint.in_stretches(size, [&](size_t begin, size_t end) {
    std::memset(cells.data() + begin, 0, (end - begin) * sizeof(Cell));
  });
}

size_t groups_of_eight(size_t slots) { return (slots + 7) / 8; }
size_t queues_for(size_t slots) { return (slots + Queue::slots - 1) / Queue::slots; }

Copies copies_for(Strategy strategy, size_t slots, size_t value_size) {
  if (strategy == Strategy::striped) return {slots, stripes};
  if (strategy == Strategy::patterns && value_size == 1) return {byte_patterns, stripes};
  return {word_patterns, word_stripes};
}

}  // namespace

Copies::Copies(size_t size, size_t count)
    : size_(size), count_(count), pitch_(pitch_for<std::uint32_t>(size)) {}

std::uint32_t* Copies::use() {
  if (counters_.size() == 0) assign_zeros(counters_, count_ * pitch_);
  used_ = true;
  return counters_.data();
}

void Copies::fold_into(std::uint32_t* counters) {
  if (std::exchange(used_, false)) fold(counters_.data(), count_, pitch_, size_, counters);
}

Queues::Queues(size_t slots) : count_(queues_for(slots)) {}

Queue* Queues::use() {
  if (queues_.size() == 0) assign_zeros(queues_, count_);
  used_ = true;
  return queues_.data();
}

void Queues::fold_into(std::uint32_t* counters, const Kernels& kernels) {
  if (!std::exchange(used_, false)) return;
  for (size_t q = 0; q < count_; ++q) kernels.settle_queue(queues_[q], counters + q * Queue::slots);
}

CountTally::CountTally(size_t slots, Strategy strategy, size_t value_size, const Kernels& kernels,
                       Checkpoint checkpoint)
    : slots_(slots),
      value_size_(value_size),
      strategy_(strategy),
      kernels_(kernels),
      copies_(copies_for(strategy, slots, value_size)),
      queues_(strategy == Strategy::patterns ? byte_patterns : slots) {
  // Slicing and partitioning add to whole groups of counters.
  assign_zeros(counters_, queues_for(slots) * Queue::slots, checkpoint);
  switch (strategy) {
    case Strategy::plain:
    case Strategy::striped:
    case Strategy::partitioned: break;
    case Strategy::pairs: assign_zeros(pairs_, slots * slots); break;
    case Strategy::sliced:
      assign_zeros(planes_, groups_of_eight(slots) * planes_per_group * plane_bytes);
      break;
    case Strategy::patterns:
      assign_zeros(patterns_, value_size == 1 ? byte_patterns : word_patterns);
  }
}

void CountTally::add(const Slot* slots, size_t count, Ahead ahead, Increments& left) {
  // Constant and sorted data would otherwise wait on one counter.
  if (slots[0] == slots[count - 1] && slots[0] == slots[count / 2] &&
      kernels_.all_equal(slots, count, ahead)) {
    counters_[slots[0]] += static_cast<Cell>(count);
  } else if (strategy_ == Strategy::sliced && count == block_size) {
    kernels_.tally_sliced(slots, groups_of_eight(slots_), planes_.data(), cells(), ahead);
  } else if (strategy_ == Strategy::partitioned && count == block_size) {
    left = {count, Increments::queued, cells(), 0, nullptr, ahead, queues_.use(), queues_.count()};
  } else if (strategy_ == Strategy::pairs) {
    if (count % 2 == 1) ++counters_[slots[count - 1]];
    left = {count, Increments::pairs, pairs_.data(), slots_, nullptr, ahead};
  } else if (strategy_ == Strategy::striped && kernels_.slots_repeat(slots, 1, count)) {
    left = {count, Increments::counts, copies_.use(), copies_.pitch(), nullptr, ahead};
  } else {
    left = {count, Increments::counts, cells(), 0, nullptr, ahead};
  }
}

void CountTally::add_patterns(const std::byte* values, size_t step, size_t count) {
  const size_t last = (count - 1) * value_size_;
  if (step == 1 && values[0] == values[last] &&
      std::memcmp(values, values + value_size_, last) == 0) {
    std::uint16_t pattern = static_cast<std::uint8_t>(values[0]);
    if (value_size_ == 2) std::memcpy(&pattern, values, 2);
    patterns_[pattern] += static_cast<Cell>(count);
  } else if (value_size_ == 1) {
    size_t done = 0;
    for (; kernels_.partition_bytes && done + block_size <= count; done += block_size)
      kernels_.partition_bytes(values + done * step, step, queues_.use(), patterns_.data());
    if (done < count)
      kernels_.tally_bytes(values + done * step, step, count - done, copies_.use(),
                           copies_.pitch());
  } else if (kernels_.words_repeat(values, step, count)) {
    kernels_.tally_words(values, step, count, copies_.use(), copies_.pitch());
  } else {
    kernels_.tally_words(values, step, count, patterns_.data(), 0);
  }
}

void CountTally::add_channels(std::span<CountTally> channels, const std::byte* pixels,
                              size_t count) {
  static_assert(byte_pitch == pitch_for<Cell>(byte_patterns));
  Cell* counters[max_pattern_step];
  for (size_t c = 0; c < channels.size(); ++c) counters[c] = channels[c].copies_.use();
  channels[0].kernels_.tally_channels(pixels, channels.size(), count, counters);
}

// Every pattern is located like any other value, and brings its count along.
template <class Pattern>
void CountTally::fold_patterns(const Locator& locator) {
  constexpr size_t batch = 256;
  for (size_t first = 0; first < patterns_.size(); first += batch) {
    Cell* counts = patterns_.data() + first;
    if (std::accumulate(counts, counts + batch, Cell{0}, std::bit_or{}) == 0) continue;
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
    case Strategy::striped: return copies_.fold_into(cells());
    case Strategy::pairs: return kernels_.settle_pairs(pairs_.data(), slots_, cells());
    case Strategy::sliced:
      return kernels_.settle_sliced(groups_of_eight(slots_), planes_.data(), cells());
    case Strategy::partitioned: return queues_.fold_into(cells(), kernels_);
    case Strategy::patterns:
      copies_.fold_into(patterns_.data());
      queues_.fold_into(patterns_.data(), kernels_);
  }
  value_size_ == 1 ? fold_patterns<std::uint8_t>(locator) : fold_patterns<std::uint16_t>(locator);
}

FloatTally::FloatTally(size_t slots, bool striped, Checkpoint checkpoint)
    : slots_(slots), pitch_(striped ? pitch_for<Cell>(slots) : 0) {
  assign_zeros(sums_, striped ? weight_stripes * pitch_ : slots, checkpoint);
}

void FloatTally::settle() {
  if (pitch_ != 0) fold(cells() + pitch_, weight_stripes - 1, pitch_, slots_, cells());
}

IntegerTally::IntegerTally(size_t slots, bool is_unsigned, const Kernels& kernels,
                           Checkpoint checkpoint)
    : is_unsigned_(is_unsigned), kernels_(kernels) {
  assign_zeros(sums_, slots, checkpoint);
}

}  // namespace truebin
