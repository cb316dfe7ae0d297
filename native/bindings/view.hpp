// A View from truebin._arrays, as the engine's Input.
#pragma once

#include <cstddef>
#include <vector>

#include "bindings/python.hpp"
#include "engine/input.hpp"

namespace truebin {

// Reads (values, masks, weights, kept, absolute, summarised), where the last two may be left out
// and an operand is (array, type code, first bit, length). Shapes and strides are copied, since
// Python may reshape an array while the GIL is released.
class View {
 public:
  using Shape = std::vector<npy_intp>;

  explicit View(nb::tuple view);
  View(const View&) = delete;  // `input` points into it.
  View& operator=(const View&) = delete;

  std::size_t size() const { return product(shape_.size()); }
  std::size_t slices() const { return product(input.kept); }
  Shape shape() const { return {shape_.begin(), shape_.end()}; }
  Shape kept_shape() const;
  nb::object new_per_slice(std::size_t length, int numpy_type) const;

  Input input;

 private:
  std::size_t product(std::size_t axes) const;
  Operand operand(nb::handle item);

  std::vector<std::ptrdiff_t> shape_;
  std::vector<std::vector<std::ptrdiff_t>> strides_;
  std::vector<Operand> values_;
  std::vector<Mask> masks_;
};

}  // namespace truebin
