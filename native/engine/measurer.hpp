// Finds the minimum and maximum of one dimension's values on one thread, for each slice of a group.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/measure.hpp"
#include "engine/reader.hpp"

namespace truebin {

class Measurer {
 public:
  Measurer(const Input& input, const Measurement& wanted, const Layout& layout,
           const Kernels& kernels);

  void add(const Group& group, std::size_t begin, std::size_t end);
  // Merges the extremes that another thread has found into this measurer, and resets `other`.
  void take_from(Measurer& other);
  // Writes the group's results, and resets the measurer for the next group.
  void finish(const Group& group);

  struct Found {
    Extent extent;
    NearZero inner;
  };

 private:
  void add(const Block& block, Found& found);

  const Input& input_;
  const Measurement& wanted_;
  const Kernels& kernels_;
  Reader values_;
  std::vector<Reader> masks_;
  Kernels::Widen widen_ = nullptr;
  std::size_t width_;
  Found found_[Layout::widest_group];
  alignas(cache_line) float widened_[block_size];
  alignas(cache_line) std::uint8_t dropped_[block_size];
};

}  // namespace truebin
