// Chooses the method of selection, and divides the slices among threads.
#include "engine/select.hpp"

#include "engine/long_slice.hpp"
#include "engine/network.hpp"

namespace truebin {
namespace {

using std::size_t;

constexpr size_t longest_copied = size_t{1} << 17, most_copied_bytes = size_t{1} << 22;
constexpr size_t fewest_in_network = 32;
constexpr double bracket_deviations = 3.5;  // About one bracket in 2,000 misses.

Selection choose(const Ranked& ranked, const Layout& layout, int forced) {
  if (!ranked.locators.empty()) return Selection::buckets;
  const bool fits_network = layout.length() <= longest_network;
  if (forced >= 0 && (fits_network || static_cast<Selection>(forced) != Selection::network))
    return static_cast<Selection>(forced);
  if (fits_network && layout.slices() >= fewest_in_network) return Selection::network;
  return layout.length() <= longest_copied ? Selection::partition : Selection::brackets;
}

template <class Key>
void select_by_partition(const Select& request, size_t length, const Isa& isa, Team& team) {
  const Layout layout(request.ranked.input,
                      std::max<size_t>(1, most_copied_bytes / (length * sizeof(Key))));
  const size_t values = layout.width() * length, pitch = length + cache_line;
  const size_t parts =
      std::clamp<size_t>(4 * layout.slices() * length / isa.tuning.values_per_thread, 1,
                         std::min(team.threads(), layout.groups()));
  Chunks chunks(team, layout.groups(), 1 + values_between_polls / (4 * values), parts);
  team.run(parts, [&](size_t part) {
    KeyReader<Key> reader(request.ranked, layout, isa.kernels);
    Picker<Key> picker(isa.kernels, Checkpoint(team));
    Buffer<Key> keys(layout.width() * pitch);
    std::vector<Want<Key>> wants;
    chunks.for_each(part, [&](size_t first, size_t last) {
      for (size_t index = first; index < last; ++index) {
        const Group group = layout.group(index);
        size_t drops[Layout::widest_group] = {};
        for_each_block(group, 0, length, [&](Block block) {
          for (; block.column < group.width; ++block.column)
            drops[block.column] += reader.read(block, &keys[block.column * pitch + block.begin]);
        });
        for (size_t column = 0; column < group.width; ++column) {
          request.counts[group.slice(column)] = static_cast<std::int64_t>(length - drops[column]);
          wants.clear();
          append_wants(request, group.slice(column), layout.slices(), wants);
          picker.pick(&keys[column * pitch], length, 0, wants);
        }
      }
    });
  });
}

template <class Key>
void select_in_long_slices(const Select& request, const Layout& layout, Selection method,
                           const Isa& isa, Team& team) {
  const size_t bins = request.ranked.bins();
  const Schedule schedule =
      choose_schedule(layout, bins, bins * sizeof(size_t), team.threads(), isa.tuning);
  const size_t at_once = schedule.split_slices ? 1 : schedule.parts;
  // The capacity allows for partitioning the kept keys, which takes as much memory again.
  const size_t input_bytes =
      layout.slices() * layout.length() * info(request.ranked.operand().type).size;
  const size_t capacity =
      std::max(isa.tuning.selection_bytes, input_bytes / 24) / sizeof(Key) / at_once + 1;
  Chunks chunks(team, layout.groups(), 1, at_once);
  team.run(at_once, [&](size_t part) {
    chunks.for_each(part, [&](size_t index, size_t) {
      const LongSlice<Key> slice{
          request, layout, isa.kernels, team, layout.group(index), schedule.parts / at_once,
          capacity};
      const std::vector<Key> sample = slice.sample();
      const double deviations = method == Selection::brackets ? bracket_deviations : 0;
      if (method == Selection::buckets || !select_by_brackets(slice, sample, deviations))
        select_by_buckets(slice, sample);
    });
  });
}

template <class Key>
void select_keys(const Select& request, const Isa& isa, Team& team) {
  const Layout layout(request.ranked.input);
  const size_t cells = layout.slices() * request.ranked.bins();
  if (cells == 0 || layout.length() == 0) {
    std::fill_n(request.counts, cells, 0);
    return;
  }
  switch (const Selection method = choose(request.ranked, layout, isa.tuning.forced_selection)) {
    case Selection::network: return select_by_network<Key>(request, isa, team);
    case Selection::partition: return select_by_partition<Key>(request, layout.length(), isa, team);
    default: return select_in_long_slices<Key>(request, layout, method, isa, team);
  }
}

}  // namespace

void select(const Select& request, const Isa& isa, Team& team) {
  (request.ranked.has_long_keys() ? select_keys<std::int64_t>
                                  : select_keys<std::int32_t>)(request, isa, team);
}

}  // namespace truebin
