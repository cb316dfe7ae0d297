// Chooses between reading in place, packing one slice, and transposing a tile of several.
#include "engine/reader.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace truebin {

Reader::Reader(const Operand& operand, const Layout& layout, const Kernels& kernels)
    : operand_(operand),
      layout_(layout),
      kernels_(kernels),
      size_(static_cast<std::ptrdiff_t>(info(operand.type).size)),
      column_stride_(layout.column_stride(operand)),
      log_size_(std::countr_zero(info(operand.type).size)),
      pitch_((block_size << log_size_) + cache_line) {}

const std::byte* Reader::read(const Block& block) {
  const Layout::Run run = layout_.run(operand_, block.group, block.begin);
  const bool bits = operand_.type == Type::bit;
  const bool one_run = !bits && run.length >= block.count;
  ahead_ = {reinterpret_cast<const std::byte*>(this), 0};
  if (one_run) {
    const std::byte* first =
        operand_.data + run.offset + static_cast<std::ptrdiff_t>(block.column) * column_stride_;
    if (run.stride > 0 && run.stride <= 8) {
      const auto stride = static_cast<std::size_t>(run.stride);
      const std::uintptr_t next = reinterpret_cast<std::uintptr_t>(first) + block.count * stride;
      ahead_ = {reinterpret_cast<const std::byte*>(next), stride};
    }
    if (run.stride == size_ && !operand_.swapped) return first;
  }

  // Far-apart rows would leave the cache before the next slice came back for them.
  if (!bits && block.group.width > 1 && std::abs(run.stride) > 4 * size_) {
    if (block.column == 0) copy(block, 0, block.group.width);
    return copies_.data() + block.column * pitch_;
  }
  copy(block, block.column, 1);
  return copies_.data();
}

void Reader::copy(const Block& block, std::size_t first_column, std::size_t columns) {
  copies_.resize(columns * pitch_);
  for (std::size_t done = 0; done < block.count;) {
    const Layout::Run run = layout_.run(operand_, block.group, block.begin + done);
    const std::ptrdiff_t offset =
        run.offset + static_cast<std::ptrdiff_t>(first_column) * column_stride_;
    const std::size_t count = std::min(run.length, block.count - done);
    std::byte* to = copies_.data() + (done << log_size_);
    if (operand_.type == Type::bit) {
      kernels_.unpack_bits(operand_.data, operand_.first_bit + offset, run.stride, count, to);
    } else if (columns > 1) {
      kernels_.transpose[log_size_](operand_.data + offset, run.stride, column_stride_, count,
                                    columns, to, pitch_);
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
