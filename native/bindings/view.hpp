// Converts Python's description of one call's strided arrays into the engine's Input.
#pragma once

#include <cstddef>
#include <vector>

#include "bindings/python.hpp"
#include "engine/input.hpp"
#include "engine/locator.hpp"

namespace truebin {

// A View parses the tuple (shape, order, kept, values, masks, weights, summarised, absolute).
//
// `values` has an operand for each dimension of the histogram. `weights` and `summarised` (the
// values whose statistics each bin gets) are operands or None. An operand is (array, type code), or
// for packed bits (array, type code, first bit, length), and is broadcast to `shape`.
//
// Unless `order` is None, it lists the arrays' dimensions in the order in which the engine sees
// them. The first `kept` dimensions in that order index the slices. A mask is (operand, the flag
// that drops a value, whether a dropped value counts as missing). With `absolute`, the first
// operand of `values` is read as absolute values.
//
// Shapes and strides are copied, since Python may reshape an array while the GIL is released.
class View {
 public:
  using Shape = std::vector<npy_intp>;

  explicit View(nb::tuple view);
  View(const View&) = delete;  // `input` points into this object.
  View& operator=(const View&) = delete;

  std::size_t size() const { return product(input.shape.size()); }
  std::size_t slices() const { return product(input.kept); }
  Shape shape() const { return {input.shape.begin(), input.shape.end()}; }
  Shape kept_shape() const;
  // Returns a new, uninitialised array with a row of `length` elements for each slice.
  nb::object new_per_slice(std::size_t length, int numpy_type) const;

  // Returns an Input with the masks and the values of one dimension of the histogram. All values
  // form a single slice unless `by_slice` is set.
  Input dimension(std::size_t index, bool by_slice) const;

  // Both functions return the locators of a tuple of Binnings. `locators` takes a Binning for each
  // dimension, and `slice_locators` one for each slice of a one-dimensional histogram.
  std::vector<Locator> locators(nb::handle binnings) const;
  std::vector<Locator> slice_locators(nb::handle binnings) const;

  Input input;

 private:
  std::size_t product(std::size_t axes) const;
  Operand operand(nb::handle item);

  std::size_t dimensions_;
  std::ptrdiff_t shape_[max_dimensions];
  std::size_t order_[max_dimensions];
  std::vector<std::ptrdiff_t> strides_;  // The strides of all operands, one operand after another.
  std::vector<Operand> values_;
  std::vector<Mask> masks_;
};

}  // namespace truebin
