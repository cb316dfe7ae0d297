// Operations on the cells of histograms: adding two arrays of cells, moving cells to other bins,
// and filling cells in place.
#include <algorithm>
#include <optional>
#include <vector>

#include <nanobind/stl/vector.h>

#include "bindings/binning.hpp"
#include "bindings/fields.hpp"
#include "bindings/view.hpp"
#include "engine/entries.hpp"
#include "engine/measure.hpp"
#include "engine/merge.hpp"
#include "engine/slot_reader.hpp"

namespace truebin {
namespace {

using std::int64_t;
using std::size_t;

// Calls work(cells) with the data of `array`, as a pointer to the cell type of the field `name`.
// Throws TypeError if the array has another type.
template <class Work>
void with_cells(nb::handle name, nb::handle array, const Work& work) {
  const auto as = [&]<class Cell>(Cell* cells, bool has_its_type) {
    if (!has_its_type || PyArray_ITEMSIZE(as_array(array)) != sizeof(Cell) ||
        !PyArray_ISBEHAVED(as_array(array))) {
      throw nb::type_error("the cells are not of their field's type");
    }
    work(cells);
  };
  const char kind = PyArray_DESCR(as_array(array))->kind;
  switch (field_named(name)) {
    case Field::count:
      if (kind == 'f') return as(data_of<double>(array), true);
      [[fallthrough]];
    case Field::integer_sum: return as(data_of<int64_t>(array), kind == 'i');
    case Field::squares:
    case Field::scaled_sum:
    case Field::sum: return as(data_of<double>(array), kind == 'f');
    case Field::moments: return as(data_of<Moments>(array), kind == 'V');
    case Field::exact_extremes: return as(data_of<ExactExtremes>(array), kind == 'V');
    case Field::extremes: return as(data_of<Extremes>(array), kind == 'V');
  }
}

nb::object owned(PyObject* object) {
  if (!object) throw nb::python_error();
  return nb::steal(object);
}

nb::object add(nb::handle name, nb::handle one, nb::handle other) {
  const nb::object first = owned(PyArray_FROM_OF(one.ptr(), NPY_ARRAY_IN_ARRAY)),
                   second = owned(PyArray_FROM_OF(other.ptr(), NPY_ARRAY_IN_ARRAY));
  PyArrayObject *a = as_array(first), *b = as_array(second);
  if (!PyArray_SAMESHAPE(a, b) || !PyArray_EquivArrTypes(a, b))
    throw nb::value_error("expected arrays of one shape and type");
  const auto size = static_cast<size_t>(PyArray_SIZE(a));
  const nb::object result = owned(PyArray_NewLikeArray(a, NPY_CORDER, nullptr, 0));
  with_cells(name, result, [&]<class Cell>(Cell* sums) {
    const Cell *x = data_of<Cell>(first), *y = data_of<Cell>(second);
    run_natively(size / copies_per_count, 1, [&](Team& team) {
      Checkpoint(team).in_stretches(size, [&](size_t begin, size_t end) {
        add_cells(x + begin, y + begin, end - begin, sums + begin);
      });
    });
  });
  return result;
}

// Returns new cells, in which each bin of the axis `dimension` has been added to the bin that
// `moves` sends it to. `sizes` holds the number of bins of each axis, and the changed axis gets
// `new_size` bins. `moves` has the shape (1 or slices, number of moves, 5), with the members of a
// Move last. With `flow` the rows include flow cells. These stay flow cells, unless `clamps` adds
// the cells below and above the axis to its outer bins.
nb::object moved(nb::handle name, nb::handle object, const std::vector<int64_t>& sizes,
                 size_t dimension, int64_t new_size, nb::handle moves, bool flow, bool clamps) {
  const nb::object source = owned(PyArray_FROM_OF(object.ptr(), NPY_ARRAY_IN_ARRAY));
  PyArrayObject *array = as_array(source), *table = as_array(moves);
  const int64_t padding = flow ? 2 : 0, from = sizes.at(dimension) + padding,
                to = new_size + padding;
  int64_t outer = 1, inner = 1;
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (d != dimension) (d < dimension ? outer : inner) *= sizes[d] + padding;
  }
  std::vector<npy_intp> shape(PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array));
  if (shape.empty() || shape.back() != flow + outer * from * inner || new_size < clamps)
    throw nb::value_error("expected a row of cells for each slice");
  const int64_t slices = PyArray_MultiplyList(shape.data(), static_cast<int>(shape.size()) - 1);
  if (!is_contiguous<int64_t>(table) || PyArray_NDIM(table) != 3 || PyArray_DIM(table, 2) != 5 ||
      (PyArray_DIM(table, 0) != 1 && PyArray_DIM(table, 0) != slices)) {
    throw nb::value_error("expected moves for all slices or for each");
  }
  const std::span all(data_of<const Move>(moves), static_cast<size_t>(PyArray_SIZE(table) / 5));
  if (!std::ranges::all_of(all,
                           [&](const Move& one) { return one.fits(sizes[dimension], new_size); }))
    throw nb::value_error("a move leaves the bins");
  const auto per_slice = static_cast<size_t>(PyArray_DIM(table, 1));
  const size_t step = PyArray_DIM(table, 0) == 1 ? 0 : per_slice;

  shape.back() = flow + outer * to * inner;
  Py_INCREF(reinterpret_cast<PyObject*>(PyArray_DESCR(array)));
  const nb::object result =
      owned(PyArray_Zeros(static_cast<int>(shape.size()), shape.data(), PyArray_DESCR(array), 0));
  const auto size = static_cast<size_t>(PyArray_SIZE(array) + PyArray_SIZE(as_array(result)));
  with_cells(name, result, [&]<class Cell>(Cell* sums) {
    const Cell* cells = data_of<Cell>(source);
    run_natively(size / copies_per_count, 1, [&](Team& team) {
      Mover<Cell> mover(inner, Checkpoint(team));
      for (size_t slice = 0; slice < static_cast<size_t>(slices); ++slice) {
        if (flow) *sums++ = *cells++;
        for (int64_t row = 0; row < outer; ++row, cells += from * inner, sums += to * inner) {
          if constexpr (std::is_class_v<Cell>) std::fill_n(sums, to * inner, Cell{});
          for (const Move& move : all.subspan(slice * step, per_slice))
            mover.add(move, cells + flow * inner, sums + flow * inner);
          if (!flow) continue;
          mover.add({0, 1, clamps, 1, 0}, cells, sums);
          mover.add({from - 1, from, to - 1 - clamps, 1, 0}, cells, sums);
        }
      }
    });
  });
  return result;
}

// Limits checks that the values of one dimension stay within given extremes. It parses the tuple
// (dimension, by_slice, by_sign, headroom, lows, highs), in which `lows` and `highs` are arrays
// such as `extents` returns.
class Limits {
 public:
  Limits(const View& view, nb::handle limits)
      : input_(view.dimension(nb::cast<size_t>(limits[0]), nb::cast<bool>(limits[1]))),
        by_sign_(nb::cast<bool>(limits[2])),
        headroom_(nb::cast<double>(limits[3])),
        size_((input_.kept ? view.slices() : 1) * (by_sign_ ? 3 : 1)),
        type_(widest_of_kind(input_.values[0].type)),
        lows_(data_of(limits[4])),
        highs_(data_of(limits[5])) {
    if (type_of_bounds(limits[4], size_) != type_ || type_of_bounds(limits[5], size_) != type_)
      throw nb::type_error("expected limits of the values' kind");
  }

  bool hold(Team& team) const {
    return type_ == Type::float64 ? hold_as<double>(team)
           : type_ == Type::int64 ? hold_as<int64_t>(team)
                                  : hold_as<std::uint64_t>(team);
  }

 private:
  template <class T>
  bool hold_as(Team& team) const {
    Buffer<T> found(2 * size_);
    T *lows = found.data(), *highs = lows + size_;
    measure(input_, {0, headroom_, by_sign_, lows, highs}, current_isa(), team);
    for (size_t i = 0; i < size_; ++i) {
      if (lows[i] <= highs[i] && (lows[i] < static_cast<const T*>(lows_)[i] ||
                                  highs[i] > static_cast<const T*>(highs_)[i]))
        return false;
    }
    return true;
  }

  Input input_;
  bool by_sign_;
  double headroom_;
  size_t size_;
  Type type_;
  const void *lows_, *highs_;
};

Target target_of(const View& view, nb::handle counts, nb::handle squares, size_t cells_per_slice) {
  const auto is_target = [&]<class T>(nb::handle object, T) {
    PyArrayObject* array = as_array(object);
    return is_contiguous<T>(array) && PyArray_ISWRITEABLE(array) &&
           static_cast<size_t>(PyArray_SIZE(array)) == view.slices() * cells_per_slice;
  };
  const bool has_floats = is_target(counts, double{});
  const bool needs_floats = view.input.weights && is_float(view.input.weights->type);
  if (!(has_floats || (!needs_floats && is_target(counts, int64_t{}))) ||
      !(squares.is_none() || is_target(squares, double{}))) {
    throw nb::value_error("expected cells with flow, of a type that holds the weights");
  }
  return {data_of(counts), has_floats, squares.is_none() ? nullptr : data_of<double>(squares),
          cells_per_slice};
}

// Assignments performs holder[key] = value for each (holder, key, value), and can undo them all.
class Assignments {
 public:
  explicit Assignments(nb::handle assignments) {
    for (const nb::handle one : assignments) {
      const nb::object holder = one[0], key = one[1];
      list_.push_back({holder, key, holder[key], one[2]});
    }
  }

  void apply() {
    for (Assignment& one : list_) one.holder[one.key] = one.after;
  }
  void undo() {
    for (Assignment& one : list_) one.holder[one.key] = one.before;
  }

 private:
  struct Assignment {
    nb::object holder, key, before, after;
  };
  std::vector<Assignment> list_;
};

// Adds the values to existing cells, right after making the `assignments`. No Python code runs
// between the two steps, so Ctrl-C cannot separate them. The caller's lock keeps other threads out.
// Returns false, with nothing changed, if a value is outside its `limits` or a sum of integers
// would overflow int64.
bool fill(nb::tuple object, nb::handle binnings, bool by_slice, nb::handle counts,
          nb::handle squares, nb::handle limits, nb::handle assignments) {
  const View view(object);
  const std::vector<Locator> locators =
      by_slice ? view.slice_locators(binnings) : view.locators(binnings);
  if (view.slices() == 0) return false;
  const size_t bins = joint_bins(std::span(locators).first(view.input.values.size()), true);
  const Target target = target_of(view, counts, squares, bins + flow_cells);
  std::vector<Limits> all_limits;
  for (const nb::handle one : limits) all_limits.emplace_back(view, one);

  std::optional<Entries> entries;
  run_natively(view.size(), 1, [&](Team& team) {
    if (std::ranges::all_of(all_limits, [&](const Limits& one) { return one.hold(team); }))
      entries.emplace(view.input, locators, by_slice, target, current_isa(), Checkpoint(team));
  });
  if (!entries) return false;
  const StandardFloatMode mode;
  Assignments changes(assignments);
  changes.apply();
  const bool is_added = entries->add();
  if (!is_added) changes.undo();
  return is_added;
}

// Returns each point's index in a row of cells that includes the flow cells. A skipped point gets
// the length of the row.
nb::object cells_of(nb::tuple object, nb::handle binnings) {
  const View view(object);
  const std::vector<Locator> locators = view.locators(binnings);
  if (view.input.kept != 0) throw nb::value_error("expected no slices");
  const nb::object result = new_array(view.shape(), NPY_UINT32);
  Slot* cells = data_of<Slot>(result);
  run_natively(view.size(), 1, [&](Team& team) {
    const Layout layout(view.input, 1, Layout::Order::logical);
    SlotReader reader(view.input, layout, current_isa().kernels, true);
    for (size_t begin = 0; begin < layout.length(); begin += block_size) {
      const size_t count = std::min(block_size, layout.length() - begin);
      std::copy_n(reader.read({layout.group(0), 0, begin, count}, locators), count, cells + begin);
      Checkpoint(team).pass(begin / block_size);
    }
  });
  return result;
}

}  // namespace

void bind_cells(nb::module_& module) {
  module.def("add", add);
  module.def("moved", moved);
  module.def("cells", cells_of);
  module.def("fill", fill, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg());
}

}  // namespace truebin
