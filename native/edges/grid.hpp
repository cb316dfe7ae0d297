// Evenly spaced exact edges, and their correct rounding at a few nanoseconds each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "edges/exact.hpp"
#include "pool.hpp"

namespace truebin {

// A Spacing approximates evenly spaced edges, so that a kernel can guess a value's bin and
// recompute its edge. Edge i is close to origin + (i - origin_index) * step, where `origin` and
// `step` are each the sum of two float64 parts. No edge is further than 2**50 * `quantum` from
// zero. The high parts are multiples of `quantum`, unless the Spacing was made by `through`.
struct Spacing {
  struct Parts {
    double high = 0, low = 0;
  };
  std::size_t origin_index = 0;  // The index of the edge nearest to zero.
  Parts origin, step;
  double quantum = 0;

  // Returns the spacing of `bins` bins from `first` to `last`. The result is exact only if the step
  // is exact in float64.
  static Spacing through(double first, double last, std::size_t bins);
  // Returns the spacing between the first and the last finite edge.
  static Spacing through(std::span<const double> edges);
};

// An edge as integer data sees it. `place` tells whether the edge's floor fits in int64, and if so
// `whole` is the floor.
struct IntegerEdge {
  enum Place { too_low, fits, too_high } place;
  std::int64_t whole;
  bool has_fraction;
};

// A Grid holds the exact edges of `bins` equally wide bins from `lo` to `hi`.
class Grid {
 public:
  Grid(const Exact& lo, const Exact& hi, std::size_t bins, Checkpoint checkpoint);

  bool ascends() const { return span_.sign() > 0; }
  Ratio edge(std::size_t i) const;
  Ratio width() const { return {span_, denominator_, twos_}; }

  // Writes all bins + 1 edges, each rounded once to float32 or float64, and returns their spacing.
  Spacing round(Type precision, double* edges) const;

  // Returns the spacing as `round` does, without computing every edge.
  Spacing spacing() const;

  // Calls `visit` with each edge in order, as an IntegerEdge.
  void among_integers(const std::function<void(const IntegerEdge&)>& visit) const;

 private:
  int magnitude() const;
  template <Type precision>
  Spacing walk(double* edges) const;

  // Edge i is (start_ + span_ * i) / denominator_ * 2**twos_.
  BigInt start_, span_, denominator_;
  int twos_;
  std::size_t bins_;
  Checkpoint checkpoint_;
};

}  // namespace truebin
