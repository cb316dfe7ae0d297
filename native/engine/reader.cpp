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

inline Layout::Run Reader::run_of(const Block& block) {
  if (block.group.position != run_group_ || block.begin - run_begin_ >= run_.length) {
    run_ = layout_.run(operand_, block.group, block.begin);
    run_group_ = block.group.position;
    run_begin_ = block.begin;
  }
  const std::size_t passed = block.begin - run_begin_;
  return {run_.offset + static_cast<std::ptrdiff_t>(passed) * run_.stride, run_.stride,
          run_.length - passed};
}

bool Reader::is_spaced(const Layout::Run& run, std::size_t count) const {
  const std::ptrdiff_t step = run.stride >> log_size_;
  return operand_.type != Type::bit && !operand_.swapped && operand_.dropped_sign == Sign::none &&
         run.length >= count && step * size_ == run.stride && step >= 1 &&
         step <= std::ptrdiff_t{max_pattern_step};
}

bool Reader::always_spaced() const {
  return is_spaced(layout_.run(operand_, Group{}, 0), layout_.length());
}

Reader::Spaced Reader::read_spaced(const Block& block) {
  const Layout::Run run = run_of(block);
  if (!is_spaced(run, block.count)) return {read(block), 1};
  return {in_place(block, run), static_cast<std::size_t>(run.stride >> log_size_)};
}

const std::byte* Reader::in_place(const Block& block, const Layout::Run& run) const {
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
  const Layout::Run run = run_of(block);
  const std::byte* first = in_place(block, run);
  // A group's slices lie in the same memory, so each prefetches its share of that.
  const auto stride = static_cast<std::size_t>(run.stride);
  const std::size_t share = first && run.stride > 0 ? 16 * stride / block.group.width : SIZE_MAX;
  ahead_ = {reinterpret_cast<std::uintptr_t>(this), 0};
  if (share <= 2 * cache_line) {
    ahead_ = {reinterpret_cast<std::uintptr_t>(first) + block.count * stride +
                  block.column * share * (block_size / 16),
              share};
  }
  if (first && run.stride == size_ && !operand_.swapped) return first;

  // Far-apart rows would leave the cache before the next slice came back for them.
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
