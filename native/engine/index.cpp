// Loads and locates the values on several threads, and stores their bins instead of tallying them.
#include "engine/index.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "engine/slot_reader.hpp"
#include "engine/strategy.hpp"

namespace truebin {

IndexRange write_indices(const Input& input, const Locator& locator, bool clamps, void* indices,
                         std::size_t index_size, const Isa& isa, Team& team) {
  const Kernels::StoreIndices store =
      isa.kernels.store_indices[clamps][std::countr_zero(index_size)];
  const Layout layout(input, 1, Layout::Order::logical);
  const Group whole = layout.group(0);
  const std::size_t parts = choose_schedule(layout, 0, 1, team.threads(), isa.tuning).parts;
  // Chunks are large because the first write to a fresh huge page clears the whole page, and a
  // second thread that writes to the same page would have to wait.
  const std::size_t chunk =
      std::clamp(layout.length() / parts / 4, block_size, 2 * huge_page / index_size);
  Chunks chunks(team, layout.length(), chunk / block_size * block_size, parts);

  std::vector<IndexRange> seen(parts);
  team.run(parts, [&](std::size_t part) {
    SlotReader reader(input, layout, isa.kernels);
    IndexRange range{};
    chunks.for_each(part, [&](std::size_t begin, std::size_t end) {
      for (; begin < end; begin += block_size) {
        const Block block{whole, 0, begin, std::min(block_size, end - begin)};
        store(reader.read(block, {&locator, 1}), block.count, locator.bins(),
              static_cast<std::byte*>(indices) + begin * index_size, range);
      }
    });
    seen[part] = range;
  });

  IndexRange all{};
  for (const IndexRange& range : seen) {
    all = {std::min(all.lowest, range.lowest), std::max(all.highest, range.highest),
           all.any_missing || range.any_missing};
  }
  return all;
}

}  // namespace truebin
