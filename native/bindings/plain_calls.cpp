// The short way in: the commonest calls on a plain ndarray, whole.
//
// The Python layers would take longer than counting a thousand values. These functions raise no
// errors of their own: they decline, and the general way finds the words.
#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>
#include <optional>

#include "bindings/binning.hpp"
#include "engine/count.hpp"
#include "engine/index.hpp"
#include "engine/measure.hpp"

namespace truebin {
namespace {

using std::int64_t;
using std::size_t;

constexpr size_t max_remembered_bins = 1 << 16;

std::optional<Type> builtin_type(PyArrayObject* array) {
  const int number = PyArray_TYPE(array);
  const int log_size = std::countr_zero(static_cast<size_t>(PyArray_ITEMSIZE(array)));
  if (PyTypeNum_ISSIGNED(number)) return static_cast<Type>(static_cast<int>(Type::int8) + log_size);
  if (PyTypeNum_ISUNSIGNED(number))
    return static_cast<Type>(static_cast<int>(Type::uint8) + log_size);
  if (number == NPY_FLOAT32) return Type::float32;
  if (number == NPY_FLOAT64) return Type::float64;
  if (number == NPY_FLOAT16) return Type::float16;
  return std::nullopt;
}

// A float64, int64 or uint64 by its bits.
struct Number {
  Type type;
  int64_t bits;

  bool operator==(const Number&) const = default;
  double value() const {
    return type == Type::float64 ? std::bit_cast<double>(bits)
           : type == Type::int64 ? static_cast<double>(bits)
                                 : static_cast<double>(static_cast<std::uint64_t>(bits));
  }
  Bound bound() const {
    const double real = value();
    return bound_at(type == Type::float64 ? static_cast<const void*>(&real) : &bits, type, 0);
  }
};

std::optional<Number> plain_number(PyObject* object) {
  if (PyFloat_Check(object) && std::isfinite(PyFloat_AS_DOUBLE(object))) {
    return Number{Type::float64, std::bit_cast<int64_t>(PyFloat_AS_DOUBLE(object))};
  }
  if (!PyLong_CheckExact(object)) return std::nullopt;
  int overflow;
  const int64_t whole = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow ? std::nullopt : std::optional(Number{Type::int64, whole});
}

struct Key {
  Type type;
  Number lo, hi;
  size_t bins;
  unsigned settings;
  bool operator==(const Key&) const = default;
};

// Both are guarded by the GIL.
Key last_key;
std::shared_ptr<const Binning> last_binning;

class PlainArray {
 public:
  PlainArray() = default;
  PlainArray(const PlainArray&) = delete;  // `input_` points into it.
  PlainArray& operator=(const PlainArray&) = delete;

  bool read(nb::handle values) {
    if (!PyArray_CheckExact(values.ptr()) || default_threads() == 0) return false;
    PyArrayObject* array = as_array(values);
    const std::optional<Type> type = builtin_type(array);
    if (!type) return false;
    const auto dimensions = static_cast<size_t>(PyArray_NDIM(array));
    std::copy_n(PyArray_DIMS(array), dimensions, shape_);
    std::copy_n(PyArray_STRIDES(array), dimensions, strides_);
    values_ = {data_of<std::byte>(values), strides_, *type, PyArray_ISBYTESWAPPED(array)};
    input_ = {{shape_, dimensions}, 0, {&values_, 1}};
    size_ = static_cast<size_t>(PyArray_SIZE(array));
    return true;
  }

  const Input& input() const { return input_; }
  Type type() const { return values_.type; }
  size_t size() const { return size_; }

 private:
  std::ptrdiff_t shape_[max_dimensions], strides_[max_dimensions];
  Operand values_;
  Input input_;
  size_t size_;
};

// With a bin count, and Python numbers as bounds.
class PlainCall {
 public:
  bool read(nb::handle values, nb::handle bins, nb::handle range) {
    const std::optional<Number> count = plain_number(bins.ptr());
    if (!count || count->type != Type::int64 || count->bits < 1 ||
        count->bits > int64_t{max_bins} || !values_.read(values))
      return false;
    key_ = {values_.type(), {}, {}, static_cast<size_t>(count->bits), settings_version()};
    return range.is_none() || read_range(range.ptr());
  }

  size_t size() const { return values_.size(); }
  size_t bins() const { return key_.bins; }

  // False if there is nothing to measure.
  bool measure_range() {
    const Type type = widest_of_kind(key_.type);
    const auto measure_as = [&]<class T>(T low, T high) {
      run_natively(size(), default_threads(),
                   [&](Team& team) { measure(values_.input(), 1, &low, &high, isa_, team); });
      key_.lo = {type, std::bit_cast<int64_t>(low)};
      key_.hi = {type, std::bit_cast<int64_t>(high)};
    };
    type == Type::float64 ? measure_as(0.0, 0.0) : measure_as(int64_t{}, int64_t{});
    return is_float(type) ? std::isfinite(key_.lo.value()) : size() > 0;
  }

  std::shared_ptr<const Binning> count(int64_t* cells, bool flow) {
    std::shared_ptr<const Binning> binning = key_ == last_key ? last_binning : nullptr;
    run_natively(size() + key_.bins, default_threads(), [&](Team& team) {
      if (!binning) {
        const auto fresh = std::make_shared<Binning>();
        fresh->apply_rule(key_.type, key_.lo.bound(), key_.hi.bound(), key_.bins, Closed::left,
                          isa_, Checkpoint(team));
        binning = fresh;
      }
      truebin::count({values_.input(), {&binning->locator, 1}, nullptr, flow, cells}, isa_, team);
    });
    if (key_.bins <= max_remembered_bins) last_key = key_, last_binning = binning;
    return binning;
  }

 private:
  bool read_range(PyObject* range) {
    if (!(PyTuple_CheckExact(range) || PyList_CheckExact(range)) ||
        PySequence_Fast_GET_SIZE(range) != 2)
      return false;
    const std::optional<Number> lo = plain_number(PySequence_Fast_GET_ITEM(range, 0));
    const std::optional<Number> hi = plain_number(PySequence_Fast_GET_ITEM(range, 1));
    if (lo && hi) key_.lo = *lo, key_.hi = *hi;
    return lo && hi && lo->value() < hi->value();
  }

  const Isa& isa_ = current_isa();
  PlainArray values_;
  Key key_;
};

nb::object plain_histogram(nb::handle values, nb::handle bins, nb::handle range) {
  PlainCall call;
  if (!call.read(values, bins, range)) return nb::none();
  const npy_intp shape[] = {static_cast<npy_intp>(call.bins())};
  const nb::object counts = new_array(shape, NPY_INT64);
  if (range.is_none() && !call.measure_range()) return nb::none();
  return nb::make_tuple(counts, call.count(data_of<int64_t>(counts), false)->edges_array());
}

// As int32, with the values outside the range in the outer bins.
nb::object plain_fixed_width(nb::handle values, nb::handle bins, nb::handle range, bool omit_nan) {
  PlainCall call;
  if (range.is_none() || !call.read(values, bins, range) || call.size() > INT32_MAX)
    return nb::none();
  Buffer<int64_t> cells(call.bins() + flow_cells);
  call.count(cells.data(), true);
  if (cells[missing_slot] != 0 && !omit_nan) return nb::none();
  int64_t* counts = cells.data() + first_bin_slot;
  counts[0] += cells[below_slot];
  counts[call.bins() - 1] += counts[call.bins()];
  return copy_of<std::int32_t>(counts, call.bins(), NPY_INT32);
}

// Counts a few values into cells with flow, in place. It keeps the GIL, and so is all or nothing.
bool plain_fill(nb::handle values, const Binning& binning, nb::handle cells) {
  PlainArray array;
  PyArrayObject* target = as_array(cells);
  if (!array.read(values) || array.size() > max_work_with_gil ||
      array.type() != binning.table.type() || !is_contiguous<int64_t>(target) ||
      static_cast<size_t>(PyArray_SIZE(target)) != binning.table.bins() + flow_cells)
    return false;
  Slot slots[max_work_with_gil];
  run_natively(array.size(), 1, [&](Team& team) {
    write_slots(array.input(), binning.current_locator(), slots, current_isa(), team);
  });
  int64_t* counts = data_of<int64_t>(cells);
  const auto has_room = [&](Slot slot) {
    return counts[slot] <= INT64_MAX - int64_t{max_work_with_gil};
  };
  if (!std::all_of(slots, slots + array.size(), has_room)) return false;
  for (size_t i = 0; i < array.size(); ++i) ++counts[slots[i]];
  return true;
}

}  // namespace

void bind_plain_calls(nb::module_& module) {
  module.def("plain_histogram", plain_histogram, nb::arg().none(), nb::arg().none(),
             nb::arg().none());
  module.def("plain_fill", plain_fill);
  module.def("plain_fixed_width", plain_fixed_width, nb::arg().none(), nb::arg().none(),
             nb::arg().none(), nb::arg());
}

}  // namespace truebin
