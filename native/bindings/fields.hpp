// The named fields that a cell can have, as truebin._storage lists them.
#pragma once

#include <string_view>

#include "bindings/python.hpp"

namespace truebin {

enum class Field {
  count,
  squares,
  sum,
  integer_sum,
  scaled_sum,
  moments,
  extremes,
  exact_extremes
};

inline Field field_named(nb::handle name) {
  constexpr std::string_view names[] = {"count",      "squares", "sum",      "integer_sum",
                                        "scaled_sum", "moments", "extremes", "exact_extremes"};
  const std::string_view text = nb::cast<const char*>(name);
  for (std::size_t i = 0; i < std::size(names); ++i) {
    if (names[i] == text) return static_cast<Field>(i);
  }
  throw nb::value_error("no field has that name");
}

}  // namespace truebin
