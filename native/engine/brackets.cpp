// Selects a few ranks of a long slice in one pass, after Floyd and Rivest. A sample gives a bracket
// for each rank: two keys between which the key of that rank most likely lies. The pass counts all
// keys, but keeps only the keys inside a bracket, and the ranks are then selected among these.
#include <atomic>
#include <deque>

#include "engine/long_slice.hpp"

namespace truebin {
namespace {

using std::size_t;

constexpr size_t most_brackets = 8;

// A Reach gives the two ends of a bracket as ranks in the sample. Either rank may lie beyond the
// sample, and the bracket is then open on that side.
struct Reach {
  double first, last;
};

// Returns a reach around each wanted rank, in ascending order, with overlapping reaches merged. The
// number of values is not known yet, so the table's last row stands in: the ranks are nearly the
// same fractions of any count.
std::vector<Reach> reaches_of(const RankTable& table, size_t sampled, double deviations) {
  const std::int64_t count = table.counts.back(), *row = table.row(static_cast<size_t>(count));
  std::vector<Reach> each, joined;
  const auto size = static_cast<double>(sampled);
  for (size_t i = 0; row && i < table.width; ++i) {
    const double share = (static_cast<double>(row[i]) + 0.5) / static_cast<double>(count);
    const double margin = deviations * (std::sqrt(size * share * (1 - share)) + 1);
    each.push_back({std::floor(share * size - margin), std::floor(share * size + margin)});
  }
  std::ranges::sort(each, {}, &Reach::first);
  for (const Reach& reach : each) {
    if (joined.empty() || reach.first > joined.back().last) joined.push_back(reach);
    joined.back().last = std::max(joined.back().last, reach.last);
  }
  return joined;
}

// Kept holds the two ends of one bracket, and the keys that all threads find strictly between them.
template <class Key>
struct Kept {
  Key low = std::numeric_limits<Key>::min(), high = std::numeric_limits<Key>::max();
  Buffer<Key> keys;
  std::atomic<size_t> size{0};  // Exceeds keys.size() if the sample was misleading.

  void append(const Key* from, size_t count) {
    const size_t place = size.fetch_add(count, std::memory_order_relaxed);
    if (place + count <= keys.size()) std::copy_n(from, count, keys.data() + place);
  }
};

}  // namespace

template <class Key>
bool select_by_brackets(const LongSlice<Key>& slice, std::vector<Key> sample, double deviations) {
  const Select& request = slice.request;
  if (sample.empty() || request.table.counts.empty()) return false;
  const std::vector<Reach> reaches = reaches_of(request.table, sample.size(), deviations);
  const auto sampled = static_cast<double>(sample.size());
  double share = 0;
  for (const Reach& reach : reaches) share += (reach.last - reach.first) / sampled;
  const auto length = static_cast<double>(slice.layout.length());
  if (reaches.size() > most_brackets || share * length > static_cast<double>(slice.capacity))
    return false;

  std::deque<Kept<Key>> kept(reaches.size());
  std::vector<Want<Key>> ends;
  for (size_t i = 0; i < reaches.size(); ++i) {
    const auto [first, last] = reaches[i];
    if (first >= 0) ends.push_back({static_cast<size_t>(first), &kept[i].low});
    if (last < sampled) ends.push_back({static_cast<size_t>(last), &kept[i].high});
    kept[i].keys.resize(static_cast<size_t>(1.5 * (last - first + 8) / sampled * length));
  }
  Picker<Key>(slice.kernels, Checkpoint(slice.team)).pick(sample.data(), sample.size(), 0, ends);

  struct Counted {
    Bracket brackets[most_brackets];
    size_t drops;
  };
  std::vector<Counted> counted(slice.parts);
  slice.pass([&](size_t part, KeyReader<Key>& reader, const auto& blocks) {
    Counted own{};
    for (size_t i = 0; i < kept.size(); ++i) own.brackets[i] = {kept[i].low, kept[i].high, 0, 0, 0};
    // Keys are appended in batches, since threads that contend for the shared buffers are slow.
    Buffer<Key> waiting(kept.size() * 2 * block_size);
    size_t sizes[most_brackets] = {};
    alignas(cache_line) Key keys[block_size];
    blocks([&](const Block& block) {
      own.drops += reader.read(block, keys);
      // Each bracket sees only the keys above the previous bracket.
      for (size_t i = 0, count = block.count; i < kept.size(); ++i) {
        Key* queue = waiting.data() + i * 2 * block_size;
        const auto keep = slice.kernels.keep_between[reader.is_long][i + 1 < kept.size()];
        const Sides sides = keep(keys, count, own.brackets[i], queue + sizes[i], reader.ahead());
        sizes[i] += sides.lower;
        count = sides.higher;
        if (sizes[i] >= block_size) kept[i].append(queue, std::exchange(sizes[i], 0));
      }
    });
    for (size_t i = 0; i < kept.size(); ++i)
      kept[i].append(waiting.data() + i * 2 * block_size, sizes[i]);
    counted[part] = own;
  });

  Counted& total = counted[0];
  for (const Counted& other : std::span(counted).subspan(1)) {
    total.drops += other.drops;
    for (size_t i = 0; i < kept.size(); ++i) {
      total.brackets[i].from_low += other.brackets[i].from_low;
      total.brackets[i].above_low += other.brackets[i].above_low;
      total.brackets[i].above_high += other.brackets[i].above_high;
    }
  }
  const size_t cell = slice.group.slice(0), all_keys = slice.layout.length();
  request.counts[cell] = static_cast<std::int64_t>(all_keys - total.drops);
  std::vector<Want<Key>> all;
  append_wants(request, cell, slice.layout.slices(), all);

  // Keys that equal an end of a bracket were counted but not kept, so ties take no memory.
  std::span<const Want<Key>> wants = all, inside[most_brackets];
  for (size_t i = 0; i < kept.size(); ++i) {
    const Bracket& bracket = total.brackets[i];
    if (!take_below(wants, all_keys - bracket.from_low).empty() ||
        kept[i].size > kept[i].keys.size())
      return false;
    answer(take_below(wants, all_keys - bracket.above_low), kept[i].low);
    inside[i] = take_below(wants, all_keys - bracket.above_low + kept[i].size);
    answer(take_below(wants, all_keys - bracket.above_high), kept[i].high);
  }
  if (!wants.empty()) return false;
  const size_t parts = std::clamp<size_t>(kept.size(), 1, slice.parts);
  slice.team.run(parts, [&](size_t part) {
    Picker<Key> picker(slice.kernels, Checkpoint(slice.team));
    for (size_t i = part; i < kept.size(); i += parts)
      picker.pick(kept[i].keys.data(), kept[i].size, all_keys - total.brackets[i].above_low,
                  inside[i]);
  });
  return true;
}

template bool select_by_brackets(const LongSlice<std::int32_t>&, std::vector<std::int32_t>, double);
template bool select_by_brackets(const LongSlice<std::int64_t>&, std::vector<std::int64_t>, double);

}  // namespace truebin
