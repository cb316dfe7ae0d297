// The table that finds a float's slot among uneven thresholds by its top bits.
#pragma once

#include <memory>
#include <span>

#include "kernels/kernels.hpp"
#include "pool.hpp"

namespace truebin {

// Returns what owns the entries, or null if they would take too much room. Some threshold must be
// above minus infinity.
template <class Value>
std::shared_ptr<const void> fill_buckets(std::span<const Value> thresholds, BucketParameters& p,
                                         Checkpoint checkpoint);

}  // namespace truebin
