// What the two methods for a slice that is too long to copy have in common.
#pragma once

#include <cmath>
#include <vector>

#include "engine/picker.hpp"
#include "engine/select.hpp"

namespace truebin {

// Appends what is wanted of one of `cells`, in ascending order.
template <class Key>
void append_wants(const Select& request, std::size_t cell, std::size_t cells,
                  std::vector<Want<Key>>& wants) {
  const std::int64_t* row = request.table.row(static_cast<std::size_t>(request.counts[cell]));
  const auto first = static_cast<std::ptrdiff_t>(wants.size());
  for (std::size_t i = 0; row && i < request.table.width; ++i)
    wants.push_back(
        {static_cast<std::size_t>(row[i]), static_cast<Key*>(request.keys) + i * cells + cell});
  std::ranges::sort(wants.begin() + first, wants.end(), {}, &Want<Key>::rank);
}

template <class Key>
struct LongSlice {
  const Select& request;
  const Layout& layout;
  const Kernels& kernels;
  Team& team;
  Group group;
  std::size_t parts;     // The threads that share each pass.
  std::size_t capacity;  // The most keys that may be kept at once.

  // Makes a pass. Each part calls work(part, reader, blocks), and blocks(f) calls f(block).
  template <class Work>
  void pass(const Work& work) const {
    Chunks chunks(team, layout.length(), values_between_polls, parts);
    team.run(parts, [&](std::size_t part) {
      KeyReader<Key> reader(request.ranked, layout, kernels);
      work(part, reader, [&](const auto& visit) {
        chunks.for_each(part, [&](std::size_t begin, std::size_t end) {
          for_each_block(group, begin, end, visit);
        });
      });
    });
    Checkpoint(team).throw_if_cancelled();
  }

  // Takes one value from each of many equal stretches. It steers the search, but not its result.
  std::vector<Key> sample() const {
    const std::size_t length = layout.length();
    const auto wanted =
        static_cast<std::size_t>(std::pow(static_cast<double>(length), 2.0 / 3) / 12);
    const std::size_t size = std::min(std::max<std::size_t>(wanted, 1024), length / 8 + 1);
    KeyReader<Key> reader(request.ranked, layout, kernels);
    std::vector<Key> keys;
    keys.reserve(size);
    std::uint64_t state = 1;
    for (std::size_t i = 0; i < size; ++i) {
      Checkpoint(team).pass(i);
      state = state * 6364136223846793005 + 1442695040888963407;
      const std::size_t step = length / size, start = i * step + std::min(i, length % size);
      Key key;
      if (reader.read({group, 0, start + (state >> 24) % step, 1}, &key) == 0) keys.push_back(key);
    }
    return keys;
  }
};

// Both write the counts and the keys of the slice's cells. Brackets take only a single cell, and
// return false if they have missed, or would not pay. They reach `deviations` to either side.
template <class Key>
bool select_by_brackets(const LongSlice<Key>& slice, std::vector<Key> sample, double deviations);
template <class Key>
void select_by_buckets(const LongSlice<Key>& slice, const std::vector<Key>& sample);

}  // namespace truebin
