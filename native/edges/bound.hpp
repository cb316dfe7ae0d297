// One end of a range, and the decimal that it was typed as.
#pragma once

#include <optional>

#include "edges/exact.hpp"

namespace truebin {

class Bound {
 public:
  explicit Bound(double finite) : exact_(Exact::of(finite)), float_(finite) {}
  explicit Bound(const Exact& exact) : exact_(exact) {}

  const Exact& exact() const { return exact_; }

  // 0.1 means one tenth; 2**-30 and 0.1 + 0.2 mean the floats that they are. At a `precision`
  // of float32 the bound may also be the float32 nearest to a decimal of six digits.
  Exact as_typed(Type precision) const;

  // What data of a float type holds after being clipped to this bound.
  double as_stored(Type type) const;

 private:
  Exact exact_;
  std::optional<double> float_;  // Only a float can stand for a decimal.
};

}  // namespace truebin
