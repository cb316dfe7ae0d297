// Evenly spaced exact edges, and their correct rounding at a few nanoseconds each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "edges/exact.hpp"
#include "pool.hpp"

namespace truebin {

// Edge i is close to origin + (i - origin_index) * step, at twice float64's precision. The high
// parts are multiples of `quantum`, and no edge is more than 2**50 of those from zero.
struct Spacing {
  struct Parts {
    double high = 0, low = 0;
  };
  std::size_t origin_index = 0;  // Of the edge nearest to zero.
  Parts origin, step;
  double quantum = 0;

  // Through two float64 edges; exact only when the step between them is.
  static Spacing through(double first, double last, std::size_t bins);
  // Through the first and the last that are finite.
  static Spacing through(std::span<const double> edges);
};

// An edge among the integers: `whole` is its floor.
struct IntegerEdge {
  enum Place { too_low, fits, too_high } place;
  std::int64_t whole;
  bool has_fraction;
};

class Grid {
 public:
  Grid(const Exact& lo, const Exact& hi, std::size_t bins, Checkpoint checkpoint);

  bool ascends() const { return span_.sign() > 0; }
  Ratio edge(std::size_t i) const;
  Ratio width() const { return {span_, denominator_, twos_}; }

  // Writes all bins + 1 edges, each rounded once to float32 or float64.
  Spacing round(Type precision, double* edges) const;

  // What `round` returns, without a walk along the edges.
  Spacing spacing() const;

  // Visits all edges in order.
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
