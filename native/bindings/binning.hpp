// A table with its locator and edges, as Python holds it.
#pragma once

#include <optional>

#include "bindings/python.hpp"
#include "edges/rule.hpp"
#include "engine/input.hpp"
#include "engine/locator.hpp"

namespace truebin {

// Never changed once it is built, so that any number of calls may share it.
struct Binning {
  Edges edges;  // Empty unless they come from the rule.
  Table table;
  Locator locator;
  unsigned chosen_under = settings_version();

  // A remembered binning follows a change of the instruction set or of its tuning.
  Locator current_locator() const {
    return chosen_under == settings_version() ? locator : Locator(table, current_isa());
  }
  Locator locator_for(const Operand& values) const;

  void apply_rule(Type type, const Bound& lo, const Bound& hi, std::size_t bins, Closed closed,
                  const Isa& isa, Checkpoint checkpoint) {
    truebin::apply_rule(type, lo, hi, bins, closed, edges, table, checkpoint);
    locator = Locator(table, isa, checkpoint);
  }

  // A new array: float32 or float64, or int64 for times.
  nb::object edges_array() const;
};

// From a finite Python float, or an int of any size.
Bound bound_of(nb::handle number);
Type type_of(int code);
// Of an array of NumPy's own integers or floats.
std::optional<Type> builtin_type(PyArrayObject* array);
// Of an array with one bound for each slice.
Type type_of_bounds(nb::handle object, std::size_t slices);
inline Closed closed_of(bool right) { return right ? Closed::right : Closed::left; }

}  // namespace truebin
