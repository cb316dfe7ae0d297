// The operations that Python runs on a View: counting, finding each value's bin, and finding
// extents (minima and maxima).
#include <atomic>
#include <bit>
#include <vector>

#include "bindings/binning.hpp"
#include "bindings/fields.hpp"
#include "bindings/view.hpp"
#include "engine/count.hpp"
#include "engine/index.hpp"
#include "engine/measure.hpp"
#include "engine/plan.hpp"

namespace truebin {
namespace {

using std::size_t;

std::atomic<Strategy> last_strategy{};  // For tests.

int numpy_type_of(Type widest) {
  return widest == Type::float64 ? NPY_FLOAT64 : widest == Type::uint64 ? NPY_UINT64 : NPY_INT64;
}

// Allocates the arrays for the minima and the maxima of one dimension, and points `wanted` at them.
nb::tuple new_extents(const Input& input, View::Shape shape, Measurement& wanted) {
  if (wanted.dimension >= input.values.size()) throw nb::value_error("there is no such dimension");
  const int numpy_type = numpy_type_of(widest_of_kind(input.values[wanted.dimension].type));
  if (wanted.by_sign) shape.push_back(3);
  const nb::object lows = new_array(shape, numpy_type), highs = new_array(shape, numpy_type);
  wanted.lows = data_of(lows);
  wanted.highs = data_of(highs);
  return nb::make_tuple(lows, highs);
}

// Counts the view, and returns (fields, extents). `fields` maps each of the `names` to an array of
// cells, in which a cell of several numbers takes consecutive float64 elements. `extents` has a
// pair (lows, highs) for each (dimension, by_sign, headroom) in `measured`.
nb::tuple run_count(const View& view, Count request, nb::handle names, nb::tuple measured,
                    size_t threads) {
  const std::optional<Operand>&weights = view.input.weights, &summarised = view.input.summarised;
  const bool has_float_weights = weights && is_float(weights->type);
  const size_t bins = bins_of(request);
  nb::dict fields;
  for (const nb::handle name : names) {
    const auto allocate = [&](void*& data, bool is_possible, int numpy_type, size_t size = 8) {
      if (!is_possible) throw nb::value_error("a field lacks the operand that it needs");
      const nb::object array =
          view.new_per_slice((bins + (request.flow ? flow_cells : 0)) * (size / 8), numpy_type);
      data = data_of(array);
      fields[name] = array;
    };
    Summaries& summaries = request.summaries;
    const bool has_values = summarised.has_value();
    switch (field_named(name)) {
      case Field::count:
        allocate(request.sums, true, has_float_weights ? NPY_FLOAT64 : NPY_INT64);
        break;
      case Field::squares: allocate(request.squares, weights.has_value(), NPY_FLOAT64); break;
      case Field::sum: allocate(summaries.sums, has_values, NPY_FLOAT64); break;
      case Field::integer_sum:
        allocate(summaries.integer_sums,
                 has_values && !is_float(summarised->type) && !has_float_weights, NPY_INT64);
        break;
      case Field::scaled_sum: allocate(summaries.scaled_sums, has_values, NPY_FLOAT64); break;
      case Field::exact_extremes:
        allocate(summaries.exact_extremes, has_values, NPY_FLOAT64, sizeof(ExactExtremes));
        break;
      case Field::moments:
        allocate(summaries.moments, has_values, NPY_FLOAT64, sizeof(Moments));
        break;
      case Field::extremes:
        allocate(summaries.extremes, has_values, NPY_FLOAT64, sizeof(Extremes));
        break;
    }
  }
  if (!request.sums) throw nb::value_error("expected the field count");
  std::vector<Measurement> measurements;
  nb::list found;
  for (const nb::handle one : measured) {
    Measurement& wanted = measurements.emplace_back(
        Measurement{nb::cast<size_t>(one[0]), nb::cast<double>(one[2]), nb::cast<bool>(one[1])});
    found.append(new_extents(view.input, view.kept_shape(), wanted));
  }
  request.measurements = measurements;
  Strategy strategy{};
  run_natively(view.size() + view.slices() * bins, threads,
               [&](Team& team) { strategy = count(request, current_isa(), team); });
  last_strategy.store(strategy, std::memory_order_relaxed);
  return nb::make_tuple(fields, found);
}

nb::tuple count_shared(nb::tuple object, nb::handle binnings, bool flow, nb::handle names,
                       nb::tuple measured, size_t threads) {
  const View view(object);
  const std::vector<Locator> locators = view.locators(binnings);
  return run_count(view, {view.input, locators, nullptr, flow}, names, measured, threads);
}

nb::tuple count_by_slice(nb::tuple object, nb::handle lows, nb::handle highs, bool on_lattice,
                         size_t bins, bool right, bool flow, nb::handle names, nb::tuple measured,
                         size_t threads) {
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
  const nb::tuple counted =
      run_count(view, {view.input, {}, &ranges, flow}, names, measured, threads);
  return nb::make_tuple(counted, edges, single, widths);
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

nb::tuple extents(nb::tuple object, size_t dimension, bool by_slice, bool by_sign, double headroom,
                  size_t threads) {
  const View view(object);
  const Input input = view.dimension(dimension, by_slice);
  Measurement wanted{0, headroom, by_sign};
  const nb::tuple found = new_extents(input, by_slice ? view.kept_shape() : View::Shape{}, wanted);
  run_natively(view.size() + view.slices(), threads,
               [&](Team& team) { measure(input, wanted, current_isa(), team); });
  return found;
}

}  // namespace

void bind_operations(nb::module_& module) {
  module.def("count", count_shared);
  module.def("count_by_slice", count_by_slice);
  module.def("indices", indices);
  module.def("extents", extents);
  module.def("last_strategy", [] { return static_cast<int>(last_strategy.load()); });
}

}  // namespace truebin
