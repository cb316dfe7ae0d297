// The records to which kernels/records.hpp adds, one for each slot. A record begins with the sum of
// the weights, so that no separate count is needed. The kernels rely on the order of the members.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include "engine/cells.hpp"

namespace truebin {

struct alignas(16) SumRecord {
  double weight = 0;
  double sum = 0;  // The sum of weight times value, or of the squared weights.

  SumRecord& operator+=(const SumRecord& other) {
    weight += other.weight;
    sum += other.sum;
    return *this;
  }
};

// An ExtremesRecord stores the lowest value negated, so that one vector maximum updates both
// extremes. Its `weight` counts the points, as if every weight were 1.
struct alignas(32) ExtremesRecord {
  double weight = 0, unused = 0;
  double negated_low = -std::numeric_limits<double>::infinity(), high = negated_low;

  Extremes extremes() const { return {-negated_low, high}; }

  ExtremesRecord& operator+=(const ExtremesRecord& other) {
    weight += other.weight;
    negated_low = std::max(negated_low, other.negated_low);
    high = std::max(high, other.high);
    return *this;
  }
};

struct alignas(64) MomentsRecord : Moments {};

static_assert(sizeof(SumRecord) == 2 * sizeof(double));
static_assert(sizeof(ExtremesRecord) == 4 * sizeof(double));
static_assert(sizeof(MomentsRecord) == 8 * sizeof(double));
static_assert(offsetof(Moments, centre) == sizeof(double));
static_assert(offsetof(Moments, weight_to_pass) == 4 * sizeof(double));

}  // namespace truebin
