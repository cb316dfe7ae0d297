// Finds the keys of given ranks in an array of keys, by partitioning the array as quickselect does.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "engine/keys.hpp"
#include "engine/strategy.hpp"
#include "pool.hpp"

namespace truebin {

// A Want is a wanted rank, with the address to which its key is written.
template <class Key>
struct Want {
  std::size_t rank;
  Key* result;
};

// Removes the wants whose ranks are below `rank` from the front of `wants`, and returns them.
// `wants` must be sorted by rank.
template <class Key>
std::span<const Want<Key>> take_below(std::span<const Want<Key>>& wants, std::size_t rank) {
  const auto size = static_cast<std::size_t>(
      std::ranges::lower_bound(wants, rank, {}, &Want<Key>::rank) - wants.begin());
  const auto taken = wants.first(size);
  wants = wants.subspan(size);
  return taken;
}

template <class Key>
void answer(std::span<const Want<Key>> wants, Key key) {
  for (const Want<Key>& want : wants) *want.result = key;
}

template <class Key>
class Picker {
 public:
  using Wants = std::span<const Want<Key>>;

  Picker(const Kernels& kernels, Checkpoint checkpoint)
      : partition_(kernels.partition_keys[sizeof(Key) == 8]), checkpoint_(checkpoint) {}

  // Writes the key of each want. The lowest of `keys` has the rank `first`. `keys` is overwritten.
  void pick(Key* keys, std::size_t count, std::size_t first, Wants wants) {
    if (wants.empty()) return;
    spare_.resize(count);
    using Limits = std::numeric_limits<Key>;
    pick({keys, spare_.data(), count, first, Limits::min(), Limits::max(), poor_pivots_allowed},
         wants);
  }

 private:
  // After this many lopsided partitions, each pivot is the midpoint of the range of possible keys,
  // which bounds the number of passes.
  static constexpr int poor_pivots_allowed = 6;
  static constexpr std::size_t few = 4;

  struct Part {
    Key *keys, *spare;
    std::size_t count, first;
    Key low, high;
    int patience;
  };

  void pick(const Part& part, Wants wants) const {
    const auto [keys, spare, count, first, low, high, patience] = part;
    if (count <= few) {
      std::sort(keys, keys + count);
      for (const Want<Key>& want : wants) *want.result = keys[want.rank - first];
      return;
    }
    if (count > values_between_polls) checkpoint_.throw_if_cancelled();
    const Key pivot = patience > 0 ? typical(keys, count) : std::midpoint(low, high);
    const auto [lower, higher] = partition_(keys, count, pivot, spare);
    const int left = patience - (std::max(lower, higher) > count - count / 8);
    const Wants below = take_below(wants, first + lower);
    answer(take_below(wants, first + count - higher), pivot);
    if (!below.empty())
      pick({keys, spare + higher, lower, first, low, static_cast<Key>(pivot - 1), left}, below);
    if (!wants.empty())
      pick({spare, keys + lower, higher, first + count - higher, static_cast<Key>(pivot + 1), high,
            left},
           wants);
  }

  static Key middle(Key a, Key b, Key c) {
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
  }

  // Returns a pivot: the median of three keys or, in a longer array, of three such medians.
  static Key typical(const Key* keys, std::size_t count) {
    if (count < 64) return middle(keys[0], keys[count / 2], keys[count - 1]);
    // The steps are uneven, so that they seldom match a period in the data.
    const auto at = [&](std::size_t i) { return keys[i * (count / 9) + i * i % 7]; };
    return middle(middle(at(0), at(3), at(6)), middle(at(1), at(4), at(7)),
                  middle(at(2), at(5), at(8)));
  }

  Kernels::PartitionKeys partition_;
  Checkpoint checkpoint_;
  Buffer<Key> spare_;
};

}  // namespace truebin
