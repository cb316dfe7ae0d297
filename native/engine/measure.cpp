// Drives the minimum and maximum kernels over all slices and threads.
#include "engine/measure.hpp"

#include <algorithm>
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

class Measurer {
 public:
  Measurer(const Input& input, const Layout& layout, const Kernels& kernels, double headroom)
      : input_(input),
        kernels_(kernels),
        headroom_(headroom),
        values_(input.values[0], layout, kernels) {
    for (const Mask& mask : input.masks) masks_.emplace_back(mask.flags, layout, kernels);
    const Type type = values_.type();
    if (is_float(type) && info(type).size < 4)
      widen_ = kernels.widen[static_cast<int>(Working::f32)][static_cast<int>(type)];
  }

  void add(const Group& group, size_t begin, size_t end, Extent* extents) {
    for (; begin < end; begin += block_size) {
      for (size_t column = 0; column < group.width; ++column) {
        add({group, column, begin, std::min(block_size, end - begin)}, extents[column]);
      }
    }
  }

 private:
  void add(const Block& block, Extent& extent) {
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
    kernels_.measure[static_cast<int>(type)](widen_ ? static_cast<const void*>(widened_) : values,
                                             has_gaps ? dropped_ : nullptr, block.count, headroom_,
                                             extent);
  }

  const Input& input_;
  const Kernels& kernels_;
  double headroom_;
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

void store(Type type, double number, std::int64_t whole, void* to, size_t slice) {
  if (is_float(type)) {
    static_cast<double*>(to)[slice] = number + 0;  // Whichever zero came first, +0.
  } else {
    static_cast<std::int64_t*>(to)[slice] = type == Type::uint64 ? whole ^ INT64_MIN : whole;
  }
}

}  // namespace

Type widest_of_kind(Type type) {
  return is_float(type) ? Type::float64 : type == Type::uint64 ? type : Type::int64;
}

void measure(const Input& input, double headroom, void* lows, void* highs, const Isa& isa,
             Team& team) {
  const Layout layout(input, max_group_width(sizeof(Extent)));
  const Schedule schedule = choose_schedule(layout, 0, sizeof(Extent), team.threads(), isa.tuning);
  const auto finish = [&](const Group& group, const Extent* extents) {
    for (size_t column = 0; column < group.width; ++column) {
      const Extent& extent = extents[column];
      store(input.values[0].type, extent.low, extent.whole_low, lows, group.slice(column));
      store(input.values[0].type, extent.high, extent.whole_high, highs, group.slice(column));
    }
  };

  if (!schedule.split_slices) {
    Chunks chunks(team, layout.groups(), schedule.chunk, schedule.parts);
    return team.run(schedule.parts, [&](size_t part) {
      Measurer measurer(input, layout, isa.kernels, headroom);
      chunks.for_each(part, [&](size_t first, size_t last) {
        for (size_t index = first; index < last; ++index) {
          const Group group = layout.group(index);
          Extent extents[Layout::widest_group];
          std::fill_n(extents, group.width, empty);
          Chunks(team, layout.length(), values_between_polls, 1)
              .for_each(
                  0, [&](size_t begin, size_t end) { measurer.add(group, begin, end, extents); });
          finish(group, extents);
        }
      });
    });
  }

  for (size_t index = 0; index < layout.groups() && !team.cancelled(); ++index) {
    const Group group = layout.group(index);
    std::vector<Extent> found(schedule.parts * group.width, empty);
    Chunks chunks(team, layout.length(), schedule.chunk, schedule.parts);
    team.run(schedule.parts, [&](size_t part) {
      Measurer measurer(input, layout, isa.kernels, headroom);
      Extent extents[Layout::widest_group];
      std::fill_n(extents, group.width, empty);
      chunks.for_each(part,
                      [&](size_t begin, size_t end) { measurer.add(group, begin, end, extents); });
      std::copy_n(extents, group.width, &found[part * group.width]);
    });
    for (size_t i = group.width; i < found.size(); ++i)
      found[i % group.width] = joined(found[i % group.width], found[i]);
    finish(group, found.data());
  }
}

}  // namespace truebin
