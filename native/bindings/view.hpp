// The arrays of one call as the host's executor describes them, turned into the engine's Input.
#pragma once

#include <cstddef>
#include <vector>

#include "bindings/python.hpp"
#include "engine/input.hpp"
#include "engine/locator.hpp"

namespace truebin {

// Reads (shape, order, kept, values, masks, weights, summarised, absolute).
//
// An operand is (array, type code), or for bits (array, type code, first bit, length). Each is
// broadcast to `shape`. Unless `order` is None it lists the dimensions in the order in which the
// engine sees them, and the first `kept` of those tell slices apart. A mask is (operand, the flag
// that drops a value, whether that value then counts as missing).
//
// Shapes and strides are copied, since Python may reshape an array while the GIL is released.
class View {
 public:
  using Shape = std::vector<npy_intp>;

  explicit View(nb::tuple view);
  View(const View&) = delete;  // `input` points into it.
  View& operator=(const View&) = delete;

  std::size_t size() const { return product(input.shape.size()); }
  std::size_t slices() const { return product(input.kept); }
  Shape shape() const { return {input.shape.begin(), input.shape.end()}; }
  Shape kept_shape() const;
  nb::object new_per_slice(std::size_t length, int numpy_type) const;

  // The values of one dimension with the masks, as one slice unless `by_slice`.
  Input dimension(std::size_t index, bool by_slice) const;

  // From a Binning for each dimension, or from one for each slice of the only dimension.
  std::vector<Locator> locators(nb::handle binnings) const;
  std::vector<Locator> slice_locators(nb::handle binnings) const;

  Input input;

 private:
  std::size_t product(std::size_t axes) const;
  Operand operand(nb::handle item);

  std::size_t dimensions_;
  std::ptrdiff_t shape_[max_dimensions];
  std::size_t order_[max_dimensions];
  std::vector<std::ptrdiff_t> strides_;  // Of one operand after another.
  std::vector<Operand> values_;
  std::vector<Mask> masks_;
};

}  // namespace truebin
