// Writes the index of each value's bin.
#pragma once

#include <cstddef>

#include "engine/input.hpp"
#include "engine/locator.hpp"
#include "pool.hpp"

namespace truebin {

// Writes each value's bin to `indices`, a contiguous array of the input's shape with elements of
// `index_size` bytes. Missing and dropped values get -1. Values outside the range get -1 too or,
// with `clamps`, the nearest bin. An index that does not fit its element is truncated; the caller
// can tell from the returned range, which covers the indices before truncation.
IndexRange write_indices(const Input& input, const Locator& locator, bool clamps, void* indices,
                         std::size_t index_size, const Isa& isa, Team& team);

}  // namespace truebin
