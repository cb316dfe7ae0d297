// Sorts a tile of short slices side by side with Batcher's sorting network. Row i of a tile holds
// the key at position i of each of its slices.
#include "engine/network.hpp"

#include <vector>

#include "engine/strategy.hpp"

namespace truebin {
namespace {

using std::size_t;

// The bytes of keys in one row of a tile. Memory is slow to read in shorter runs.
constexpr size_t tile_bytes = 1024;

// Returns the comparators of Batcher's odd-even merge sort, without any that reach past the last
// row.
std::vector<Comparator> network_for(size_t rows) {
  std::vector<Comparator> network;
  for (size_t sorted = 1; sorted < rows; sorted *= 2) {
    for (size_t gap = sorted; gap > 0; gap /= 2) {
      for (size_t start = gap % sorted; start + gap < rows; start += 2 * gap) {
        for (size_t i = start; i < start + gap && i + gap < rows; ++i) {
          if ((i ^ (i + gap)) < 2 * sorted)
            network.push_back({static_cast<std::uint16_t>(i), static_cast<std::uint16_t>(i + gap)});
        }
      }
    }
  }
  return network;
}

// Across presents an input with its kept and its reduced axes exchanged. Reading one of its slices
// thus gives the values at one position of all the original slices.
class Across {
 public:
  explicit Across(const Input& along)
      : along_(along), strides_((along.masks.size() + 2) * along.shape.size()) {
    const std::span<const std::ptrdiff_t> shape(turned(along.shape.data()), along.shape.size());
    values_ = along.values[0];
    values_.strides = turned(values_.strides);
    masks_.assign(along.masks.begin(), along.masks.end());
    for (Mask& mask : masks_) mask.flags.strides = turned(mask.flags.strides);
    input = {shape, shape.size() - along.kept, std::span(&values_, 1), masks_};
  }

  Input input;

 private:
  const std::ptrdiff_t* turned(const std::ptrdiff_t* numbers) {
    std::ptrdiff_t* to = strides_.data() + std::exchange(used_, used_ + along_.shape.size());
    std::rotate_copy(numbers, numbers + along_.kept, numbers + along_.shape.size(), to);
    return to;
  }

  const Input& along_;
  std::vector<std::ptrdiff_t> strides_;
  size_t used_ = 0;
  Operand values_{};
  std::vector<Mask> masks_;
};

}  // namespace

template <class Key>
void select_by_network(const Select& request, const Isa& isa, Team& team) {
  constexpr size_t lanes = lane_bytes / sizeof(Key), width = tile_bytes / sizeof(Key);
  const Across across(request.ranked.input);
  const Ranked ranked{across.input, {}, request.ranked.limits};
  const Layout layout(across.input, 1, Layout::Order::logical);
  const size_t rows = layout.slices(), slices = layout.length();
  const std::vector<Comparator> network = network_for(rows);
  std::vector<Group> places(rows);
  for (size_t row = 0; row < rows; ++row) places[row] = layout.group(row);
  std::vector<const std::int64_t*> ranks(rows + 1);
  for (size_t count = 0; count <= rows; ++count) ranks[count] = request.table.row(count);

  const size_t parts =
      std::clamp<size_t>(4 * rows * slices / isa.tuning.values_per_thread, 1, team.threads());
  // The number of rows is made odd, to spread the tile's columns over the cache sets.
  const size_t pitch = (rows | 1) * lanes;
  Chunks chunks(team, slices, width * (1 + values_between_polls / (width * rows)), parts);
  team.run(parts, [&](size_t part) {
    KeyReader<Key> reader(ranked, layout, isa.kernels);
    Buffer<Key> tile(pitch * (width / lanes));
    alignas(cache_line) Key keys[width] = {};
    chunks.for_each(part, [&](size_t first, size_t last) {
      for (; first < last; first += width) {
        const size_t count = std::min(width, last - first);
        std::uint16_t drops[width] = {};
        bool has_drops = false;
        for (size_t row = 0; row < rows; ++row) {
          if (reader.read({places[row], 0, first, count}, keys) > 0) {
            has_drops = true;
            for (size_t i = 0; i < count; ++i) drops[i] += reader.dropped()[i];
          }
          isa.kernels.prefetch(reader.ahead(), count);
          for (size_t i = 0; i < count; i += lanes)
            std::memcpy(&tile[i / lanes * pitch + row * lanes], keys + i, lane_bytes);
        }
        for (size_t i = 0; i < count; ++i)
          request.counts[first + i] = static_cast<std::int64_t>(rows - drops[i]);
        for (size_t start = 0; start < count; start += lanes) {
          Key* sorted = &tile[start / lanes * pitch];
          isa.kernels.sort_lanes[reader.is_long](sorted, network.data(), network.size());
          const size_t used = std::min(lanes, count - start);
          for (size_t column = 0; column < request.table.width; ++column) {
            Key* results = static_cast<Key*>(request.keys) + column * slices + first + start;
            if (!has_drops && ranks[rows] && used == lanes) {
              std::memcpy(results, sorted + static_cast<size_t>(ranks[rows][column]) * lanes,
                          lane_bytes);
              continue;
            }
            for (size_t lane = 0; lane < used; ++lane) {
              if (const std::int64_t* own = ranks[rows - drops[start + lane]])
                results[lane] = sorted[static_cast<size_t>(own[column]) * lanes + lane];
            }
          }
        }
      }
    });
  });
}

template void select_by_network<std::int32_t>(const Select&, const Isa&, Team&);
template void select_by_network<std::int64_t>(const Select&, const Isa&, Team&);

}  // namespace truebin
