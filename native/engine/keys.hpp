// Reads values as keys: signed integers that have the same order as the values. Keys have 64 bits
// for 64-bit types and 32 bits for all others. Floats narrower than float32 get the keys of
// float32.
#pragma once

#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "engine/slot_reader.hpp"

namespace truebin {

// Ranked describes the values among which ranks are found, separately for each cell. Without
// `locators`, these are the input's values, and each slice is one cell. With `locators`, they are
// the summarised operand, and each bin of each slice is one cell.
struct Ranked {
  const Input& input;
  std::span<const Locator> locators;
  // Keys outside the limits are dropped. The keys of NaN and NaT lie outside those of all other
  // values.
  KeyLimits limits;

  const Operand& operand() const { return locators.empty() ? input.values[0] : *input.summarised; }
  bool has_long_keys() const { return info(operand().type).size == 8; }
  std::size_t bins() const { return joint_bins(locators, false); }
};

// A KeyReader reads blocks of the ranked values as keys, on one thread.
template <class Key>
class KeyReader {
 public:
  static constexpr bool is_long = sizeof(Key) == 8;

  KeyReader(const Ranked& ranked, const Layout& layout, const Kernels& kernels)
      : ranked_(ranked), kernels_(kernels), values_(ranked.operand(), layout, kernels) {
    const Type type = values_.type();
    if (is_float(type) && info(type).size < 4)
      widen_ = kernels.widen[static_cast<int>(Working::f32)][static_cast<int>(type)];
    if (!ranked.locators.empty()) {
      slot_reader_.emplace(ranked.input, layout, kernels);
      bins_ = ranked.bins();
      return;
    }
    for (const Mask& mask : ranked.input.masks) masks_.emplace_back(mask.flags, layout, kernels);
  }

  // Writes the block's keys, and returns the number of dropped values. A dropped value gets the
  // highest possible key.
  std::size_t read(const Block& block, Key* keys) {
    const Type type = values_.type();
    const void* values = values_.read(block);
    if (widen_) {
      widen_(static_cast<const std::byte*>(values), block.count, float8_values(type), widened_);
      values = widened_;
    }
    const Kernels::MakeKeys make = kernels_.make_keys[static_cast<int>(type)];
    if (!expects_drops_ && masks_.empty() &&
        make(values, block.count, ranked_.limits, nullptr, keys) == 0)
      return 0;
    std::memset(dropped_, 0, block.count);
    for (std::size_t i = 0; i < masks_.size(); ++i) {
      kernels_.merge_flags(masks_[i].read_flags(block), ranked_.input.masks[i].drop_when,
                           block.count, dropped_);
    }
    const std::size_t drops = make(values, block.count, ranked_.limits, dropped_, keys);
    expects_drops_ = drops > 0;
    return drops;
  }

  // Returns a flag for each value of the last block, set if the value was dropped. The flags are
  // valid only if `read` reported a drop.
  const std::uint8_t* dropped() const { return dropped_; }
  Ahead ahead() const { return values_.ahead(); }

  // Points lists the values of a block that belong to a cell: not dropped, and not outside the
  // bins.
  struct Points {
    std::size_t count;
    const Key* keys;
    const Slot* bins;             // Each point's bin; null without locators.
    const std::uint16_t* places;  // Each point's index in the block; null if none is left out.
  };

  Points read_points(const Block& block) {
    const bool has_drops = read(block, keys_) > 0;
    Slot* slots = slot_reader_ ? slot_reader_->read(block, ranked_.locators) : nullptr;
    const std::size_t size = block.count;
    const auto bins = static_cast<Slot>(bins_);
    Slot any_outside = 0;
    for (std::size_t i = 0; slots && i < size; ++i)
      any_outside |= (slots[i] -= first_bin_slot) >= bins;
    if (!has_drops && !any_outside) return {size, keys_, slots, nullptr};
    std::size_t count = 0;
    for (std::size_t i = 0; i < size; ++i) {
      bool is_kept = !(has_drops && dropped_[i]);
      if (slots) is_kept &= (slots[count] = slots[i]) < bins;
      keys_[count] = keys_[i];
      places_[count] = static_cast<std::uint16_t>(i);
      count += is_kept;
    }
    return {count, keys_, slots, places_};
  }

 private:
  const Ranked& ranked_;
  const Kernels& kernels_;
  Reader values_;
  std::vector<Reader> masks_;
  std::optional<SlotReader> slot_reader_;
  std::size_t bins_ = 1;
  Kernels::Widen widen_ = nullptr;
  bool expects_drops_ = false;
  alignas(cache_line) float widened_[block_size];
  alignas(cache_line) Key keys_[block_size];
  alignas(cache_line) std::uint8_t dropped_[block_size];
  std::uint16_t places_[block_size];
};

// Calls work(block) for each block of the group's first slice, from position `begin` to `end`.
template <class Work>
void for_each_block(const Group& group, std::size_t begin, std::size_t end, const Work& work) {
  for (; begin < end; begin += block_size)
    work(Block{group, 0, begin, std::min(block_size, end - begin)});
}

}  // namespace truebin
