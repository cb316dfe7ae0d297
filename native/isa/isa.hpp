// Which instruction sets this processor has, and which of them is in use.
#pragma once

#include <span>
#include <string_view>

#include "kernels/kernels.hpp"
#include "tuning.hpp"

namespace truebin {

struct Isa {
  const char* name;
  const Kernels& kernels;
  Tuning tuning;
};

// From slowest to fastest.
std::span<Isa> available_isas();

// The fastest, unless another has been chosen. A call reads this once and keeps to it.
Isa& current_isa();

// False, and no change, if the processor lacks it.
bool use_isa(std::string_view name);

}  // namespace truebin
