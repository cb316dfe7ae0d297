// Parses a View and checks that its operands agree, since the kernels check nothing.
#include "bindings/view.hpp"

#include <algorithm>
#include <numeric>

#include "bindings/binning.hpp"

namespace truebin {

using std::ptrdiff_t;
using std::size_t;

namespace {

nb::tuple tuple_of(nb::handle object, size_t least = 0) {
  const auto tuple = nb::cast<nb::tuple>(object);
  if (tuple.size() < least) throw nb::value_error("expected a longer tuple");
  return tuple;
}

}  // namespace

View::View(nb::tuple view) {
  const nb::tuple shape = tuple_of(tuple_of(view, 8)[0]), values = tuple_of(view[3], 1),
                  masks = tuple_of(view[4]);
  dimensions_ = shape.size();
  input.kept = nb::cast<size_t>(view[2]);
  if (dimensions_ > max_dimensions || input.kept > dimensions_)
    throw nb::value_error("too many dimensions, or more are kept than there are");
  size_t ascending[max_dimensions];
  std::iota(ascending, ascending + dimensions_, 0);
  const bool is_reordered = !view[1].is_none();
  for (size_t d = 0; d < dimensions_; ++d)
    order_[d] = is_reordered ? nb::cast<size_t>(tuple_of(view[1], dimensions_)[d]) : d;
  if (!std::is_permutation(order_, order_ + dimensions_, ascending))
    throw nb::value_error("expected each dimension once");
  for (size_t d = 0; d < dimensions_; ++d) {
    if ((shape_[d] = nb::cast<ptrdiff_t>(shape[order_[d]])) < 0)
      throw nb::value_error("expected a shape");
  }

  strides_.reserve((values.size() + masks.size() + 2) * dimensions_);
  values_.reserve(values.size());
  for (const nb::handle item : values) values_.push_back(operand(item));
  for (const nb::handle item : masks) {
    const nb::tuple mask = tuple_of(item, 3);
    masks_.push_back({operand(mask[0]), nb::cast<bool>(mask[1]), nb::cast<bool>(mask[2])});
    if (info(masks_.back().flags.type).size != 1)
      throw nb::type_error("expected a mask of bits or bytes");
  }
  if (!view[5].is_none()) input.weights = operand(view[5]);
  if (!view[6].is_none()) input.summarised = operand(view[6]);
  if (nb::cast<bool>(view[7])) values_[0].take_magnitudes();
  input.shape = {shape_, dimensions_};
  input.values = values_;
  input.masks = masks_;
}

View::Shape View::kept_shape() const { return {shape_, shape_ + input.kept}; }

nb::object View::new_per_slice(size_t length, int numpy_type) const {
  npy_intp shape[max_dimensions + 1];
  *std::copy_n(shape_, input.kept, shape) = static_cast<npy_intp>(length);
  return new_array({shape, input.kept + 1}, numpy_type);
}

Input View::dimension(size_t index, bool by_slice) const {
  if (index >= values_.size()) throw nb::value_error("there is no such dimension");
  return {input.shape, by_slice ? input.kept : 0, input.values.subspan(index, 1), input.masks};
}

std::vector<Locator> View::locators(nb::handle binnings) const {
  const nb::tuple each = tuple_of(binnings);
  if (each.size() != values_.size()) throw nb::value_error("expected a binning for each dimension");
  std::vector<Locator> found;
  found.reserve(each.size());
  for (const Operand& values : values_)
    found.push_back(nb::cast<const Binning&>(each[found.size()]).locator_for(values));
  return found;
}

std::vector<Locator> View::slice_locators(nb::handle binnings) const {
  const nb::tuple each = tuple_of(binnings);
  if (values_.size() != 1 || each.size() != slices())
    throw nb::value_error("expected one dimension, and a binning for each slice");
  std::vector<Locator> found;
  found.reserve(each.size());
  for (const nb::handle binning : each) {
    found.push_back(nb::cast<const Binning&>(binning).locator_for(values_[0]));
    if (found.back().bins() != found[0].bins()) throw nb::value_error("expected as many bins");
  }
  return found;
}

size_t View::product(size_t axes) const {
  size_t size = 1;
  for (size_t d = 0; d < axes; ++d) size *= static_cast<size_t>(shape_[d]);
  return size;
}

Operand View::operand(nb::handle object) {
  const nb::tuple item = tuple_of(object, 2);
  PyArrayObject* array = as_array(item[0]);
  Operand result{data_of<std::byte>(item[0]), strides_.data() + strides_.size(),
                 type_of(nb::cast<int>(item[1])), PyArray_ISBYTESWAPPED(array)};
  if (static_cast<size_t>(PyArray_ITEMSIZE(array)) != info(result.type).size) {
    throw nb::type_error("an array's elements are not of its type's size");
  }
  auto dimensions = static_cast<size_t>(PyArray_NDIM(array));
  const npy_intp *shape = PyArray_DIMS(array), *strides = PyArray_STRIDES(array);
  npy_intp bits = 0;
  if (result.type == Type::bit) {
    static constexpr npy_intp one_bit = 1;
    result.first_bit = nb::cast<ptrdiff_t>(tuple_of(item, 4)[2]);
    bits = nb::cast<npy_intp>(item[3]);
    dimensions = 1, shape = &bits, strides = &one_bit;
    if (!PyArray_IS_C_CONTIGUOUS(array) || result.first_bit < 0 || bits < 0 ||
        bits > 8 * PyArray_SIZE(array) - result.first_bit) {
      throw nb::value_error("a bitmap is shorter than it claims");
    }
  }
  if (dimensions > dimensions_) throw nb::value_error("expected arrays that broadcast");
  const size_t lacking = dimensions_ - dimensions;
  for (size_t d = 0; d < dimensions_; ++d) {
    const ptrdiff_t size = order_[d] < lacking ? 1 : shape[order_[d] - lacking];
    if (size != 1 && size != shape_[d]) throw nb::value_error("expected arrays that broadcast");
    strides_.push_back(size == 1 ? 0 : strides[order_[d] - lacking]);
  }
  return result;
}

}  // namespace truebin
