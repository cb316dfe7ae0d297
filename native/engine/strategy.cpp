// The rules that choose the strategy and the schedule. The limits that depend on the processor come
// from the tuning table.
#include "engine/strategy.hpp"

#include <algorithm>

#include "kernels/kernels.hpp"

namespace truebin {
namespace {

using std::size_t;

constexpr size_t scratch_budget = size_t{256} << 20;  // For all threads' counters together.
constexpr size_t group_budget = size_t{1} << 20;      // For the counters of one thread's group.
constexpr size_t repeatable_values_per_thread = size_t{1} << 17;
constexpr size_t values_per_chunk = 32 * block_size;
// A longer group is split, so that no thread's counters can overflow.
constexpr size_t max_unsplit_values = size_t{1} << 26;

bool applies(Strategy strategy, const Input& input, size_t slots, const Kernels& kernels) {
  const size_t size = input.values.size() == 1 && input.masks.empty() && !input.summarised
                          ? info(input.values[0].type).size
                          : 0;
  switch (strategy) {
    case Strategy::plain: return true;
    case Strategy::striped: return slots <= 1 << 18;
    case Strategy::pairs: return slots <= 1 << 10;
    case Strategy::sliced: return slots <= 256;
    case Strategy::partitioned: return kernels.settle_queue && slots <= max_queues * Queue::slots;
    case Strategy::patterns: return size == 1 || size == 2;
  }
  return false;
}

}  // namespace

// Each strategy has counters to clear and add up, so it needs enough values to pay for them.
Strategy choose_strategy(const Input& input, size_t slots, size_t values, size_t width,
                         const Isa& isa) {
  const Tuning& tuning = isa.tuning;
  const auto can_use = [&](Strategy strategy) {
    return applies(strategy, input, slots, isa.kernels);
  };
  const auto forced = static_cast<Strategy>(tuning.forced_strategy);
  if (tuning.forced_strategy >= 0 && can_use(forced)) return forced;

  const Type type = input.values[0].type;
  const size_t size = info(type).size;

  // With so few slots, `sliced` beats even the one increment for each value that `patterns` needs,
  // unless the values are float8, which are widened through a table.
  const bool are_few = 2 * slots <= tuning.sliced_max_slots && width == 1 && !float8_values(type);
  const bool needs_no_increments = size == 1 && isa.kernels.partition_bytes;
  if ((!are_few || needs_no_increments) && can_use(Strategy::patterns)) {
    const bool pays = size == 1 ? values >= 4 * block_size
                                : width <= 4 && values >= tuning.word_patterns_min_values;
    if (pays) return Strategy::patterns;
  }
  if (slots <= tuning.sliced_max_slots && values >= 4 * block_size) return Strategy::sliced;
  if (slots * width <= tuning.partitioned_max_slots && values >= 4 * block_size &&
      can_use(Strategy::partitioned)) {
    if (size < 8) return Strategy::partitioned;
    // 8-byte values are limited by memory, which is idle while a queue is counted but stays busy
    // under `sliced`.
    if (slots <= 2 * tuning.sliced_max_slots && can_use(Strategy::sliced)) return Strategy::sliced;
  }
  if (slots * width <= tuning.pairs_max_slots && values >= 4 * slots * slots)
    return Strategy::pairs;
  if (slots * width <= tuning.striped_max_slots && values >= 4 * slots) return Strategy::striped;
  return Strategy::plain;
}

bool stripe_weights(size_t slots, size_t values) { return slots <= 1024 && values >= 8 * slots; }

bool stripe_moments(size_t slots, size_t values) { return stripe_weights(slots, values / 128); }

size_t max_group_width(size_t bytes_per_slice) { return group_budget / bytes_per_slice; }

Schedule choose_schedule(const Layout& layout, size_t slots, size_t bytes_per_slice, size_t threads,
                         const Tuning& tuning, bool repeatable) {
  const size_t values_per_thread =
      repeatable ? repeatable_values_per_thread : tuning.values_per_thread;
  const auto parts_for = [&](size_t worth) {
    const size_t affordable = scratch_budget / (bytes_per_slice * layout.width());
    return std::max<size_t>(1, std::min({threads, worth, affordable}));
  };
  const size_t group_values = layout.width() * layout.length();
  const size_t group_cost = group_values + layout.width() * (slots + 64);
  const size_t split_parts = parts_for(group_values / (values_per_thread + layout.width() * slots));
  const size_t whole_parts =
      parts_for(std::min(layout.groups(), layout.groups() * group_cost / values_per_thread));

  const bool too_few_groups =
      split_parts > 1 && layout.groups() < 4 * split_parts && split_parts >= whole_parts;
  if (too_few_groups || group_values > max_unsplit_values) {
    const size_t share =
        std::clamp(group_values / (16 * split_parts),
                   std::min(values_per_chunk, values_per_thread / 2), 4 * values_per_chunk) /
        layout.width();
    return {split_parts, true, std::max(share / block_size, size_t{1}) * block_size, repeatable};
  }
  return {whole_parts, false, std::max<size_t>(1, values_per_chunk / group_cost), repeatable};
}

}  // namespace truebin
