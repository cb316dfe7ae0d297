// The Python class Binning, which is built from a range, a lattice, edges or thresholds.
#include "bindings/binning.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>

#include <nanobind/stl/unique_ptr.h>

#include "edges/lattice.hpp"
#include "engine/slice_ranges.hpp"

namespace truebin {
namespace {

template <class T>
std::span<const T> vector_of(nb::handle object) {
  PyArrayObject* array = as_array(object);
  if (PyArray_NDIM(array) != 1 || !is_contiguous<T>(array)) {
    throw nb::type_error("expected a contiguous vector of another type");
  }
  return {data_of<T>(object), static_cast<std::size_t>(PyArray_SIZE(array))};
}

template <class T>
void require_ascending(std::span<const T> values, std::size_t bins, Checkpoint checkpoint) {
  bool valid = bins >= 1 && bins <= max_bins && values.size() <= bins + 1;
  for (std::size_t i = 1; valid && i < values.size(); ++i) {
    checkpoint.pass(i);
    valid = values[i - 1] <= values[i];
  }
  if (!valid) throw nb::value_error("expected ascending edges for 1 to 2**28 bins");
}

template <class Fill>
std::unique_ptr<Binning> build(std::size_t bins, const Fill& fill) {
  auto binning = std::make_unique<Binning>();
  run_natively(bins, 1, [&](Team& team) { fill(*binning, Checkpoint(team)); });
  return binning;
}

std::unique_ptr<Binning> from_range(int type, nb::handle lo, nb::handle hi, std::size_t bins,
                                    bool right) {
  const Bound low = bound_of(lo), high = bound_of(hi);
  return build(bins, [&](Binning& binning, Checkpoint checkpoint) {
    binning.apply_rule(type_of(type), low, high, bins, closed_of(right), current_isa(), checkpoint);
  });
}

std::unique_ptr<Binning> from_lattice(int type, double low, double high, std::size_t bins,
                                      bool right) {
  if (bins < 1 || bins > max_bins || !(low < high) || !std::isfinite(high - low))
    throw nb::value_error("expected ascending edges for 1 to 2**28 bins");
  return build(bins, [&](Binning& binning, Checkpoint checkpoint) {
    apply_lattice(type_of(type), low, high, bins, closed_of(right), binning.edges, binning.table,
                  checkpoint);
    binning.locator = Locator(binning.table, current_isa(), checkpoint);
  });
}

// Returns the members of the Lattice that holds both values: (first, exponent, in_use). All three
// are zero if lowest > highest, which means that there are no values.
nb::tuple lattice(nb::handle lowest, nb::handle highest, std::size_t bins, bool right,
                  bool from_zero) {
  const StandardFloatMode mode;
  if (bins < 2) throw nb::value_error("expected two bins or more");
  const Lattice found =
      lowest > highest
          ? Lattice{}
          : Lattice::holding(from_zero ? Exact{} : bound_of(lowest).exact(),
                             bound_of(highest).exact(), bins, closed_of(right), from_zero);
  return nb::make_tuple(found.first, found.exponent, found.in_use);
}

std::unique_ptr<Binning> from_edges(int type, nb::handle array, bool right) {
  const std::span<const double> edges = vector_of<double>(array);
  const std::size_t bins = edges.size() - 1;
  return build(bins, [&](Binning& binning, Checkpoint checkpoint) {
    require_ascending(edges, bins, checkpoint);
    binning.table.assign_edges(type_of(type), edges, closed_of(right), Spacing::through(edges),
                               checkpoint);
    binning.locator = Locator(binning.table, current_isa(), checkpoint);
  });
}

// Returns the spacing of `bins` bins, reading `first` and `last` as the decimals that were typed.
// The step between decimals needs more precision than float64 has, and the fastest methods of
// locating depend on that precision.
Spacing spacing_between(Type type, double first, double last, std::size_t bins) {
  if (!(std::isfinite(first) && std::isfinite(last) && first < last && bins > 0))
    return Spacing::through(first, last, bins);
  const Type precision = type == Type::float32 ? type : Type::float64;
  const auto typed = [&](double end) { return Bound(end).as_typed(precision); };
  return Grid(typed(first), typed(last), bins, {}).spacing();
}

std::unique_ptr<Binning> from_thresholds(int code, nb::handle array, std::size_t bins, double first,
                                         double last) {
  const Type type = type_of(code);
  const auto assign = [&](auto thresholds) {
    return build(bins, [&](Binning& binning, Checkpoint checkpoint) {
      require_ascending(thresholds, bins, checkpoint);
      binning.table.assign_thresholds(type, bins, thresholds.data(), thresholds.size(),
                                      spacing_between(type, first, last, bins), checkpoint);
      binning.locator = Locator(binning.table, current_isa(), checkpoint);
    });
  };
  return is_float(type) ? assign(vector_of<double>(array)) : assign(vector_of<std::int64_t>(array));
}

// Builds a binning for integer data in which `routes` gives the bin of each slot, or -1 for none.
// There is one slot below the first threshold, and one that starts at each threshold.
std::unique_ptr<Binning> from_routes(int code, nb::handle array, nb::handle routes,
                                     std::size_t bins, double first, double last) {
  const auto thresholds = vector_of<std::int64_t>(array),
             bin_of_place = vector_of<std::int64_t>(routes);
  const auto is_known = [&](std::int64_t bin) { return bin < static_cast<std::int64_t>(bins); };
  if (is_float(type_of(code)) || bins > max_bins || bin_of_place.size() != thresholds.size() + 1 ||
      !std::all_of(bin_of_place.begin(), bin_of_place.end(), is_known)) {
    throw nb::value_error("expected integer data, and a bin or -1 for each place");
  }
  const std::size_t between = std::max<std::size_t>(thresholds.size(), 2) - 1;
  return build(between, [&](Binning& binning, Checkpoint checkpoint) {
    require_ascending(thresholds, between, checkpoint);
    binning.table.assign_thresholds(type_of(code), between, thresholds.data(), thresholds.size(),
                                    Spacing::through(first, last, between), checkpoint);
    binning.table.route(bin_of_place, bins);
    binning.locator = Locator(binning.table, current_isa(), checkpoint);
  });
}

// Returns (mantissa, twos, fives) of the exact number that a float bound stands for.
nb::tuple as_typed(double number, bool single) {
  const StandardFloatMode mode;
  const Exact exact = bound_of(nb::float_(number)).as_typed(single ? Type::float32 : Type::float64);
  return nb::make_tuple(static_cast<std::int64_t>(exact.mantissa.bits_from(0)), exact.twos,
                        exact.fives);
}

nb::object thresholds_array(const Binning& binning) {
  const Table& table = binning.table;
  switch (table.working()) {
    case Working::f32: return copy_of<float>(table.thresholds<float>(), table.size(), NPY_FLOAT32);
    case Working::f64:
      return copy_of<double>(table.thresholds<double>(), table.size(), NPY_FLOAT64);
    default:
      return copy_of<std::int64_t>(table.thresholds<std::int64_t>(), table.size(), NPY_INT64);
  }
}

nb::tuple thresholds_by_slice(int code, nb::handle lows, nb::handle highs, bool on_lattice,
                              std::size_t bins, bool right) {
  const Type type = type_of(code);
  if (bins < 1 || bins > max_bins || is_time(type))
    throw nb::value_error("expected numbers, and 1 to 2**28 bins");
  const npy_intp slices = PyArray_SIZE(as_array(lows)), column[] = {slices},
                 rows[] = {slices, static_cast<npy_intp>(bins + 1)},
                 rows_of_edges[] = {slices, on_lattice ? 0 : rows[1]};
  const auto count = static_cast<std::size_t>(slices);
  const nb::object thresholds = new_array(rows, is_float(type) ? NPY_FLOAT64 : NPY_INT64),
                   reached = new_array(column, NPY_INT64),
                   edges = new_array(rows_of_edges, NPY_FLOAT64),
                   single = new_array(column, NPY_BOOL), widths = new_array(column, NPY_FLOAT64);
  const SliceRanges ranges{data_of(lows),
                           data_of(highs),
                           type_of_bounds(lows, count),
                           type_of_bounds(highs, count),
                           bins,
                           closed_of(right),
                           on_lattice,
                           data_of(edges),
                           data_of<bool>(single),
                           data_of<double>(widths)};
  Working working{};
  run_natively(count * bins, 1, [&](Team& team) {
    working = ranges.tabulate(type, count, data_of(thresholds), data_of<std::int64_t>(reached),
                              Checkpoint(team));
  });
  constexpr const char* names[] = {"float32", "float64", "int64"};
  return nb::make_tuple(thresholds, reached, names[static_cast<int>(working)], edges, single,
                        widths);
}

}  // namespace

Locator Binning::locator_for(const Operand& values) const {
  const auto as_loaded = [](Type type) { return type == Type::bit ? Type::boolean : type; };
  if (as_loaded(values.type) != as_loaded(table.type())) {
    throw nb::type_error("the binning was built for another type");
  }
  return current_locator();
}

nb::object Binning::edges_array() const {
  if (is_time(table.type()))
    return copy_of<std::int64_t>(edges.ticks.data(), edges.ticks.size(), NPY_INT64);
  if (edges.single) return copy_of<float>(edges.values.data(), edges.values.size(), NPY_FLOAT32);
  return copy_of<double>(edges.values.data(), edges.values.size(), NPY_FLOAT64);
}

Bound bound_of(nb::handle number) {
  const double nearest = nb::cast<double>(number);
  if (!std::isfinite(nearest)) throw nb::value_error("range must be finite");
  if (!PyLong_Check(number.ptr())) return Bound(nearest);
  std::int64_t small = 0;
  if (nb::try_cast(number, small)) return Bound(Exact{small});
  BigInt magnitude;
  const nb::object digits = number.attr("__abs__")().attr("to_bytes")(128, "big");
  for (const nb::handle digit : digits) magnitude = (magnitude << 8) + nb::cast<int>(digit);
  return Bound(Exact{nearest < 0 ? -magnitude : magnitude});
}

Type type_of(int code) {
  if (code < 0 || code >= type_count) throw nb::value_error("unknown type code");
  return static_cast<Type>(code);
}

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

Type type_of_bounds(nb::handle object, std::size_t slices) {
  PyArrayObject* array = as_array(object);
  const char kind = PyArray_DESCR(array)->kind;
  if (!PyArray_ISCARRAY_RO(array) || PyArray_ITEMSIZE(array) != 8 ||
      static_cast<std::size_t>(PyArray_SIZE(array)) != slices ||
      (kind != 'f' && kind != 'i' && kind != 'u')) {
    throw nb::type_error("expected a contiguous 64-bit bound for each slice");
  }
  return kind == 'f' ? Type::float64 : kind == 'i' ? Type::int64 : Type::uint64;
}

void bind_binning(nb::module_& module) {
  module.def("as_typed", as_typed);
  module.def("lattice", lattice);
  module.def("thresholds_by_slice", thresholds_by_slice);
  nb::class_<Binning>(module, "Binning")
      .def_static("from_range", from_range)
      .def_static("from_lattice", from_lattice)
      .def_static("from_edges", from_edges)
      .def_static("from_thresholds", from_thresholds)
      .def_static("from_routes", from_routes)
      .def("edges", &Binning::edges_array)
      .def("thresholds", thresholds_array)
      .def_prop_ro("bins", [](const Binning& binning) { return binning.table.routed_bins(); })
      .def_prop_ro("exact_width", [](const Binning& binning) { return binning.edges.exact_width; })
      .def_prop_ro("method", [](const Binning& binning) {
        return static_cast<int>(binning.current_locator().method());
      });
}

}  // namespace truebin
