// The shared parts of the two methods that select ranks without copying a whole slice: brackets
// (brackets.cpp) and buckets (narrowing.cpp).
#pragma once

#include <cmath>
#include <vector>

#include "engine/picker.hpp"
#include "engine/select.hpp"

namespace truebin {

// Appends the wanted ranks of `cell` to `wants`, in ascending order. The cell's count must have
// been written already. `cells` is the number of cells in the whole request.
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

// A LongSlice is one slice of a selection, with the threads and the memory that it may use.
template <class Key>
struct LongSlice {
  const Select& request;
  const Layout& layout;
  const Kernels& kernels;
  Team& team;
  Group group;
  std::size_t parts;     // The number of threads that share each pass.
  std::size_t capacity;  // The most keys that may be kept at once.

  // Makes one pass over the slice. Each thread calls work(part, reader, blocks), in which blocks(f)
  // calls f(block) for each block that falls to the thread.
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

  // Returns a sample of the keys: one from each of many equal stretches of the slice, unless that
  // value is dropped. The sample steers the search, but never changes its result.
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

// Writes the count and the wanted keys of a slice that is a single cell, in one pass. Each bracket
// reaches `deviations` standard deviations to either side of its rank in the sample. Returns false
// if a bracket misses its rank or overflows, or if brackets would not pay.
template <class Key>
bool select_by_brackets(const LongSlice<Key>& slice, std::vector<Key> sample, double deviations);
// Writes the counts and the wanted keys of all the slice's cells, in as many passes as it needs.
template <class Key>
void select_by_buckets(const LongSlice<Key>& slice, const std::vector<Key>& sample);

}  // namespace truebin
