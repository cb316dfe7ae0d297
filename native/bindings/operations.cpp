// What the host's executor runs: counts, indices and extents of a View, and the sum of two counts.
#include <bit>
#include <vector>

#include "bindings/binning.hpp"
#include "bindings/view.hpp"
#include "engine/count.hpp"
#include "engine/index.hpp"
#include "engine/measure.hpp"
#include "engine/merge.hpp"

namespace truebin {
namespace {

using std::size_t;

Strategy last_strategy{};  // For tests. Guarded by the GIL.

int numpy_type_of(Type widest) {
  return widest == Type::float64 ? NPY_FLOAT64 : widest == Type::uint64 ? NPY_UINT64 : NPY_INT64;
}

// The tables that a count can yield beside its own, in the order in which they follow it.
enum Further : unsigned { squares = 1, sums = 2, whole_sums = 4, spreads = 8, extremes = 16 };

// A cell of several numbers is that many of float64, side by side.
nb::tuple run_count(const View& view, Count request, size_t bins, unsigned further,
                    size_t threads) {
  const std::optional<Operand>&weights = view.input.weights, &summarised = view.input.summarised;
  const bool has_floats =
      (weights && is_float(weights->type)) || (summarised && is_float(summarised->type));
  if ((further & squares && !weights) || (further > squares && !summarised) ||
      (further & whole_sums && has_floats)) {
    throw nb::value_error("a statistic lacks the operand that it needs");
  }
  nb::list tables;
  const auto allocate = [&](void*& data, int numpy_type, size_t cell_size = 8) {
    const nb::object array =
        view.new_per_slice((bins + (request.flow ? flow_cells : 0)) * (cell_size / 8), numpy_type);
    data = data_of(array);
    tables.append(array);
  };
  allocate(request.sums, weights && is_float(weights->type) ? NPY_FLOAT64 : NPY_INT64);
  if (further & squares) allocate(request.squares, NPY_FLOAT64);
  if (further & sums) allocate(request.summaries.sums, NPY_FLOAT64);
  if (further & whole_sums) allocate(request.summaries.whole_sums, NPY_INT64);
  if (further & spreads) allocate(request.summaries.spreads, NPY_FLOAT64, sizeof(Spread));
  if (further & extremes) allocate(request.summaries.extremes, NPY_FLOAT64, sizeof(Extremes));
  Strategy strategy{};
  run_natively(view.size() + view.slices() * bins, threads,
               [&](Team& team) { strategy = count(request, current_isa(), team); });
  last_strategy = strategy;
  return nb::tuple(tables);
}

nb::tuple count_shared(nb::tuple object, nb::tuple binnings, bool flow, unsigned further,
                       size_t threads) {
  const View view(object);
  if (binnings.size() != view.input.values.size())
    throw nb::value_error("expected a binning for each dimension");
  std::vector<Locator> locators;
  size_t bins = 1;
  for (const Operand& values : view.input.values) {
    locators.push_back(nb::cast<const Binning&>(binnings[locators.size()]).locator_for(values));
    bins *= locators.back().bins();
    if (bins > max_bins) throw nb::value_error("more than 2**28 bins");
  }
  return run_count(view, {view.input, locators, nullptr, flow}, bins, further, threads);
}

nb::tuple count_by_slice(nb::tuple object, nb::handle lows, nb::handle highs, bool on_lattice,
                         size_t bins, bool right, bool flow, unsigned further, size_t threads) {
  const View view(object);
  if (view.input.values.size() != 1 || bins < 1 || bins > max_bins) {
    throw nb::value_error("expected one dimension of 1 to 2**28 bins");
  }
  const Type low_type = type_of_bounds(lows, view.slices()),
             high_type = type_of_bounds(highs, view.slices());
  const nb::object edges = view.new_per_slice(
      on_lattice ? 0 : bins + 1, is_time(view.input.values[0].type) ? NPY_INT64 : NPY_FLOAT64);
  const nb::object single = new_array(view.kept_shape(), NPY_BOOL),
                   widths = new_array(view.kept_shape(), NPY_FLOAT64);
  const SliceRanges ranges{data_of(lows),
                           data_of(highs),
                           low_type,
                           high_type,
                           bins,
                           closed_of(right),
                           on_lattice,
                           data_of(edges),
                           data_of<bool>(single),
                           data_of<double>(widths)};
  const nb::tuple totals = run_count(view, {view.input, {}, &ranges, flow}, bins, further, threads);
  return nb::make_tuple(totals, edges, single, widths);
}

nb::tuple indices(nb::tuple object, const Binning& binning, bool clamps, size_t index_size,
                  size_t threads) {
  const View view(object);
  if (view.input.values.size() != 1 || view.input.kept != 0 || !std::has_single_bit(index_size) ||
      index_size > 8) {
    throw nb::value_error("expected one array, and indices of 1, 2, 4 or 8 bytes");
  }
  const Locator locator = binning.locator_for(view.input.values[0]);
  constexpr int numpy_types[] = {NPY_INT8, NPY_INT16, NPY_INT32, NPY_INT64};
  const nb::object result = new_array(view.shape(), numpy_types[std::countr_zero(index_size)]);
  void* data = data_of(result);
  IndexRange seen{};
  run_natively(view.size(), threads, [&](Team& team) {
    seen = write_indices(view.input, locator, clamps, data, index_size, current_isa(), team);
  });
  return nb::make_tuple(result, seen.lowest, seen.highest, seen.any_missing);
}

nb::object slots(nb::tuple object, const Binning& binning, size_t threads) {
  const View view(object);
  if (view.input.values.size() != 1 || view.input.kept != 0)
    throw nb::value_error("expected one array");
  const Locator locator = binning.locator_for(view.input.values[0]);
  const nb::object result = new_array(view.shape(), NPY_UINT32);
  Slot* data = data_of<Slot>(result);
  run_natively(view.size(), threads,
               [&](Team& team) { write_slots(view.input, locator, data, current_isa(), team); });
  return result;
}

// Numbers are added in float64 unless both are int64. Records are told apart by their size.
nb::object add(nb::handle one, nb::handle other) {
  const auto is_whole = [](nb::handle x) { return PyArray_ISINTEGER(as_array(x)); };
  const int numpy_type = PyArray_TYPE(as_array(one)) == NPY_VOID ? NPY_NOTYPE
                         : is_whole(one) && is_whole(other)      ? NPY_INT64
                                                                 : NPY_FLOAT64;
  const auto owned = [](PyObject* array) {
    if (!array) throw nb::python_error();
    return nb::steal(array);
  };
  const nb::object first = owned(PyArray_FROM_OTF(one.ptr(), numpy_type, NPY_ARRAY_IN_ARRAY)),
                   second = owned(PyArray_FROM_OTF(other.ptr(), numpy_type, NPY_ARRAY_IN_ARRAY));
  PyArrayObject *a = as_array(first), *b = as_array(second);
  if (!PyArray_SAMESHAPE(a, b) || PyArray_ITEMSIZE(a) != PyArray_ITEMSIZE(b))
    throw nb::value_error("expected arrays of one shape and type");
  const auto size = static_cast<size_t>(PyArray_SIZE(a));
  const nb::object result = owned(PyArray_NewLikeArray(a, NPY_CORDER, nullptr, 0));
  const auto add_as = [&]<class T>(T* sums) {
    const T *x = data_of<T>(first), *y = data_of<T>(second);
    run_natively(size / copies_per_count, 1, [&](Team& team) {
      Checkpoint(team).in_stretches(size, [&](size_t begin, size_t end) {
        add_cells(x + begin, y + begin, end - begin, sums + begin);
      });
    });
  };
  switch (static_cast<size_t>(PyArray_ITEMSIZE(a))) {
    case sizeof(Spread): add_as(data_of<Spread>(result)); break;
    case sizeof(Extremes): add_as(data_of<Extremes>(result)); break;
    case 8:
      numpy_type == NPY_INT64 ? add_as(data_of<std::int64_t>(result))
                              : add_as(data_of<double>(result));
      break;
    default: throw nb::type_error("expected cells");
  }
  return result;
}

nb::tuple extents(nb::tuple object, double headroom, bool by_sign, size_t threads) {
  const View view(object);
  const int numpy_type = numpy_type_of(widest_of_kind(view.input.values[0].type));
  View::Shape shape = view.kept_shape();
  if (by_sign) shape.push_back(3);
  const nb::object lows = new_array(shape, numpy_type), highs = new_array(shape, numpy_type);
  void *low_data = data_of(lows), *high_data = data_of(highs);
  run_natively(view.size() + view.slices(), threads, [&](Team& team) {
    measure(view.input, headroom, by_sign, low_data, high_data, current_isa(), team);
  });
  return nb::make_tuple(lows, highs);
}

}  // namespace

void bind_operations(nb::module_& module) {
  module.def("count", count_shared);
  module.def("count_by_slice", count_by_slice);
  module.def("indices", indices);
  module.def("slots", slots);
  module.def("add", add);
  module.def("extents", extents);
  module.def("last_strategy", [] { return static_cast<int>(last_strategy); });
}

}  // namespace truebin
