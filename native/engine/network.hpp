// Selects in many short slices at once, by sorting neighbouring ones in the lanes of a vector.
#pragma once

#include "engine/select.hpp"

namespace truebin {

inline constexpr std::size_t longest_network = 512;

template <class Key>
void select_by_network(const Select& request, const Isa& isa, Team& team);

}  // namespace truebin
