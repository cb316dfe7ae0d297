// Runs the minimum and maximum kernels over blocks, and writes what they find.
#include "engine/measurer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>

namespace truebin {
namespace {

using std::size_t;
using Found = Measurer::Found;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr Extent empty{infinity, -infinity, INT64_MAX, INT64_MIN};
constexpr Found nothing{empty, {UINT64_MAX, UINT64_MAX, false}};

Extent joined(const Extent& a, const Extent& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), std::min(a.whole_low, b.whole_low),
          std::max(a.whole_high, b.whole_high)};
}

Found joined(const Found& a, const Found& b) {
  return {joined(a.extent, b.extent),
          {std::min(a.inner.negative, b.inner.negative),
           std::min(a.inner.positive, b.inner.positive), a.inner.any_zero || b.inner.any_zero}};
}

// Returns the extents of the negative values, of the zeros and of the positive values. An extent is
// empty if its low exceeds its high.
std::array<Extent, 3> split_by_sign(Type type, const Found& found) {
  const auto& [extent, inner] = found;
  std::array<Extent, 3> parts{empty, empty, empty};
  const std::int64_t zero = type == Type::uint64 ? INT64_MIN : 0;
  if (inner.any_zero) parts[1] = {0, 0, zero, zero};
  const auto size = [&](std::uint64_t less_one) -> double {
    if (type == Type::float64) return std::bit_cast<double>(less_one + 1);
    return std::bit_cast<float>(static_cast<std::uint32_t>(less_one + 1));
  };
  if (extent.low < 0 || extent.whole_low < zero) {
    parts[0] = {extent.low, -size(inner.negative), extent.whole_low,
                static_cast<std::int64_t>(~inner.negative)};
  }
  if (extent.high > 0 || extent.whole_high > zero) {
    // Any nonzero byte is a true boolean, so `lowest` may exceed the maximum and is limited to it.
    const auto lowest = static_cast<std::int64_t>(inner.positive + 1) ^ zero;
    parts[2] = {size(inner.positive), extent.high, std::min(lowest, extent.whole_high),
                extent.whole_high};
  }
  return parts;
}

void store(Type type, double number, std::int64_t whole, void* to, size_t index) {
  if (is_float(type)) {
    static_cast<double*>(to)[index] = number + 0;  // Turns -0 into +0, whichever came first.
  } else {
    static_cast<std::int64_t*>(to)[index] = type == Type::uint64 ? whole ^ INT64_MIN : whole;
  }
}

}  // namespace

Measurer::Measurer(const Input& input, const Measurement& wanted, const Layout& layout,
                   const Kernels& kernels)
    : input_(input),
      wanted_(wanted),
      kernels_(kernels),
      values_(input.values[wanted.dimension], layout, kernels),
      width_(layout.width()) {
  for (const Mask& mask : input.masks) masks_.emplace_back(mask.flags, layout, kernels);
  const Type type = values_.type();
  if (is_float(type) && info(type).size < 4)
    widen_ = kernels.widen[static_cast<int>(Working::f32)][static_cast<int>(type)];
  std::fill_n(found_, width_, nothing);
}

void Measurer::add(const Group& group, size_t begin, size_t end) {
  for (; begin < end; begin += block_size) {
    for (size_t column = 0; column < group.width; ++column)
      add({group, column, begin, std::min(block_size, end - begin)}, found_[column]);
  }
}

void Measurer::add(const Block& block, Found& found) {
  const Type type = values_.type();
  const std::byte* values = values_.read(block);
  const bool has_gaps = type == Type::time64 || !masks_.empty();
  if (type == Type::time64) {
    kernels_.flag_nat(values, block.count, dropped_);
  } else if (has_gaps) {
    std::memset(dropped_, 0, block.count);
  }
  for (size_t i = 0; i < masks_.size(); ++i) {
    kernels_.merge_flags(masks_[i].read_flags(block), input_.masks[i].drop_when, block.count,
                         dropped_);
  }
  if (widen_) widen_(values, block.count, float8_values(type), widened_);
  const void* loaded = widen_ ? static_cast<const void*>(widened_) : values;
  const std::uint8_t* dropped = has_gaps ? dropped_ : nullptr;
  kernels_.measure[static_cast<int>(type)](loaded, dropped, block.count, wanted_.headroom,
                                           found.extent, values_.ahead());
  if (wanted_.by_sign)
    kernels_.measure_near_zero[static_cast<int>(type)](loaded, dropped, block.count, found.inner);
}

void Measurer::take_from(Measurer& other) {
  for (size_t column = 0; column < width_; ++column)
    found_[column] = joined(found_[column], std::exchange(other.found_[column], nothing));
}

void Measurer::finish(const Group& group) {
  const Type type = values_.type();
  const auto write = [&](const Extent& extent, size_t index) {
    store(type, extent.low, extent.whole_low, wanted_.lows, index);
    store(type, extent.high, extent.whole_high, wanted_.highs, index);
  };
  for (size_t column = 0; column < group.width; ++column) {
    const Found found = std::exchange(found_[column], nothing);
    size_t index = group.slice(column);
    if (wanted_.by_sign) {
      index *= 3;
      for (const Extent& part : split_by_sign(type, found)) write(part, index++);
    } else {
      write(found.extent, index);
    }
  }
}

}  // namespace truebin
