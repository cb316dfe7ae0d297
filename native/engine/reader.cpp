// Reads a block in one of three ways: in place, by packing one slice's values into a buffer, or by
// transposing a tile of several slices.
#include "engine/reader.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

namespace truebin {

constexpr std::size_t longest_joined_run = 64;

Reader::Reader(const Operand& operand, const Layout& layout, const Kernels& kernels)
    : operand_(operand),
      layout_(layout),
      kernels_(kernels),
      walk_(layout.walk(operand)),
      size_(static_cast<std::ptrdiff_t>(info(operand.type).size)),
      column_stride_(layout.column_stride(operand)),
      log_size_(std::countr_zero(info(operand.type).size)),
      pitch_((block_size << log_size_) + cache_line) {}

inline Walk::Runs Reader::runs_of(const Group& group, std::size_t begin) {
  if (std::exchange(position_, group.position) != group.position)
    offset_ = layout_.offset(operand_, group);
  Walk::Runs runs = walk_.from(begin);
  runs.offset += offset_;
  return runs;
}

bool Reader::is_spaced(const Walk::Runs& run, std::size_t count) const {
  const std::ptrdiff_t step = run.stride >> log_size_;
  return operand_.type != Type::bit && !operand_.swapped && operand_.dropped_sign == Sign::none &&
         run.length >= count && step * size_ == run.stride && step >= 1 &&
         step <= std::ptrdiff_t{max_pattern_step};
}

bool Reader::always_spaced() const { return is_spaced(walk_.from(0), layout_.length()); }

Reader::Spaced Reader::read_spaced(const Block& block) {
  const Walk::Runs run = runs_of(block.group, block.begin);
  if (!is_spaced(run, block.count)) return {read(block), 1};
  return {in_place(block, run), static_cast<std::size_t>(run.stride >> log_size_)};
}

const std::byte* Reader::in_place(const Block& block, const Walk::Runs& run) const {
  if (operand_.type == Type::bit || run.length < block.count) return nullptr;
  return operand_.data + run.offset + static_cast<std::ptrdiff_t>(block.column) * column_stride_;
}

const std::byte* Reader::read(const Block& block) {
  const std::byte* stored = read_stored(block);
  if (operand_.dropped_sign == Sign::none) return stored;
  magnitudes_.resize(pitch_);
  kernels_.drop_sign[static_cast<int>(operand_.dropped_sign)][log_size_](stored, block.count,
                                                                         magnitudes_.data());
  return magnitudes_.data();
}

inline const std::byte* Reader::read_stored(const Block& block) {
  const Walk::Runs run = runs_of(block.group, block.begin);
  const std::byte* first = in_place(block, run);
  // A group's slices are interleaved in the same memory, so each prefetches a share of the next
  // block.
  const auto stride = static_cast<std::size_t>(run.stride);
  const std::size_t share = first && run.stride > 0 ? 16 * stride / block.group.width : SIZE_MAX;
  ahead_ = {reinterpret_cast<std::uintptr_t>(this), 0};
  if (share <= 2 * cache_line) {
    ahead_ = {reinterpret_cast<std::uintptr_t>(first) + block.count * stride +
                  block.column * share * (block_size / 16),
              share};
  }
  if (first && run.stride == size_ && !operand_.swapped) return first;

  // Rows that lie far apart would leave the cache before the next slice read them again, so all
  // slices of the group are copied at once.
  if (operand_.type != Type::bit && block.group.width > 1 && std::abs(run.stride) > 4 * size_) {
    if (block.column == 0) copy(block, 0, block.group.width);
    return copies_.data() + block.column * pitch_;
  }
  copy(block, block.column, 1);
  return copies_.data();
}

void Reader::copy(const Block& block, std::size_t first_column, std::size_t columns) {
  copies_.resize(columns * pitch_);
  for (std::size_t done = 0; done < block.count;) {
    const Walk::Runs run = runs_of(block.group, block.begin + done);
    const std::ptrdiff_t offset =
        run.offset + static_cast<std::ptrdiff_t>(first_column) * column_stride_;
    std::size_t count = std::min(run.length, block.count - done);
    std::byte* to = copies_.data() + (done << log_size_);
    if (operand_.type == Type::bit) {
      kernels_.unpack_bits(operand_.data, operand_.first_bit + offset, run.stride, count, to);
    } else if (columns > 1) {
      kernels_.transpose[log_size_](operand_.data + offset, run.stride, column_stride_, count,
                                    columns, to, pitch_);
    } else if (run.rows > 1 && run.length <= longest_joined_run &&
               2 * count <= block.count - done) {
      const std::size_t rows = std::min(run.rows, (block.count - done) / count);
      kernels_.pack_rows[log_size_](operand_.data + offset, run.row_stride, run.stride, rows, count,
                                    to);
      count *= rows;
    } else {
      kernels_.pack[log_size_](operand_.data + offset, run.stride, count, to);
    }
    done += count;
  }
  for (std::size_t column = 0; operand_.swapped && column < columns; ++column) {
    kernels_.swap_bytes[log_size_](copies_.data() + column * pitch_, block.count);
  }
}

}  // namespace truebin
