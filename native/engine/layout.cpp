// Sorts axes by stride and joins those that continue one another.
#include "engine/layout.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace truebin {
namespace {

// A group spans about two cache lines, which is what memory delivers at a time.
constexpr std::size_t group_bytes = 128;

// A broadcast axis counts as the farthest, to keep it out of the inner loop.
std::size_t distance(std::ptrdiff_t stride) {
  return stride == 0 ? SIZE_MAX : static_cast<std::size_t>(std::abs(stride));
}

template <class Predicate>
bool all_operands(const Input& input, Predicate holds) {
  return std::all_of(input.values.begin(), input.values.end(), holds) &&
         std::all_of(input.masks.begin(), input.masks.end(),
                     [&](const Mask& mask) { return holds(mask.flags); }) &&
         (!input.weights || holds(*input.weights)) &&
         (!input.summarised || holds(*input.summarised));
}

}  // namespace

std::size_t Layout::arrange(Axes& axes, const Input& input, std::size_t first, std::size_t last,
                            Order order) {
  std::size_t size = 1, count = 0;
  for (std::size_t d = last; d-- > first;) {
    const auto extent = static_cast<std::size_t>(input.shape[d]);
    if (extent > 1) axes.list[count++] = {extent, static_cast<int>(d), size};
    size *= extent;
  }
  std::reverse(axes.list, axes.list + count);
  if (order == Order::any) {
    std::sort(axes.list, axes.list + count, [&](const Axis& a, const Axis& b) {
      const std::size_t far_a = distance(stride(input.values[0], a)),
                        far_b = distance(stride(input.values[0], b));
      return far_a != far_b ? far_a > far_b : a.source < b.source;
    });
  }

  const bool numbers_slices = last == input.kept;
  for (std::size_t i = 0; i < count; ++i) {
    const Axis inner = axes.list[i];
    Axis* outer = axes.size > 0 ? &axes.list[axes.size - 1] : nullptr;
    const auto continues = [&](const Operand& operand) {
      return stride(operand, *outer) ==
             stride(operand, inner) * static_cast<std::ptrdiff_t>(inner.extent);
    };
    if (outer && all_operands(input, continues) &&
        (!numbers_slices || outer->slice_step == inner.slice_step * inner.extent)) {
      *outer = {outer->extent * inner.extent, inner.source, inner.slice_step};
    } else {
      axes.list[axes.size++] = inner;
    }
  }
  if (axes.size == 0) axes.list[axes.size++] = {1, -1, 0};
  return size;
}

Layout::Layout(const Input& input, std::size_t max_width, Order order) {
  slices_ = arrange(kept_, input, 0, input.kept, order);
  length_ = arrange(reduced_, input, input.kept, input.shape.size(), order);
  const Axis& columns = kept_.innermost();
  const std::size_t apart = distance(stride(input.values[0], columns));
  if (length_ > 1 && apart < distance(stride(input.values[0], reduced_.innermost()))) {
    width_ = std::max<std::size_t>(
        1, std::min({columns.extent, group_bytes / apart, widest_group, max_width}));
  }
  groups_per_row_ = (columns.extent + width_ - 1) / width_;
  groups_ = slices_ / columns.extent * groups_per_row_;
}

template <class Visit>
void Layout::unravel(const Axes& axes, std::size_t position, Visit visit) {
  for (std::size_t i = axes.size - 1; i > 0; --i) {
    visit(axes.list[i], position % axes.list[i].extent);
    position /= axes.list[i].extent;
  }
  visit(axes.list[0], position);
}

Group Layout::group(std::size_t index) const {
  const Axis& columns = kept_.innermost();
  const std::size_t column = index % groups_per_row_ * width_;
  Group group{index / groups_per_row_ * columns.extent + column,
              std::min(width_, columns.extent - column), 0, columns.slice_step};
  unravel(kept_, group.position,
          [&](const Axis& axis, std::size_t i) { group.first_slice += i * axis.slice_step; });
  return group;
}

Layout::Run Layout::run(const Operand& operand, const Group& group, std::size_t begin) const {
  const Axis& innermost = reduced_.innermost();
  Run run{0, stride(operand, innermost), 0};
  const auto advance = [&](const Axis& axis, std::size_t i) {
    run.offset += static_cast<std::ptrdiff_t>(i) * stride(operand, axis);
    if (&axis == &innermost) run.length = axis.extent - i;
  };
  unravel(kept_, group.position, advance);
  unravel(reduced_, begin, advance);
  return run;
}

}  // namespace truebin
