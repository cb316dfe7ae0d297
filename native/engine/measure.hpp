// Finds the minimum and maximum of each slice, for the automatic range.
#pragma once

#include "engine/input.hpp"
#include "isa/isa.hpp"
#include "pool.hpp"

namespace truebin {

// Returns the one of float64, int64 and uint64 in which the extremes of `type` are reported. It
// holds every value of `type`.
Type widest_of_kind(Type type);

// A Measurement asks for the minimum and maximum of one dimension's values. `lows` and `highs` each
// get one number of the widest_of_kind for each slice, with low > high if the slice has nothing to
// measure. Dropped values and NaT are left out, and so are floats that are not finite once
// multiplied by `headroom`, a power of two. With `by_sign`, both arrays get three numbers for each
// slice: for its negative values, its zeros and its positive values.
struct Measurement {
  std::size_t dimension;
  double headroom;
  bool by_sign;
  void *lows = nullptr, *highs = nullptr;
};

void measure(const Input& input, const Measurement& wanted, const Isa& isa, Team& team);

}  // namespace truebin
