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
  std::size_t values_per_thread;  // The fewest values that justify waking a thread.

  // The memory that selecting ranks may use for copies of the values. The limit rises to a fixed
  // fraction of the input's size if that is more.
  std::size_t selection_bytes = std::size_t{20} << 20;

  // For tests and tuning: a Method, Strategy or Selection to use wherever it applies, or -1 for the
  // automatic choice.
  int forced_method = -1;
  int forced_strategy = -1;
  int forced_selection = -1;
};

}  // namespace truebin
