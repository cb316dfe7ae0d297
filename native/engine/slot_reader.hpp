// Loads and locates a block of the input, and applies its masks, to give a slot for each point. The
// previous block can be tallied in the same loop.
#pragma once

#include <span>
#include <vector>

#include "engine/locator.hpp"
#include "engine/reader.hpp"

namespace truebin {

// The slots of several dimensions are numbered like the slots of a single dimension, and this
// returns the number of bins of that dimension. With `flow`, the missing slot comes first, followed
// in row-major order by each combination of the dimensions' cells: below, the bins, and above.
// Throws std::length_error if there are too many cells.
std::size_t joint_bins(std::span<const Locator> locators, bool flow);

class SlotReader {
 public:
  // With `flow`, each of several dimensions keeps its slots below and above the range.
  SlotReader(const Input& input, const Layout& layout, const Kernels& kernels, bool flow = false);

  // Returns the block's slots, which the caller may use and change until the next call. `locators`
  // has one locator for each dimension. With `shares_prefetching`, only the first half of the first
  // dimension's next block is prefetched, and the caller should prefetch the second half.
  Slot* read(const Block& block, std::span<const Locator> locators,
             bool shares_prefetching = false);

  // Defers increments for the slots that were last read. The next call of `read`, `catch_up` or
  // `put_off` carries them out, and the memory that they point to must stay valid until then.
  void put_off(const Increments& increments) {
    catch_up();
    put_off_ = increments;
  }
  // Carries out any deferred increments now.
  void catch_up();

  Reader& first_values() { return first_; }

 private:
  void locate(Reader& reader, const Block& block, const Locator& locator, bool shares_prefetching,
              Slot* slots);

  Increments put_off_{};
  const Input& input_;
  const Kernels& kernels_;
  bool flow_;
  Reader first_;                // Not in the vector, so that the usual call allocates nothing.
  std::vector<Reader> others_;  // The readers of the other dimensions, then of the masks.
  alignas(cache_line) double widened_[block_size];
  alignas(cache_line) Slot slots_[block_size + block_slack];
  alignas(cache_line) Slot inner_slots_[block_size + block_slack];
};

}  // namespace truebin
