// Drives the minimum and maximum kernels over all slices and threads.
#include "engine/measure.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <vector>

#include "engine/reader.hpp"
#include "engine/strategy.hpp"

namespace truebin {
namespace {

using std::size_t;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr Extent empty{infinity, -infinity, INT64_MAX, INT64_MIN};

struct Found {
  Extent extent;
  NearZero inner;
};
constexpr Found nothing{empty, {UINT64_MAX, UINT64_MAX, false}};

class Measurer {
 public:
  Measurer(const Input& input, const Layout& layout, const Kernels& kernels, double headroom,
           bool by_sign)
      : input_(input),
        kernels_(kernels),
        headroom_(headroom),
        by_sign_(by_sign),
        values_(input.values[0], layout, kernels) {
    for (const Mask& mask : input.masks) masks_.emplace_back(mask.flags, layout, kernels);
    const Type type = values_.type();
    if (is_float(type) && info(type).size < 4)
      widen_ = kernels.widen[static_cast<int>(Working::f32)][static_cast<int>(type)];
  }

  void add(const Group& group, size_t begin, size_t end, Found* found) {
    for (; begin < end; begin += block_size) {
      for (size_t column = 0; column < group.width; ++column) {
        add({group, column, begin, std::min(block_size, end - begin)}, found[column]);
      }
    }
  }

 private:
  void add(const Block& block, Found& found) {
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
    kernels_.measure[static_cast<int>(type)](loaded, dropped, block.count, headroom_, found.extent,
                                             values_.ahead());
    if (by_sign_)
      kernels_.measure_near_zero[static_cast<int>(type)](loaded, dropped, block.count, found.inner);
  }

  const Input& input_;
  const Kernels& kernels_;
  double headroom_;
  bool by_sign_;
  Reader values_;
  std::vector<Reader> masks_;
  Kernels::Widen widen_ = nullptr;
  alignas(cache_line) float widened_[block_size];
  alignas(cache_line) std::uint8_t dropped_[block_size];
};

Extent joined(const Extent& a, const Extent& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), std::min(a.whole_low, b.whole_low),
          std::max(a.whole_high, b.whole_high)};
}

Found joined(const Found& a, const Found& b) {
  return {joined(a.extent, b.extent),
          {std::min(a.inner.negative, b.inner.negative),
           std::min(a.inner.positive, b.inner.positive), a.inner.any_zero || b.inner.any_zero}};
}

// Of the negative values, the zeros and the positive values. One is empty where low > high.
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
    // Any byte but zero is a true boolean.
    const auto lowest = static_cast<std::int64_t>(inner.positive + 1) ^ zero;
    parts[2] = {size(inner.positive), extent.high, std::min(lowest, extent.whole_high),
                extent.whole_high};
  }
  return parts;
}

void store(Type type, double number, std::int64_t whole, void* to, size_t index) {
  if (is_float(type)) {
    static_cast<double*>(to)[index] = number + 0;  // Whichever zero came first, +0.
  } else {
    static_cast<std::int64_t*>(to)[index] = type == Type::uint64 ? whole ^ INT64_MIN : whole;
  }
}

}  // namespace

Type widest_of_kind(Type type) {
  return is_float(type) ? Type::float64 : type == Type::uint64 ? type : Type::int64;
}

void measure(const Input& input, double headroom, bool by_sign, void* lows, void* highs,
             const Isa& isa, Team& team) {
  const Layout layout(input, max_group_width(sizeof(Found)));
  const Schedule schedule = choose_schedule(layout, 0, sizeof(Found), team.threads(), isa.tuning);
  const Type type = input.values[0].type;
  const auto write = [&](const Extent& extent, size_t index) {
    store(type, extent.low, extent.whole_low, lows, index);
    store(type, extent.high, extent.whole_high, highs, index);
  };
  const auto finish = [&](const Group& group, const Found* found) {
    for (size_t column = 0; column < group.width; ++column) {
      size_t index = group.slice(column);
      if (by_sign) {
        index *= 3;
        for (const Extent& part : split_by_sign(type, found[column])) write(part, index++);
      } else {
        write(found[column].extent, index);
      }
    }
  };

  if (!schedule.split_slices) {
    Chunks chunks(team, layout.groups(), schedule.chunk, schedule.parts);
    return team.run(schedule.parts, [&](size_t part) {
      Measurer measurer(input, layout, isa.kernels, headroom, by_sign);
      chunks.for_each(part, [&](size_t first, size_t last) {
        for (size_t index = first; index < last; ++index) {
          const Group group = layout.group(index);
          Found own[Layout::widest_group];
          std::fill_n(own, group.width, nothing);
          Chunks(team, layout.length(), values_between_polls, 1)
              .for_each(0, [&](size_t begin, size_t end) { measurer.add(group, begin, end, own); });
          finish(group, own);
        }
      });
    });
  }

  for (size_t index = 0; index < layout.groups() && !team.cancelled(); ++index) {
    const Group group = layout.group(index);
    std::vector<Found> found(schedule.parts * group.width, nothing);
    Chunks chunks(team, layout.length(), schedule.chunk, schedule.parts);
    team.run(schedule.parts, [&](size_t part) {
      Measurer measurer(input, layout, isa.kernels, headroom, by_sign);
      Found own[Layout::widest_group];
      std::fill_n(own, group.width, nothing);
      chunks.for_each(part,
                      [&](size_t begin, size_t end) { measurer.add(group, begin, end, own); });
      std::copy_n(own, group.width, &found[part * group.width]);
    });
    for (size_t i = group.width; i < found.size(); ++i)
      found[i % group.width] = joined(found[i % group.width], found[i]);
    finish(group, found.data());
  }
}

}  // namespace truebin
