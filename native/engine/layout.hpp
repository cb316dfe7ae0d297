// The order in which to walk an input, so that memory is read as it lies.
#pragma once

#include <cstddef>

#include "engine/input.hpp"

namespace truebin {

// Slices that are interleaved in memory, such as a table's columns, are read together.
struct Group {
  std::size_t position;  // Of the first slice, in walking order.
  std::size_t width;
  std::ptrdiff_t first_slice, slice_step;  // In the order of the result.

  std::size_t slice(std::size_t column) const {
    return static_cast<std::size_t>(first_slice + static_cast<std::ptrdiff_t>(column) * slice_step);
  }
};

// The way through the values of one slice in one operand's memory.
class Walk {
 public:
  // `rows` times `length` values, which follow one another at two strides.
  struct Runs {
    std::ptrdiff_t offset, stride, row_stride;
    std::size_t length, rows;
  };
  // From value `begin` on, for as long as the strides hold.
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

class Layout {
 public:
  static constexpr std::size_t widest_group = 64;
  enum class Order { any, logical };
  explicit Layout(const Input& input, std::size_t max_width = 1, Order order = Order::any);

  std::size_t slices() const { return slices_; }
  std::size_t length() const { return length_; }  // Of each slice.
  std::size_t width() const { return width_; }    // Of the widest group.
  std::size_t groups() const { return groups_; }
  Group group(std::size_t index) const;

  // Where the group's first slice starts.
  std::ptrdiff_t offset(const Operand& operand, const Group& group) const;
  Walk walk(const Operand& operand) const;
  std::ptrdiff_t column_stride(const Operand& operand) const {
    return stride(operand, kept_.innermost());
  }

 private:
  struct Axis {
    std::size_t extent;
    int source;                // Whose strides it has; -1 for the stand-in when there is no axis.
    std::ptrdiff_t direction;  // -1 if it is walked backwards.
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
  static std::size_t arrange(Axes& axes, const Input& input, std::size_t first, std::size_t last,
                             Order order);
  void join_kept_axes(const Input& input);
  // How far `position` in the walk lies from the element whose indices are all zero.
  template <class Step>
  static std::ptrdiff_t sum_of_steps(const Axes& axes, std::size_t position, Step step_along);

  Axes kept_, reduced_;
  std::size_t slices_, length_, width_ = 1, groups_per_row_, groups_;
};

}  // namespace truebin
