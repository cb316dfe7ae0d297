// Checks that the operands agree, since the kernels trust what they are told.
#include "bindings/view.hpp"

#include "bindings/binning.hpp"

namespace truebin {

using std::size_t;

View::View(nb::tuple view) {
  const nb::tuple values = nb::cast<nb::tuple>(view[0]), masks = nb::cast<nb::tuple>(view[1]);
  if (values.size() == 0) throw nb::value_error("expected at least one array of values");
  strides_.reserve(values.size() + masks.size() + 2);
  for (const nb::handle item : values) values_.push_back(operand(item));
  for (const nb::handle mask : masks) {
    masks_.push_back({operand(mask[0]), nb::cast<bool>(mask[1]), nb::cast<bool>(mask[2])});
    if (info(masks_.back().flags.type).size != 1)
      throw nb::type_error("expected a mask of bits or bytes");
  }
  if (!view[2].is_none()) input.weights = operand(view[2]);
  if (view.size() > 4 && nb::cast<bool>(view[4])) values_[0].take_magnitudes();
  if (view.size() > 5 && !view[5].is_none()) input.summarised = operand(view[5]);
  input.kept = nb::cast<size_t>(view[3]);
  if (input.kept > shape_.size()) throw nb::value_error("more axes are kept than there are");
  input.shape = shape_;
  input.values = values_;
  input.masks = masks_;
}

View::Shape View::kept_shape() const {
  return {shape_.begin(), shape_.begin() + static_cast<std::ptrdiff_t>(input.kept)};
}

nb::object View::new_per_slice(size_t length, int numpy_type) const {
  Shape shape = kept_shape();
  shape.push_back(static_cast<npy_intp>(length));
  return new_array(shape, numpy_type);
}

size_t View::product(size_t axes) const {
  size_t size = 1;
  for (size_t d = 0; d < axes; ++d) size *= static_cast<size_t>(shape_[d]);
  return size;
}

Operand View::operand(nb::handle item) {
  const nb::object object = item[0];
  PyArrayObject* array = as_array(object);
  Operand result{data_of<std::byte>(object), nullptr, type_of(nb::cast<int>(item[1])),
                 PyArray_ISBYTESWAPPED(array)};
  std::vector<std::ptrdiff_t> shape(PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array));
  strides_.emplace_back(PyArray_STRIDES(array), PyArray_STRIDES(array) + PyArray_NDIM(array));
  if (static_cast<size_t>(PyArray_ITEMSIZE(array)) != info(result.type).size) {
    throw nb::type_error("an array's elements are not of its type's size");
  }
  if (result.type == Type::bit) {
    result.first_bit = nb::cast<std::ptrdiff_t>(item[2]);
    shape = {nb::cast<std::ptrdiff_t>(item[3])};
    strides_.back() = {1};
    if (!PyArray_IS_C_CONTIGUOUS(array) || result.first_bit < 0 || shape[0] < 0 ||
        shape[0] > 8 * PyArray_SIZE(array) - result.first_bit) {
      throw nb::value_error("a bitmap is shorter than it claims");
    }
  }
  if (strides_.size() == 1) shape_ = shape;
  if (shape != shape_) throw nb::value_error("expected arrays of one shape");
  result.strides = strides_.back().data();
  return result;
}

}  // namespace truebin
