// One thread's share of a count of 8- or 16-bit values. The thread counts how often each bit
// pattern occurs, and locates each pattern only once, at the end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/merge.hpp"
#include "engine/plan.hpp"
#include "engine/reader.hpp"
#include "engine/tables.hpp"

namespace truebin {

// BytePatterns counts the bit patterns of one slice of 8-bit values, which lie `step` elements
// apart. `counts` is complete after `settle`.
class BytePatterns {
 public:
  using Pattern = std::uint8_t;

  void add(const Kernels& kernels, const std::byte* values, std::size_t step, std::size_t count);
  // Counts 2 to max_pattern_step interleaved slices at once, such as the channels of an image. Each
  // of the `count` pixels has one byte for each channel, and no padding.
  static void add_channels(const Kernels& kernels, std::span<BytePatterns> channels,
                           const std::byte* pixels, std::size_t count);
  void settle(const Kernels& kernels);

  Buffer<std::uint32_t> counts = empty_cells<std::uint32_t>(1 << 8);

 private:
  Copies copies_{counts.size(), stripes};
  Queues queues_{counts.size()};
};

// WordPatterns does for 16-bit values what BytePatterns does for 8-bit values.
class WordPatterns {
 public:
  using Pattern = std::uint16_t;

  void add(const Kernels& kernels, const std::byte* values, std::size_t step, std::size_t count);
  void settle(const Kernels&) { copies_.fold_into(counts.data()); }

  Buffer<std::uint32_t> counts = empty_cells<std::uint32_t>(1 << 16);

 private:
  Copies copies_{counts.size(), word_stripes};
};

// PatternCounter has the same interface as Counter, whose comments describe the members.
template <class Patterns>
class PatternCounter {
 public:
  using Cell = std::uint32_t;

  PatternCounter(const Plan& plan, Checkpoint checkpoint);

  std::size_t block_length() const { return block_length_; }
  void add(const Group& group, const GroupLocators& locators, std::size_t begin, std::size_t count);
  void settle(const Group& group, const GroupLocators& locators);

  template <class Visit>
  static void for_each_table(const Plan& plan, const Visit& visit) {
    visit([](PatternCounter& own, std::size_t column) { return own.cells_[column].data(); },
          totals(plan.request.sums));
  }

 private:
  using Pattern = typename Patterns::Pattern;

  bool are_channels(const Group& group, std::size_t step) const;

  const Plan& plan_;
  Reader reader_;
  std::size_t block_length_;
  std::vector<Patterns> patterns_;  // One for each slice of a group, as in `cells_`.
  std::vector<Buffer<Cell>> cells_;
};

extern template class PatternCounter<BytePatterns>;
extern template class PatternCounter<WordPatterns>;

}  // namespace truebin
