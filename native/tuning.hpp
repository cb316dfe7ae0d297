// The constants by which strategies are chosen. Their values are in tuning_table.hpp.
#pragma once

#include <cstddef>

namespace truebin {

struct Tuning {
  std::size_t sliced_max_slots;
  std::size_t partitioned_max_slots;
  std::size_t pairs_max_slots;
  std::size_t striped_max_slots;
  std::size_t word_patterns_min_values;
  std::size_t scan_max_thresholds;
  std::size_t values_per_thread;  // The fewest that pay for waking one.

  // What selection may keep of the values, unless the input is so large that it may keep more.
  std::size_t selection_bytes = std::size_t{20} << 20;

  // For tests and tuning: a Method, Strategy or Selection to use wherever it can be, or -1.
  int forced_method = -1;
  int forced_strategy = -1;
  int forced_selection = -1;
};

}  // namespace truebin
