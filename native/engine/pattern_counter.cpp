// Chooses the kernel for each block of patterns, and finds the slot of each pattern that occurred.
#include "engine/pattern_counter.hpp"

#include <cstring>
#include <functional>
#include <numeric>
#include <type_traits>
#include <utility>

namespace truebin {
namespace {

using std::size_t;
using std::uint32_t;

// Adds each pattern's count to the cell of the pattern's slot, and resets the count to zero.
template <class Pattern>
void move_to_slots(Buffer<uint32_t>& pattern_counts, const Locator& locator, uint32_t* cells) {
  constexpr size_t batch = 256;
  for (size_t first = 0; first < pattern_counts.size(); first += batch) {
    uint32_t* counts = pattern_counts.data() + first;
    if (std::accumulate(counts, counts + batch, uint32_t{0}, std::bit_or{}) == 0) continue;
    Pattern patterns[batch];
    double widened[batch];
    Slot slots[batch + block_slack];
    for (size_t i = 0; i < batch; ++i) patterns[i] = static_cast<Pattern>(first + i);
    locator.locate(reinterpret_cast<const std::byte*>(patterns), batch, widened, slots);
    for (size_t i = 0; i < batch; ++i) cells[slots[i]] += std::exchange(counts[i], 0);
  }
}

bool are_equal(const std::byte* values, size_t size, size_t count) {
  const size_t last = (count - 1) * size;
  return values[0] == values[last] && std::memcmp(values, values + size, last) == 0;
}

}  // namespace

void BytePatterns::add(const Kernels& kernels, const std::byte* values, size_t step, size_t count) {
  size_t done = 0;
  for (; kernels.partition_bytes && done + block_size <= count; done += block_size)
    kernels.partition_bytes(values + done * step, step, queues_.use(), counts.data());
  if (done < count)
    kernels.tally_bytes(values + done * step, step, count - done, copies_.use(), copies_.pitch());
}

void BytePatterns::add_channels(const Kernels& kernels, std::span<BytePatterns> channels,
                                const std::byte* pixels, size_t count) {
  static_assert(byte_pitch == pitch_for<uint32_t>(1 << 8));
  uint32_t* counters[max_pattern_step];
  for (size_t c = 0; c < channels.size(); ++c) counters[c] = channels[c].copies_.use();
  kernels.tally_channels(pixels, channels.size(), count, counters);
}

void BytePatterns::settle(const Kernels& kernels) {
  copies_.fold_into(counts.data());
  queues_.fold_into(counts.data(), kernels);
}

void WordPatterns::add(const Kernels& kernels, const std::byte* values, size_t step, size_t count) {
  if (kernels.words_repeat(values, step, count)) {
    kernels.tally_words(values, step, count, copies_.use(), copies_.pitch());
  } else {
    kernels.tally_words(values, step, count, counts.data(), 0);
  }
}

// Values that are counted in place get longer blocks. No buffer limits their length, and they are
// counted so quickly that the overhead of short blocks would matter.
template <class Patterns>
PatternCounter<Patterns>::PatternCounter(const Plan& plan, Checkpoint checkpoint)
    : plan_(plan),
      reader_(plan.request.input.values[0], plan.layout, plan.kernels),
      block_length_(reader_.always_spaced() ? 8 * block_size : block_size),
      patterns_(plan.layout.width()) {
  for (size_t column = 0; column < plan.layout.width(); ++column)
    cells_.push_back(empty_cells<Cell>(plan.slots, checkpoint));
}

template <class Patterns>
bool PatternCounter<Patterns>::are_channels(const Group& group, size_t step) const {
  return step > 1 && step == group.width && !plan_.kernels.partition_bytes &&
         reader_.always_spaced() && plan_.layout.column_stride(plan_.request.input.values[0]) == 1;
}

template <class Patterns>
void PatternCounter<Patterns>::add(const Group& group, const GroupLocators&, size_t begin,
                                   size_t count) {
  for (size_t column = 0; column < group.width; ++column) {
    const auto [values, step] = reader_.read_spaced({group, column, begin, count});
    if constexpr (std::is_same_v<Patterns, BytePatterns>) {
      if (are_channels(group, step))
        return BytePatterns::add_channels(plan_.kernels, {patterns_.data(), step}, values, count);
    }
    if (step == 1 && are_equal(values, sizeof(Pattern), count)) {
      Pattern pattern;
      std::memcpy(&pattern, values, sizeof pattern);
      patterns_[column].counts[pattern] += static_cast<uint32_t>(count);
    } else {
      patterns_[column].add(plan_.kernels, values, step, count);
    }
  }
}

template <class Patterns>
void PatternCounter<Patterns>::settle(const Group& group, const GroupLocators& locators) {
  for (size_t column = 0; column < group.width; ++column) {
    patterns_[column].settle(plan_.kernels);
    move_to_slots<Pattern>(patterns_[column].counts, locators.of(column)[0], cells_[column].data());
  }
}

template class PatternCounter<BytePatterns>;
template class PatternCounter<WordPatterns>;

}  // namespace truebin
