// Selects ranks in many short slices at once, by sorting one slice in each lane of a vector.
#pragma once

#include "engine/select.hpp"

namespace truebin {

// The most values that a slice may have for this method.
inline constexpr std::size_t longest_network = 512;

template <class Key>
void select_by_network(const Select& request, const Isa& isa, Team& team);

}  // namespace truebin
