// Lists the instruction sets that this processor supports, and selects the one in use.
#pragma once

#include <span>
#include <string_view>

#include "kernels/kernels.hpp"
#include "tuning.hpp"

namespace truebin {

// An instruction set, with the kernels compiled for it and its tuning constants.
struct Isa {
  const char* name;
  const Kernels& kernels;
  Tuning tuning;
};

// Returns the instruction sets that this processor can run, from slowest to fastest.
std::span<Isa> available_isas();

// Returns the instruction set in use, which is the fastest unless `use_isa` has chosen another.
// Each operation reads it once and uses that set throughout.
Isa& current_isa();

// Selects an instruction set by name. Returns false, and changes nothing, if it is not available.
bool use_isa(std::string_view name);

}  // namespace truebin
