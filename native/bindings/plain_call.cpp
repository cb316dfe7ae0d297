// The fast path: runs the simplest calls of `histogram`, on a plain ndarray, as one native call.
//
// The Python layers would take longer than counting a thousand values. The fast path never reports
// an invalid argument. It returns None, and the Python layers then produce the result or the error.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <memory>
#include <numeric>
#include <optional>

#include "bindings/binning.hpp"
#include "engine/count.hpp"
#include "engine/measure.hpp"

namespace truebin {
namespace {

using std::int64_t;
using std::size_t;

constexpr size_t max_remembered_bins = 1 << 16;

// A float64, int64 or uint64, stored and compared as its bit pattern.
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

// Reads an element of a NumPy array or scalar, which must be in native byte order. Returns nullopt
// if its type is unsupported or its value is not finite.
std::optional<Number> number_at(const void* data, int numpy_type) {
  const auto stored = [data]<class T>(T number) {
    std::memcpy(&number, data, sizeof number);
    return number;
  };
  const auto real = [](double x) {
    return std::isfinite(x) ? std::optional(Number{Type::float64, std::bit_cast<int64_t>(x)})
                            : std::nullopt;
  };
  switch (numpy_type) {
    case NPY_FLOAT64: return real(stored(double{}));
    case NPY_FLOAT32: return real(stored(float{}));
    // Which of C's types stand for int32 and int64 differs from one system to the next.
    case NPY_INT: return Number{Type::int64, stored(npy_int{})};
    case NPY_LONG: return Number{Type::int64, stored(npy_long{})};
    case NPY_LONGLONG: return Number{Type::int64, stored(npy_longlong{})};
    default: return std::nullopt;
  }
}

// Reads a Python int or float, or a NumPy float32, float64, int32 or int64. Returns nullopt for any
// other object, for an int beyond int64, and for a float that is not finite.
std::optional<Number> plain_number(PyObject* object) {
  if (PyLong_CheckExact(object)) {
    int overflow;
    const int64_t whole = PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow ? std::nullopt : std::optional(Number{Type::int64, whole});
  }
  if (PyFloat_Check(object)) {
    const double real = PyFloat_AsDouble(object);
    return number_at(&real, NPY_FLOAT64);
  }
  const auto scalar = [object](int numpy_type) {
    int64_t room;
    PyArray_ScalarAsCtype(object, &room);
    return number_at(&room, numpy_type);
  };
  if (PyArray_IsScalar(object, Float)) return scalar(NPY_FLOAT);
  if (PyArray_IsScalar(object, Int)) return scalar(NPY_INT);
  if (PyArray_IsScalar(object, Long)) return scalar(NPY_LONG);
  if (PyArray_IsScalar(object, LongLong)) return scalar(NPY_LONGLONG);
  return std::nullopt;
}

// Everything that the fast path's binning depends on.
struct Key {
  Type type;
  Number lo, hi;
  size_t bins;
  unsigned settings;
  bool operator==(const Key&) const = default;
};

struct Remembered {
  Key key;
  std::shared_ptr<const Binning> binning;
};

// The most recent binning, which a call with the same key reuses. The GIL guards it. In
// free-threaded Python each thread has its own.
#if defined(NB_FREE_THREADED)
thread_local Remembered latest;
#else
Remembered latest;
#endif

// A PlainArray presents one ndarray as the engine's Input, with all its values in a single slice.
class PlainArray {
 public:
  PlainArray() = default;
  PlainArray(const PlainArray&) = delete;  // `input_` points into this object.
  PlainArray& operator=(const PlainArray&) = delete;

  // Reads an ndarray, or a tuple (ndarray, type code) whose code tells the type of the elements.
  // Returns false if the fast path cannot handle the array.
  bool read(nb::handle given) {
    const bool has_code = PyTuple_CheckExact(given.ptr());
    const nb::handle values = has_code ? nb::borrow<nb::tuple>(given)[0].ptr() : given.ptr();
    if (!PyArray_CheckExact(values.ptr()) || default_threads() == 0) return false;
    PyArrayObject* array = as_array(values);
    const std::optional<Type> type =
        has_code ? type_of(nb::cast<int>(given[1])) : builtin_type(array);
    if (!type || is_time(*type) || info(*type).size != static_cast<size_t>(PyArray_ITEMSIZE(array)))
      return false;
    const auto dimensions = static_cast<size_t>(PyArray_NDIM(array));
    std::copy_n(PyArray_DIMS(array), dimensions, shape_);
    std::copy_n(PyArray_STRIDES(array), dimensions, strides_);
    values_ = {data_of<std::byte>(values), strides_, *type, PyArray_ISBYTESWAPPED(array)};
    input_ = {{shape_, dimensions}, 0, {&values_, 1}};
    size_ = static_cast<size_t>(PyArray_SIZE(array));
    return true;
  }

  // Attaches the weights. Returns false unless they have the shape of this array.
  bool weigh_by(const PlainArray& weights) {
    input_.weights = weights.values_;
    return std::ranges::equal(input_.shape, weights.input_.shape);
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

// A PlainCall is a call of `histogram` with a bin count, and with either two plain numbers as
// bounds or no range.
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

  bool weigh_by(nb::handle weights) { return weights_.read(weights) && values_.weigh_by(weights_); }
  bool has_float_sums() const { return values_.input().weights && is_float(weights_.type()); }

  size_t size() const { return values_.size(); }
  size_t bins() const { return key_.bins; }

  // Takes the bounds from the data's minimum and maximum. Returns false if no value is finite.
  bool measure_range() {
    const Type type = widest_of_kind(key_.type);
    const auto measure_as = [&]<class T>(T low, T high) {
      run_natively(size(), default_threads(), [&](Team& team) {
        measure(values_.input(), {0, 1, false, &low, &high}, isa_, team);
      });
      key_.lo = {type, std::bit_cast<int64_t>(low)};
      key_.hi = {type, std::bit_cast<int64_t>(high)};
    };
    type == Type::float64 ? measure_as(0.0, 0.0) : measure_as(int64_t{}, int64_t{});
    return is_float(type) ? std::isfinite(key_.lo.value()) : size() > 0;
  }

  std::shared_ptr<const Binning> count(void* cells) {
    std::shared_ptr<const Binning> binning = key_ == latest.key ? latest.binning : nullptr;
    run_natively(size() + key_.bins, default_threads(), [&](Team& team) {
      if (!binning) {
        const auto fresh = std::make_shared<Binning>();
        fresh->apply_rule(key_.type, key_.lo.bound(), key_.hi.bound(), key_.bins, Closed::left,
                          isa_, Checkpoint(team));
        binning = fresh;
      }
      truebin::count({values_.input(), {&binning->locator, 1}, nullptr, false, cells}, isa_, team);
    });
    if (key_.bins <= max_remembered_bins) latest.key = key_, latest.binning = binning;
    return binning;
  }

 private:
  static std::array<std::optional<Number>, 2> bounds_in(PyObject* range) {
    if (const std::optional<nb::tuple> items = items_of(range)) {
      if (items->size() != 2) return {};
      return {plain_number((*items)[0].ptr()), plain_number((*items)[1].ptr())};
    }
    if (!PyArray_CheckExact(range)) return {};
    PyArrayObject* array = as_array(range);
    if (PyArray_NDIM(array) != 1 || PyArray_SIZE(array) != 2 || PyArray_ISBYTESWAPPED(array))
      return {};
    return {number_at(PyArray_GETPTR1(array, 0), PyArray_TYPE(array)),
            number_at(PyArray_GETPTR1(array, 1), PyArray_TYPE(array))};
  }

  bool read_range(PyObject* range) {
    const auto [lo, hi] = bounds_in(range);
    if (lo && hi) key_.lo = *lo, key_.hi = *hi;
    return lo && hi && lo->value() < hi->value();
  }

  const Isa& isa_ = current_isa();
  PlainArray values_, weights_;
  Key key_;
};

// Returns the densities. The divisions are in the same order as in the Python layers, so that the
// results agree bit for bit.
nb::object densities_of(const int64_t* counts, const Edges& edges) {
  const npy_intp shape[] = {static_cast<npy_intp>(edges.values.size() - 1)};
  const nb::object result = new_array(shape, NPY_FLOAT64);
  const auto total = static_cast<double>(std::accumulate(counts, counts + shape[0], int64_t{0}));
  for (size_t i = 0; i + 1 < edges.values.size(); ++i) {
    const double width =
        std::isnan(edges.exact_width) ? edges.values[i + 1] - edges.values[i] : edges.exact_width;
    data_of<double>(result)[i] = static_cast<double>(counts[i]) / width / total;
  }
  return result;
}

nb::object plain_histogram(nb::handle values, nb::handle bins, nb::handle range, bool density,
                           nb::handle weights) {
  const StandardFloatMode mode;
  PlainCall call;
  if (!call.read(values, bins, range) || !(weights.is_none() || call.weigh_by(weights)) ||
      (density && (!weights.is_none() || call.bins() > max_work_with_gil)))
    return nb::none();
  const npy_intp shape[] = {static_cast<npy_intp>(call.bins())};
  nb::object counts = new_array(shape, call.has_float_sums() ? NPY_FLOAT64 : NPY_INT64);
  if (range.is_none() && !call.measure_range()) return nb::none();
  const std::shared_ptr<const Binning> binning = call.count(data_of(counts));
  if (density) counts = densities_of(data_of<int64_t>(counts), binning->edges);
  return nb::make_tuple(counts, binning->edges_array());
}

}  // namespace

void bind_plain_call(nb::module_& module) {
  module.def("plain_histogram", plain_histogram, nb::arg().none(), nb::arg().none(),
             nb::arg().none(), nb::arg(), nb::arg().none());
}

}  // namespace truebin
