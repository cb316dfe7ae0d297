// Finds the minimum and maximum of each slice, for the automatic range.
#pragma once

#include "engine/input.hpp"
#include "isa/isa.hpp"
#include "pool.hpp"

namespace truebin {

// float64, int64 or uint64: the type that holds every value of `type`.
Type widest_of_kind(Type type);

// `lows` and `highs` get one number of the widest_of_kind for each slice, with low > high for a
// slice that has nothing to measure. Left out are dropped values, NaT, and floats that are not
// finite once multiplied by `headroom`, a power of two. With `by_sign` each slice has three numbers
// in each: for its negative values, its zeros and its positive values.
struct Measurement {
  std::size_t dimension;
  double headroom;
  bool by_sign;
  void *lows = nullptr, *highs = nullptr;
};

void measure(const Input& input, const Measurement& wanted, const Isa& isa, Team& team);

}  // namespace truebin
