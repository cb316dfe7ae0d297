// Reverses the axes that run backwards in memory, sorts the axes by stride, and merges neighbouring
// axes that are contiguous in memory.
#include "engine/layout.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <utility>

namespace truebin {
namespace {

// A group spans about two cache lines, which is what memory delivers at a time.
constexpr std::size_t group_bytes = 128;

// Returns the size of a stride, for sorting axes. A broadcast axis counts as having the largest
// stride, which keeps it out of the inner loop.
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

std::ptrdiff_t times(std::size_t count, std::ptrdiff_t step) {
  return static_cast<std::ptrdiff_t>(count) * step;
}

// Returns `position % extent`, the index along one axis, and divides `position` by `extent`. Most
// positions lie within the first axis, and need no division.
std::size_t take_index(std::size_t& position, std::size_t extent) {
  if (position < extent) return std::exchange(position, 0);
  return std::exchange(position, position / extent) % extent;
}

}  // namespace

Walk::Runs Walk::from(std::size_t begin) const {
  const std::size_t column = take_index(begin, axes_[0].extent),
                    row = take_index(begin, axes_[1].extent);
  std::ptrdiff_t offset = times(column, axes_[0].stride) + times(row, axes_[1].stride);
  for (std::size_t i = 2; i < size_; ++i)
    offset += times(take_index(begin, axes_[i].extent), axes_[i].stride);
  return {offset, axes_[0].stride, axes_[1].stride, axes_[0].extent - column,
          column == 0 ? axes_[1].extent - row : 1};
}

std::size_t Layout::arrange(Axes& axes, const Input& input, std::size_t first, std::size_t last,
                            Order order) {
  std::size_t size = 1;
  for (std::size_t d = last; d-- > first;) {
    const auto extent = static_cast<std::size_t>(input.shape[d]);
    const std::ptrdiff_t direction = order == Order::any && input.values[0].strides[d] < 0 ? -1 : 1;
    if (extent > 1)
      axes.list[axes.size++] = {extent, static_cast<int>(d), direction, times(size, direction)};
    size *= extent;
  }
  std::reverse(axes.list, axes.list + axes.size);
  if (order == Order::any) {
    std::sort(axes.list, axes.list + axes.size, [&](const Axis& a, const Axis& b) {
      const std::size_t far_a = distance(stride(input.values[0], a)),
                        far_b = distance(stride(input.values[0], b));
      return far_a != far_b ? far_a > far_b : a.source < b.source;
    });
  }
  if (axes.size == 0) axes.list[axes.size++] = {1, -1, 1, 0};
  return size;
}

// Merges neighbouring kept axes that are contiguous in the result and in every operand. The slices
// of a group lie along one axis, so the operands cannot merge these axes separately.
void Layout::join_kept_axes(const Input& input) {
  const std::size_t count = std::exchange(kept_.size, 1);
  for (std::size_t i = 1; i < count; ++i) {
    const Axis inner = kept_.list[i];
    Axis& outer = kept_.list[kept_.size - 1];
    const auto continues = [&](const Operand& operand) {
      return stride(operand, outer) == times(inner.extent, stride(operand, inner));
    };
    if (outer.slice_step == times(inner.extent, inner.slice_step) &&
        all_operands(input, continues)) {
      outer = {outer.extent * inner.extent, inner.source, inner.direction, inner.slice_step};
    } else {
      kept_.list[kept_.size++] = inner;
    }
  }
}

Layout::Layout(const Input& input, std::size_t max_width, Order order) {
  slices_ = arrange(kept_, input, 0, input.kept, order);
  length_ = arrange(reduced_, input, input.kept, input.shape.size(), order);
  join_kept_axes(input);
  const Axis& columns = kept_.innermost();
  const std::size_t apart = distance(stride(input.values[0], columns));
  if (length_ > 1 && apart < distance(stride(input.values[0], reduced_.innermost()))) {
    width_ = std::max<std::size_t>(
        1, std::min({columns.extent, group_bytes / apart, widest_group, max_width}));
  }
  groups_per_row_ = (columns.extent + width_ - 1) / width_;
  groups_ = slices_ / columns.extent * groups_per_row_;
}

template <class Step>
std::ptrdiff_t Layout::sum_of_steps(const Axes& axes, std::size_t position, Step step_along) {
  std::ptrdiff_t sum = 0;
  for (std::size_t i = axes.size; i-- > 0;) {
    const Axis& axis = axes.list[i];
    const std::size_t index = take_index(position, axis.extent);
    sum += times(axis.direction > 0 ? index : index - (axis.extent - 1), step_along(axis));
  }
  return sum;
}

Group Layout::group(std::size_t index) const {
  const Axis& columns = kept_.innermost();
  const std::size_t column = take_index(index, groups_per_row_) * width_,
                    position = index * columns.extent + column;
  return {position, std::min(width_, columns.extent - column),
          sum_of_steps(kept_, position, [](const Axis& axis) { return axis.slice_step; }),
          columns.slice_step};
}

std::ptrdiff_t Layout::offset(const Operand& operand, const Group& group) const {
  const auto step_along = [&](const Axis& axis) { return stride(operand, axis); };
  return sum_of_steps(kept_, group.position, step_along) + sum_of_steps(reduced_, 0, step_along);
}

Walk Layout::walk(const Operand& operand) const {
  Walk walk;
  for (std::size_t i = reduced_.size; i-- > 0;) {
    const Walk::Axis outer{reduced_.list[i].extent, stride(operand, reduced_.list[i])};
    Walk::Axis* inner = walk.size_ > 0 ? &walk.axes_[walk.size_ - 1] : nullptr;
    if (inner && outer.stride == times(inner->extent, inner->stride)) {
      inner->extent *= outer.extent;
    } else {
      walk.axes_[walk.size_++] = outer;
    }
  }
  if (walk.size_ == 1) walk.axes_[walk.size_++] = {1, 0};
  return walk;
}

}  // namespace truebin
