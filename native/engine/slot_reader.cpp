// Runs the load and locate kernels over one block.
#include "engine/slot_reader.hpp"

#include <stdexcept>

namespace truebin {

std::size_t joint_bins(std::span<const Locator> locators, bool flow) {
  const std::size_t outside = flow ? 2 : 0;
  std::size_t cells = 1;
  for (const Locator& locator : locators) {
    cells *= locator.bins() + outside;
    if (cells > 4 * max_bins) throw std::length_error("too many cells");
  }
  return cells - outside;
}

SlotReader::SlotReader(const Input& input, const Layout& layout, const Kernels& kernels, bool flow)
    : input_(input), kernels_(kernels), flow_(flow), first_(input.values[0], layout, kernels) {
  others_.reserve(input.values.size() - 1 + input.masks.size());
  for (const Operand& values : input.values.subspan(1))
    others_.emplace_back(values, layout, kernels);
  for (const Mask& mask : input.masks) others_.emplace_back(mask.flags, layout, kernels);
}

void SlotReader::locate(Reader& reader, const Block& block, const Locator& locator,
                        bool shares_prefetching, Slot* slots) {
  const std::byte* values = reader.read(block);
  if (put_off_.count != 0) {
    locator.overlap(values, widened_, slots, reader.ahead(), put_off_);
    put_off_.count = 0;
  } else {
    locator.locate(values, block.count, widened_, slots,
                   shares_prefetching ? reader.half_ahead(0) : reader.ahead());
  }
  if (reader.type() == Type::time64) {
    std::uint8_t is_nat[block_size];
    kernels_.flag_nat(values, block.count, is_nat);
    kernels_.redirect(is_nat, true, missing_slot, block.count, slots);
  }
}

void SlotReader::catch_up() {
  if (put_off_.count != 0) kernels_.increment[put_off_.kind](slots_, put_off_);
  put_off_.count = 0;
}

Slot* SlotReader::read(const Block& block, std::span<const Locator> locators,
                       bool shares_prefetching) {
  const bool are_whole = put_off_.count == block_size && block.count == block_size;
  if (!are_whole || !locators[0].can_overlap(put_off_.kind)) catch_up();
  locate(first_, block, locators[0], shares_prefetching, slots_);
  const Slot outside = flow_ ? 2 : 0;
  Slot cells = locators[0].bins() + outside;
  auto reader = others_.begin();
  for (const Locator& locator : locators.subspan(1)) {
    locate(*reader++, block, locator, false, inner_slots_);
    const Slot inner_cells = locator.bins() + outside;
    kernels_.nest(inner_slots_, flow_ ? below_slot : first_bin_slot, cells, inner_cells,
                  block.count, slots_);
    cells *= inner_cells;
  }
  const Slot skipped_slot = cells - outside + Slot{extra_slots - 1};
  for (const Mask& mask : input_.masks) {
    kernels_.redirect(reader++->read_flags(block), mask.drop_when,
                      mask.as_missing ? missing_slot : skipped_slot, block.count, slots_);
  }
  return slots_;
}

}  // namespace truebin
