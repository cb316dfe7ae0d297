// One thread's share of a count of 8- or 16-bit values. Their bit patterns are counted as they are,
// and each pattern is located once at the end.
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

// This type and the next count the patterns of one slice, whose values lie `step` elements apart.
// After `settle`, the counts are complete.
class BytePatterns {
 public:
  using Pattern = std::uint8_t;

  void add(const Kernels& kernels, const std::byte* values, std::size_t step, std::size_t count);
  // Counts each of 2 to max_pattern_step channels, whose bytes fill the pixels.
  static void add_channels(const Kernels& kernels, std::span<BytePatterns> channels,
                           const std::byte* pixels, std::size_t count);
  void settle(const Kernels& kernels);

  Buffer<std::uint32_t> counts = empty_cells<std::uint32_t>(1 << 8);

 private:
  Copies copies_{counts.size(), stripes};
  Queues queues_{counts.size()};
};

class WordPatterns {
 public:
  using Pattern = std::uint16_t;

  void add(const Kernels& kernels, const std::byte* values, std::size_t step, std::size_t count);
  void settle(const Kernels&) { copies_.fold_into(counts.data()); }

  Buffer<std::uint32_t> counts = empty_cells<std::uint32_t>(1 << 16);

 private:
  Copies copies_{counts.size(), word_stripes};
};

// It has the interface of Counter.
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
  std::vector<Patterns> patterns_;  // For each slice of a group, like the cells.
  std::vector<Buffer<Cell>> cells_;
};

extern template class PatternCounter<BytePatterns>;
extern template class PatternCounter<WordPatterns>;

}  // namespace truebin
