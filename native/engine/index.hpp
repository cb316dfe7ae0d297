// Writes each value's bin.
#pragma once

#include <cstddef>

#include "engine/input.hpp"
#include "engine/locator.hpp"
#include "pool.hpp"

namespace truebin {

// `indices` is contiguous, in the input's shape, with elements of `index_size` bytes. Missing and
// dropped values get -1, and so do those outside the range unless it `clamps` them to the nearest
// bin. An index that is too wide is truncated, which the result lets the caller notice.
IndexRange write_indices(const Input& input, const Locator& locator, bool clamps, void* indices,
                         std::size_t index_size, const Isa& isa, Team& team);

}  // namespace truebin
