// Passes each block of slots to the kernels of the chosen counting strategy.
#include "engine/count_tally.hpp"

namespace truebin {

using std::size_t;
using std::uint32_t;

Increments PlainCounts::add(const SlotBlock& block) {
  return {block.count, Increments::counts, block.counters, 0, block.ahead};
}

Increments StripedCounts::add(const SlotBlock& block) {
  if (!block.kernels.slots_repeat(block.slots, 1, block.count)) return PlainCounts().add(block);
  return {block.count, Increments::counts, copies_.use(), copies_.pitch(), block.ahead};
}

PairCounts::PairCounts(size_t slots)
    : slots_(slots), pairs_(empty_cells<uint32_t>(slots * slots)) {}

Increments PairCounts::add(const SlotBlock& block) {
  if (block.count % 2 == 1) ++block.counters[block.slots[block.count - 1]];
  return {block.count, Increments::pairs, pairs_.data(), slots_, block.ahead};
}

void PairCounts::settle(const Kernels& kernels, uint32_t* counters) {
  kernels.settle_pairs(pairs_.data(), slots_, counters);
}

SlicedCounts::SlicedCounts(size_t slots)
    : groups_((slots + 7) / 8),
      planes_(empty_cells<std::byte>(groups_ * planes_per_group * plane_bytes)) {}

Increments SlicedCounts::add(const SlotBlock& block) {
  if (block.count < block_size) return PlainCounts().add(block);
  block.kernels.tally_sliced(block.slots, groups_, planes_.data(), block.counters, block.ahead);
  return {};
}

void SlicedCounts::settle(const Kernels& kernels, uint32_t* counters) {
  kernels.settle_sliced(groups_, planes_.data(), counters);
}

Increments PartitionedCounts::add(const SlotBlock& block) {
  Increments increments = PlainCounts().add(block);
  if (block.count < block_size) return increments;
  increments.kind = Increments::queued;
  increments.queues = queues_.use();
  increments.queue_count = queues_.count();
  return increments;
}

void PartitionedCounts::settle(const Kernels& kernels, uint32_t* counters) {
  queues_.fold_into(counters, kernels);
}

// The number of counters is rounded up, because the `sliced` and `partitioned` strategies add to
// whole groups of counters.
CountTally::CountTally(size_t slots, Strategy strategy, const Kernels& kernels,
                       Checkpoint checkpoint)
    : kernels_(kernels),
      counters_(empty_cells<Cell>(Queues::needed_for(slots) * Queue::slots, checkpoint)) {
  if (strategy == Strategy::striped) strategy_.emplace<StripedCounts>(slots);
  if (strategy == Strategy::pairs) strategy_.emplace<PairCounts>(slots);
  if (strategy == Strategy::sliced) strategy_.emplace<SlicedCounts>(slots);
  if (strategy == Strategy::partitioned) strategy_.emplace<PartitionedCounts>(slots);
}

Increments CountTally::add(const Slot* slots, size_t count, Ahead ahead) {
  // In constant or sorted data, each increment would otherwise wait for the last one to the same
  // counter.
  if (slots[0] == slots[count - 1] && slots[0] == slots[count / 2] &&
      kernels_.all_equal(slots, count, ahead)) {
    counters_[slots[0]] += static_cast<Cell>(count);
    return {};
  }
  const SlotBlock block{kernels_, slots, count, ahead, cells()};
  return std::visit([&](auto& strategy) { return strategy.add(block); }, strategy_);
}

void CountTally::settle() {
  std::visit([&](auto& strategy) { strategy.settle(kernels_, cells()); }, strategy_);
}

}  // namespace truebin
