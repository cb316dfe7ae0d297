// Builds the table of the `buckets` method, which finds a float's slot among uneven thresholds from
// the float's top bits.
#pragma once

#include <memory>
#include <span>

#include "kernels/kernels.hpp"
#include "pool.hpp"

namespace truebin {

// Builds the table for `thresholds` and describes it in `p`. Returns the owner of the memory that
// `p` points to, or null if the table would be too large. At least one threshold must be above
// minus infinity.
template <class Value>
std::shared_ptr<const void> fill_buckets(std::span<const Value> thresholds, BucketParameters& p,
                                         Checkpoint checkpoint);

}  // namespace truebin
