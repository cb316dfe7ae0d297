// Load and locate together: a block of the input, with its masks, becomes slots. Meanwhile the
// block before can be tallied.
#pragma once

#include <span>
#include <vector>

#include "engine/locator.hpp"
#include "engine/reader.hpp"

namespace truebin {

// The slots of several dimensions are laid out like those of one dimension with this many bins.
// With `flow` they are: missing, then in row-major order each combination of below, bins and above.
// Throws std::length_error if there are too many.
std::size_t joint_bins(std::span<const Locator> locators, bool flow);

class SlotReader {
 public:
  // With `flow`, each of several dimensions keeps its slots below and above the range.
  SlotReader(const Input& input, const Layout& layout, const Kernels& kernels, bool flow = false);

  // Takes a locator for each dimension. The slots are the caller's until the next call. With
  // `shares_prefetching`, so is fetching the second half of the first dimension's next block.
  Slot* read(const Block& block, std::span<const Locator> locators,
             bool shares_prefetching = false);

  // Takes increments of the slots last read. They are carried out during the next `read`, or by
  // `catch_up` or the next call of this function, and what they point to must last until then.
  void put_off(const Increments& increments) {
    catch_up();
    put_off_ = increments;
  }
  void catch_up();

  Reader& first_values() { return first_; }

 private:
  void locate(Reader& reader, const Block& block, const Locator& locator, bool shares_prefetching,
              Slot* slots);

  Increments put_off_{};
  const Input& input_;
  const Kernels& kernels_;
  bool flow_;
  Reader first_;                // Apart, so that the usual call allocates nothing.
  std::vector<Reader> others_;  // The other dimensions, then the masks.
  alignas(cache_line) double widened_[block_size];
  alignas(cache_line) Slot slots_[block_size + block_slack];
  alignas(cache_line) Slot inner_slots_[block_size + block_slack];
};

}  // namespace truebin
