// Fetches blocks of one operand: in place where it is contiguous, else through a small copy.
#pragma once

#include <cstddef>
#include <cstdint>

#include "buffer.hpp"
#include "engine/layout.hpp"
#include "kernels/kernels.hpp"

namespace truebin {

// Up to block_size values of one slice of a group.
struct Block {
  const Group& group;
  std::size_t column, begin, count;
};

class Reader {
 public:
  Reader(const Operand& operand, const Layout& layout, const Kernels& kernels);

  // Contiguous and in native byte order; bits become bytes. Within a group, the same block of
  // each slice must be asked for in turn, starting with the first.
  const std::byte* read(const Block& block);
  const std::uint8_t* read_flags(const Block& block) {
    return reinterpret_cast<const std::uint8_t*>(read(block));
  }

  // The same, except that values which are at most max_pattern_step apart stay where they are.
  struct Spaced {
    const std::byte* first;
    std::size_t step;
  };
  Spaced read_spaced(const Block& block);
  // Whether that holds for every block, however long.
  bool always_spaced() const;

  // What follows the block that was last read, whole or in two halves.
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
  // Null unless the block has one stride.
  const std::byte* in_place(const Block& block, const Walk::Runs& run) const;
  // Copies the block of `columns` slices, from `first_column` on.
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
  // The group that was last read, and where it starts.
  std::size_t position_ = SIZE_MAX;
  std::ptrdiff_t offset_ = 0;
};

}  // namespace truebin
