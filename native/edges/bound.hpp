// One end of a histogram's range, and the decimal that the user typed for it.
#pragma once

#include <optional>

#include "edges/exact.hpp"

namespace truebin {

class Bound {
 public:
  explicit Bound(double finite) : exact_(Exact::of(finite)), float_(finite) {}
  explicit Bound(const Exact& exact) : exact_(exact) {}

  const Exact& exact() const { return exact_; }

  // Returns the number that the user meant. The float 0.1 means exactly one tenth, while 2**-30 and
  // 0.1 + 0.2 mean their exact binary values. If `precision` is float32, a bound that is the
  // float32 nearest to a decimal of six digits also means that decimal.
  Exact as_typed(Type precision) const;

  // Returns the value that data of the float `type` holds after being clipped to this bound. If the
  // bound overflows `type`, the result is the nearest float64.
  double as_stored(Type type) const;

 private:
  Exact exact_;
  std::optional<double> float_;  // Only a float can stand for a decimal.
};

}  // namespace truebin
