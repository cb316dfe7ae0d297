// The types that a cell can hold other than a plain number. Each has a `+=` that merges two cells.
#pragma once

#include <cmath>
#include <limits>

#include "kernels/kernels.hpp"

namespace truebin {

inline WideSum& operator+=(WideSum& sum, const WideSum& other) {
  sum.low += other.low;
  sum.high += other.high + (sum.low < other.low);
  return sum;
}

struct Extremes {
  double low = std::numeric_limits<double>::infinity(), high = -low;

  Extremes& operator+=(const Extremes& other) {
    low = other.low < low ? other.low : low;
    high = other.high > high ? other.high : high;
    return *this;
  }
};

// Unrounded holds a 64-bit integer or a float exactly, as the nearest float64 plus a remainder.
struct Unrounded {
  double nearest, rest = 0;

  bool operator<(const Unrounded& other) const {
    return nearest < other.nearest || (nearest == other.nearest && rest < other.rest);
  }
};

// ExactExtremes holds the lowest and the highest of values that float64 might round.
struct ExactExtremes {
  Unrounded low{std::numeric_limits<double>::infinity()}, high{-low.nearest};

  ExactExtremes& operator+=(const ExactExtremes& other) {
    if (other.low < low) low = other.low;
    if (high < other.high) high = other.high;
    return *this;
  }
};

// Scaled sums multiply both the value and the weight by this factor, so that no sum of their
// products overflows.
inline constexpr double factor_scale = 0x1p-544;

// Moments holds the weighted sums of the values' distances from a centre (`first`) and of the
// squared distances (`second`). The centre moves to the mean whenever the total weight has doubled.
// The variance is then as accurate as with Welford's method, without a division for each value.
struct Moments {
  double weight = 0, centre = 0, first = 0, second = 0;
  double weight_to_pass = 0;  // The centre moves once |weight| exceeds this; 0 for an empty cell.

  void add(double value, double own_weight) {
    follow_mean(value, own_weight);
    add_distance(value - centre, own_weight);
  }

  void add(Unrounded value, double own_weight) {
    follow_mean(value.nearest, own_weight);
    add_distance((value.nearest - centre) + value.rest, own_weight);
  }

  Moments& operator+=(Moments other) {
    if (other.weight_to_pass == 0) return *this;
    if (weight_to_pass == 0) return *this = other;
    const double both = std::abs(weight) + std::abs(other.weight);
    if (both > 0) move_to(centre + (other.centre - centre) * (std::abs(other.weight) / both));
    other.move_to(centre);
    weight += other.weight;
    first += other.first;
    second += other.second;
    weight_to_pass += other.weight_to_pass;
    return *this;
  }

 private:
  void follow_mean(double value, double own_weight) {
    const double total = weight + own_weight;
    if (std::abs(total) > weight_to_pass) [[unlikely]] {
      move_to(weight_to_pass == 0 ? value
                                  : centre + (first + own_weight * (value - centre)) / total);
      weight_to_pass = 2 * std::abs(total);
    }
  }

  void add_distance(double distance, double own_weight) {
    const double weighted = own_weight * distance;
    weight += own_weight;
    first += weighted;
    second += weighted * distance;
  }

  void move_to(double point) {
    const double step = point - centre;
    second += step * (weight * step - 2 * first);
    first -= weight * step;
    centre = point;
  }
};

}  // namespace truebin
