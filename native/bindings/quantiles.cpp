// The native steps of quantiles: selecting values by rank, counting in windows, and interpolating.
// Values are handled as keys, which are integers that sort in the same order as the values.
#include <bit>
#include <cmath>

#include "bindings/view.hpp"
#include "engine/select.hpp"
#include "engine/windows.hpp"

namespace truebin {
namespace {

using std::int32_t;
using std::int64_t;
using std::size_t;

std::span<const int64_t> integers_of(nb::handle array) {
  if (!is_contiguous<int64_t>(as_array(array))) throw nb::type_error("expected contiguous int64");
  return {data_of<const int64_t>(array), static_cast<size_t>(PyArray_SIZE(as_array(array)))};
}

size_t row_length(nb::handle array) {
  if (PyArray_NDIM(as_array(array)) != 2) throw nb::value_error("expected two dimensions");
  return static_cast<size_t>(PyArray_DIM(as_array(array), 1));
}

std::vector<Locator> locators_of(const View& view, nb::tuple binnings) {
  if (binnings.size() == 0) return {};
  if (!view.input.summarised) throw nb::value_error("expected values beside the coordinates");
  return view.locators(binnings);
}

nb::object new_zeros(size_t rows, size_t columns, int numpy_type) {
  const npy_intp shape[] = {static_cast<npy_intp>(rows), static_cast<npy_intp>(columns)};
  PyObject* array = PyArray_Zeros(2, shape, PyArray_DescrFromType(numpy_type), 0);
  if (!array) throw nb::python_error();
  return nb::steal(array);
}

// Finds the keys of given ranks in each cell. `ranks` has a row for each of the `counts` that a
// cell may have. Returns the number of values in each cell, the keys, and whether every cell has as
// many values as the last of the `counts`.
nb::tuple select_ranks(nb::tuple object, nb::tuple binnings, int64_t lowest, int64_t highest,
                       nb::handle counts, nb::handle ranks, size_t threads) {
  const View view(object);
  const std::vector<Locator> locators = locators_of(view, binnings);
  const Ranked ranked{view.input, locators, {lowest, highest}};
  const std::span<const int64_t> all_ranks = integers_of(ranks);
  const RankTable table{integers_of(counts), all_ranks.data(), row_length(ranks)};
  if (all_ranks.size() != table.counts.size() * table.width)
    throw nb::value_error("expected a row of ranks for each count");
  for (size_t i = 0; i < all_ranks.size(); ++i) {
    if (all_ranks[i] < 0 || all_ranks[i] >= std::max<int64_t>(table.counts[i / table.width], 1))
      throw nb::value_error("a rank is not below its count");
  }
  const size_t cells = view.slices() * ranked.bins();
  const npy_intp shape[] = {static_cast<npy_intp>(cells)};
  const nb::object found = new_array(shape, NPY_INT64),
                   keys = new_zeros(table.width, cells,
                                    ranked.has_long_keys() ? NPY_INT64 : NPY_INT32);
  const Select request{ranked, table, data_of<int64_t>(found), data_of(keys)};
  bool are_full = !table.counts.empty() && table.counts.back() > 0;
  run_natively(view.size() + cells * table.width, threads, [&](Team& team) {
    select(request, current_isa(), team);
    for (size_t i = 0; are_full && i < cells; ++i)
      are_full = request.counts[i] == table.counts.back();
  });
  return nb::make_tuple(found, keys, are_full);
}

nb::tuple count_in_windows(nb::tuple object, nb::tuple binnings, int64_t lowest, int64_t highest,
                           nb::handle starts, int bits, int shift, bool marks, size_t threads) {
  const View view(object);
  const std::vector<Locator> locators = locators_of(view, binnings);
  const Ranked ranked{view.input, locators, {lowest, highest}};
  const std::span<const int64_t> all_starts = integers_of(starts);
  const size_t windows = row_length(starts);
  if (all_starts.size() != view.slices() * ranked.bins() * windows || bits < 0 || bits > 24 ||
      shift < 0 || shift > 63)
    throw nb::value_error("expected a row of windows for each cell");
  const bool has_floats = view.input.weights && is_float(view.input.weights->type);
  const nb::object sums =
      new_zeros(all_starts.size(), size_t{1} << bits, has_floats ? NPY_FLOAT64 : NPY_INT64);
  const nb::object flags = marks ? new_zeros(1, view.size(), NPY_BOOL) : nb::none();
  bool* is_inside = marks ? data_of<bool>(flags) : nullptr;
  const WindowCount request{ranked, all_starts.data(), windows,  bits,
                            shift,  data_of(sums),     is_inside};
  run_natively(view.size() + (all_starts.size() << bits), threads,
               [&](Team& team) { count_windows(request, current_isa(), team); });
  return nb::make_tuple(sums, flags);
}

// Interpolates linearly from a to b. The result never leaves [a, b], and never falls as t rises.
double between(double a, double b, double t) {
  if (a == b) return a + 0;  // Adding zero turns -0 into +0.
  if (std::isinf(a) || std::isinf(b)) return a + b;
  return std::min(a < 0 && b > 0 ? a * (1 - t) + b * t : a + (b - a) * t, b);
}

// Converts a key back to its value. `kind` is NumPy's letter for the value's type.
template <class Key>
double number_of(Key key, char kind) {
  using Float = std::conditional_t<sizeof(Key) == 8, double, float>;
  using Unsigned = std::make_unsigned_t<Key>;
  if (kind == 'f')
    return std::bit_cast<Float>(key < 0 ? key ^ std::numeric_limits<Key>::max() : key);
  if (kind == 'u')
    return static_cast<double>(static_cast<Unsigned>(key ^ std::numeric_limits<Key>::min()));
  return static_cast<double>(key);
}

// Interpolates between each pair of consecutive rows of `keys`, which gives one row of results.
// `kind` is NumPy's letter for the type of the values behind the keys. `fractions` has a row for
// each row of results, with either one column for all cells or one for each cell.
nb::object interpolate(nb::handle keys, char kind, nb::handle fractions) {
  PyArrayObject *array = as_array(keys), *shares = as_array(fractions);
  const bool is_long = is_contiguous<int64_t>(array);
  const size_t cells = row_length(keys), columns = row_length(fractions);
  if (!(is_long || is_contiguous<int32_t>(array)) || !is_contiguous<double>(shares) ||
      PyArray_DIM(array, 0) != 2 * PyArray_DIM(shares, 0) || (columns != 1 && columns != cells)) {
    throw nb::value_error("expected two rows of keys for each row of fractions");
  }
  const npy_intp shape[] = {PyArray_DIM(shares, 0), static_cast<npy_intp>(cells)};
  const bool is_single = kind == 'f' && !is_long;
  const nb::object results = new_array(shape, is_single ? NPY_FLOAT32 : NPY_FLOAT64);
  const double* all_fractions = data_of<const double>(fractions);
  const auto work = [&]<class Key, class Result>(const Key* from, Result* to) {
    run_natively(cells * static_cast<size_t>(shape[0]), 1, [&](Team& team) {
      for (size_t row = 0; row < static_cast<size_t>(shape[0]);
           ++row, from += 2 * cells, to += cells) {
        Checkpoint(team).in_stretches(cells, [&](size_t begin, size_t end) {
          for (size_t i = begin; i < end; ++i) {
            const double t = all_fractions[row * columns + (columns == 1 ? 0 : i)];
            to[i] = static_cast<Result>(
                between(number_of(from[i], kind), number_of(from[cells + i], kind), t));
          }
        });
      }
    });
  };
  if (is_long) {
    work(data_of<const int64_t>(keys), data_of<double>(results));
  } else if (is_single) {
    work(data_of<const int32_t>(keys), data_of<float>(results));
  } else {
    work(data_of<const int32_t>(keys), data_of<double>(results));
  }
  return results;
}

}  // namespace

void bind_quantiles(nb::module_& module) {
  module.def("select", select_ranks);
  module.def("count_windows", count_in_windows);
  module.def("interpolate", interpolate);
}

}  // namespace truebin
