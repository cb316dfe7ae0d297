// Chooses the order in which to walk an input, so that its memory is read as sequentially as
// possible.
#pragma once

#include <cstddef>

#include "engine/input.hpp"

namespace truebin {

// A Group is a set of slices that are read together because they are interleaved in memory, as the
// columns of a row-major table are. A slice's index within its group is called its column.
struct Group {
  std::size_t position;                    // The index of the first slice, in walking order.
  std::size_t width;                       // The number of slices.
  std::ptrdiff_t first_slice, slice_step;  // The slices' indices in the result: start and step.

  std::size_t slice(std::size_t column) const {
    return static_cast<std::size_t>(first_slice + static_cast<std::ptrdiff_t>(column) * slice_step);
  }
};

// A Walk finds the values of one slice in the memory of one operand.
class Walk {
 public:
  // Runs describes `rows` rows of `length` values each. The first value is at `offset`, values are
  // `stride` apart, and rows are `row_stride` apart.
  struct Runs {
    std::ptrdiff_t offset, stride, row_stride;
    std::size_t length, rows;
  };
  // Returns the values from position `begin` on, as far as one Runs can describe them.
  Runs from(std::size_t begin) const;

 private:
  friend class Layout;
  struct Axis {
    std::size_t extent;
    std::ptrdiff_t stride;
  };
  Axis axes_[max_dimensions];  // Innermost first, and at least two.
  std::size_t size_ = 0;
};

// A Layout divides an input into groups of slices, and fixes the order of each slice's values.
class Layout {
 public:
  static constexpr std::size_t widest_group = 64;
  // `any` lets axes be reversed and reordered to suit the memory; `logical` keeps row-major order.
  enum class Order { any, logical };
  explicit Layout(const Input& input, std::size_t max_width = 1, Order order = Order::any);

  std::size_t slices() const { return slices_; }
  std::size_t length() const { return length_; }  // The number of values in a slice.
  std::size_t width() const { return width_; }    // The most slices in a group.
  std::size_t groups() const { return groups_; }
  Group group(std::size_t index) const;

  // Returns the offset in the operand at which the walk of the group's first slice starts.
  std::ptrdiff_t offset(const Operand& operand, const Group& group) const;
  Walk walk(const Operand& operand) const;
  std::ptrdiff_t column_stride(const Operand& operand) const {
    return stride(operand, kept_.innermost());
  }

 private:
  struct Axis {
    std::size_t extent;
    int source;  // The input axis whose strides apply; -1 for the placeholder in an empty list.
    std::ptrdiff_t direction;  // -1 if the axis is walked backwards, else 1.
    std::ptrdiff_t slice_step;
  };
  struct Axes {
    Axis list[max_dimensions];  // Outermost first, and never empty.
    std::size_t size = 0;
    const Axis& innermost() const { return list[size - 1]; }
  };

  static std::ptrdiff_t stride(const Operand& operand, const Axis& axis) {
    return axis.source < 0 ? 0 : axis.direction * operand.strides[axis.source];
  }
  // Fills `axes` with the input's axes from `first` up to `last` in walking order, leaving out axes
  // of extent 1. Returns the product of the extents.
  static std::size_t arrange(Axes& axes, const Input& input, std::size_t first, std::size_t last,
                             Order order);
  void join_kept_axes(const Input& input);
  // Returns the offset of the element at `position` in the walk from the element whose indices are
  // all zero. step_along(axis) gives the offset of one step along an axis.
  template <class Step>
  static std::ptrdiff_t sum_of_steps(const Axes& axes, std::size_t position, Step step_along);

  Axes kept_, reduced_;
  std::size_t slices_, length_, width_ = 1, groups_per_row_, groups_;
};

}  // namespace truebin
