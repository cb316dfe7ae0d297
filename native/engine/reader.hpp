// Reads blocks of one operand: in place where they are contiguous, and otherwise through a small
// copy.
#pragma once

#include <cstddef>
#include <cstdint>

#include "buffer.hpp"
#include "engine/layout.hpp"
#include "kernels/kernels.hpp"

namespace truebin {

// A Block names up to block_size values of one slice: `count` values from position `begin` of the
// group's slice number `column`.
struct Block {
  const Group& group;
  std::size_t column, begin, count;
};

class Reader {
 public:
  Reader(const Operand& operand, const Layout& layout, const Kernels& kernels);

  // Returns the block's values, contiguous and in native byte order, with bits expanded to bytes.
  // Within a group, the same block of each slice must be read in turn, starting with column 0.
  const std::byte* read(const Block& block);
  const std::uint8_t* read_flags(const Block& block) {
    return reinterpret_cast<const std::uint8_t*>(read(block));
  }

  // Spaced points to values that lie `step` elements apart.
  struct Spaced {
    const std::byte* first;
    std::size_t step;
  };
  // Reads a block as `read` does, but leaves the values in place if they are evenly spaced and at
  // most max_pattern_step elements apart.
  Spaced read_spaced(const Block& block);
  // Returns whether `read_spaced` leaves every block in place, however long the block is.
  bool always_spaced() const;

  // Returns the memory to prefetch, which follows the block that was last read. `half_ahead`
  // returns its first half (0) or its second half (1).
  Ahead ahead() const { return ahead_; }
  Ahead half_ahead(std::size_t half) const {
    const std::size_t bytes = ahead_.bytes_per_16_values / 2;
    return {ahead_.address + half * bytes * (block_size / 16), bytes};
  }
  Type type() const { return operand_.type; }

 private:
  const std::byte* read_stored(const Block& block);
  Walk::Runs runs_of(const Group& group, std::size_t begin);
  bool is_spaced(const Walk::Runs& run, std::size_t count) const;
  // Returns the address of the block's first value, or null if the values are bits or do not all
  // lie in one run.
  const std::byte* in_place(const Block& block, const Walk::Runs& run) const;
  // Copies the same block of `columns` slices, from `first_column` on, into `copies_`.
  void copy(const Block& block, std::size_t first_column, std::size_t columns);

  const Operand& operand_;
  const Layout& layout_;
  const Kernels& kernels_;
  Walk walk_;
  std::ptrdiff_t size_, column_stride_;
  int log_size_;
  std::size_t pitch_;
  Buffer<std::byte> copies_, magnitudes_;
  Ahead ahead_{};
  // The position of the group that was last read, and that group's offset in the operand.
  std::size_t position_ = SIZE_MAX;
  std::ptrdiff_t offset_ = 0;
};

}  // namespace truebin
