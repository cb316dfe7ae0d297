// Loads and locates the points in row-major order, so that the entries of a slice are consecutive.
#include "engine/entries.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "engine/merge.hpp"
#include "engine/slot_reader.hpp"

namespace truebin {
namespace {

using std::int64_t;
using std::size_t;

// The system maps a page when it is first written, which can take seconds for more cells than this.
// The pages of a larger target are therefore touched before `add`, which cannot be cancelled.
constexpr size_t max_cells_paged_in_at_once = size_t{1} << 24;

}  // namespace

Entries::Entries(const Input& input, std::span<const Locator> locators, bool by_slice,
                 const Target& target, const Isa& isa, Checkpoint checkpoint)
    : target_(target) {
  for (const std::ptrdiff_t size : input.shape.subspan(input.kept))
    points_per_slice_ *= static_cast<size_t>(size);

  // Slices that share their bins are read as one, since each may have only a value or two.
  Input walked = input;
  walked.kept = by_slice ? input.kept : 0;
  const Layout layout(walked, 1, Layout::Order::logical);
  const size_t points = layout.slices() * layout.length();
  if (points == 0) return;
  slots_.resize(points);
  SlotReader reader(walked, layout, isa.kernels, true);
  std::optional<Reader> weights;
  if (input.weights) {
    weights.emplace(*input.weights, layout, isa.kernels);
    weights_.resize(points);
    if (!target.has_float_counts) integer_weights_.resize(points);
  }

  size_t done = 0, blocks = 0;
  for (size_t index = 0; index < layout.groups(); ++index) {
    const Group group = layout.group(index);
    for (size_t begin = 0; begin < layout.length(); begin += block_size) {
      const Block block{group, 0, begin, std::min(block_size, layout.length() - begin)};
      std::copy_n(reader.read(block, by_slice ? locators.subspan(index, 1) : locators), block.count,
                  &slots_[done]);
      if (weights)
        read_weights(weights->read(block), weights->type(), done, block.count, isa.kernels);
      done += block.count;
      checkpoint.pass(blocks++);
    }
  }
  if (points / points_per_slice_ * target.cells_per_slice > max_cells_paged_in_at_once)
    touch_pages(checkpoint);
}

void Entries::read_weights(const std::byte* stored, Type type, size_t first, size_t count,
                           const Kernels& kernels) {
  const auto widen = [&](Working to, void* widened) {
    if (const Kernels::Widen kernel = kernels.widen[static_cast<int>(to)][static_cast<int>(type)]) {
      alignas(cache_line) double block[block_size];
      kernel(stored, count, float8_values(type), block);
      std::memcpy(widened, block, count * sizeof(double));
    } else {
      std::memcpy(widened, stored, count * sizeof(double));
    }
  };
  widen(Working::f64, &weights_[first]);
  if (target_.has_float_counts) return;
  if (type != Type::uint64) return widen(Working::i64, &integer_weights_[first]);
  std::memcpy(&integer_weights_[first], stored, count * sizeof(int64_t));
  for (size_t i = first; i < first + count; ++i) weights_fit_ &= integer_weights_[i] >= 0;
}

template <class Visit>
size_t Entries::for_each(size_t end, const Visit& visit) const {
  const size_t cells = target_.cells_per_slice;
  const Slot* const slots = slots_.data();
  for (size_t point = 0, first_cell = 0; point < end; first_cell += cells) {
    for (const size_t stop = std::min(end, point + points_per_slice_); point < stop; ++point) {
      // Skipped points have the slot after the last cell.
      if (slots[point] < cells && !visit(point, first_cell + slots[point])) return point;
    }
  }
  return end;
}

void Entries::touch_pages(Checkpoint checkpoint) const {
  const auto rewrite = [](void* cells, size_t cell) {
    volatile std::byte& first = static_cast<std::byte*>(cells)[cell * sizeof(double)];
    first = std::byte{first};
  };
  size_t touched = 0;
  for_each(slots_.size(), [&](size_t, size_t cell) {
    rewrite(target_.counts, cell);
    if (target_.squares) rewrite(target_.squares, cell);
    checkpoint.pass(++touched * 256 - 1);  // Every few cells, as each may wait for a huge page.
    return true;
  });
}

template <class WeightOf>
bool Entries::add_integers(const WeightOf& weight_of) const {
  auto* const counts = static_cast<int64_t*>(target_.counts);
  const size_t added = for_each(slots_.size(), [&](size_t point, size_t cell) {
    const int64_t count = counts[cell], weight = weight_of(point);
    const bool fits = weight < 0 ? count >= INT64_MIN - weight : count <= INT64_MAX - weight;
    if (fits) counts[cell] = count + weight;
    return fits;
  });
  if (added == slots_.size()) return true;
  for_each(added, [&](size_t point, size_t cell) {
    // Undoing the additions in forward order may leave int64 for a while, so this must wrap.
    counts[cell] = static_cast<int64_t>(static_cast<std::uint64_t>(counts[cell]) -
                                        static_cast<std::uint64_t>(weight_of(point)));
    return true;
  });
  return false;
}

bool Entries::add() const {
  const double* const weights = weights_.data();
  if (!target_.has_float_counts) {
    const bool is_added =
        weights ? weights_fit_ && add_integers([&](size_t i) { return integer_weights_[i]; })
                : add_integers([](size_t) { return int64_t{1}; });
    if (!is_added || !target_.squares) return is_added;
  }
  double* const counts = target_.has_float_counts ? static_cast<double*>(target_.counts) : nullptr;
  double* const squares = target_.squares;
  for_each(slots_.size(), [=](size_t point, size_t cell) {
    const double weight = weights ? weights[point] : 1;
    if (counts) counts[cell] += weight;
    if (squares) squares[cell] += weight * weight;
    return true;
  });
  return true;
}

}  // namespace truebin
