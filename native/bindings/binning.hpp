// The object that Python holds for one binning: a table of thresholds, its locator and its edges.
#pragma once

#include <optional>

#include "bindings/python.hpp"
#include "edges/rule.hpp"
#include "engine/input.hpp"
#include "engine/locator.hpp"

namespace truebin {

// A Binning never changes once it is built, so any number of calls may share it.
struct Binning {
  Edges edges;  // Empty unless the binning was built from a range or a lattice.
  Table table;
  Locator locator;
  unsigned chosen_under = settings_version();

  // Returns the stored locator, or a new one if the instruction set or its tuning has changed since
  // the binning was built.
  Locator current_locator() const {
    return chosen_under == settings_version() ? locator : Locator(table, current_isa());
  }
  // Returns `current_locator()`, after checking that the binning was built for the values' type.
  Locator locator_for(const Operand& values) const;

  void apply_rule(Type type, const Bound& lo, const Bound& hi, std::size_t bins, Closed closed,
                  const Isa& isa, Checkpoint checkpoint) {
    truebin::apply_rule(type, lo, hi, bins, closed, edges, table, checkpoint);
    locator = Locator(table, isa, checkpoint);
  }

  // Returns the edges as a new array of float32 or float64, or of int64 for times.
  nb::object edges_array() const;
};

// Converts a finite Python float, or an int within float64's range, to a Bound without rounding.
Bound bound_of(nb::handle number);
Type type_of(int code);
// Returns the element type of an array of NumPy's integers, float16, float32 or float64, and
// nullopt for any other array.
std::optional<Type> builtin_type(PyArrayObject* array);
// Returns the element type of an array that holds one bound for each slice: float64, int64 or
// uint64. Throws unless the array is contiguous and has `slices` elements of such a type.
Type type_of_bounds(nb::handle object, std::size_t slices);
inline Closed closed_of(bool right) { return right ? Closed::right : Closed::left; }

}  // namespace truebin
