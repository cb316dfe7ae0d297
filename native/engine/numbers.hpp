// Reads blocks of weights or of summarised values, converted to the types in which they are summed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "engine/cells.hpp"
#include "engine/reader.hpp"

namespace truebin {

// Returns element i of an array that may be unaligned, as the caller's input may be.
template <class T>
T element(const void* numbers, std::size_t i) {
  T number;
  std::memcpy(&number, static_cast<const std::byte*>(numbers) + i * sizeof(T), sizeof(T));
  return number;
}

// Numbers reads one operand block by block, and converts a block to float64 or int64 on demand. The
// pointers that it returns are valid until the next block is read.
class Numbers {
 public:
  Numbers(const Operand& operand, const Layout& layout, const Kernels& kernels)
      : kernels_(kernels),
        reader_(operand, layout, kernels),
        type_(operand.type == Type::time64   ? Type::int64
              : operand.type == Type::time32 ? Type::int32
                                             : operand.type) {}

  void read(const Block& block) {
    stored_ = reader_.read(block);
    count_ = block.count;
    floats_ = integers_ = nullptr;
  }

  Type type() const { return type_; }  // For times, the integer type of their ticks.
  Ahead ahead() const { return reader_.ahead(); }
  // Returns whether the numbers are 64-bit integers, which float64 may round.
  bool are_long() const { return type_ == Type::int64 || type_ == Type::uint64; }

  const void* floats() { return floats_ ? floats_ : floats_ = widen(Working::f64, as_floats_); }
  // Returns the block as int64. Numbers of type uint64 have 2**63 subtracted.
  const void* integers() {
    return integers_ ? integers_ : integers_ = widen(Working::i64, as_integers_);
  }

  double operator[](std::size_t i) { return element<double>(floats(), i); }

  Unrounded exact(std::size_t i) {
    const double nearest = (*this)[i];
    if (!are_long()) return {nearest};
    // Each 32-bit half is exact in float64, and so is each step that gives the remainder.
    const auto bits = element<std::uint64_t>(stored_, i);
    const double high = type_ == Type::uint64
                            ? static_cast<double>(bits >> 32)
                            : static_cast<double>(static_cast<std::int64_t>(bits) >> 32);
    return {nearest, (high * 0x1p32 - nearest) + static_cast<double>(bits & 0xffffffff)};
  }

 private:
  const void* widen(Working to, void* scratch) const {
    const Kernels::Widen kernel = kernels_.widen[static_cast<int>(to)][static_cast<int>(type_)];
    if (!kernel) return stored_;
    kernel(stored_, count_, float8_values(type_), scratch);
    return scratch;
  }

  const Kernels& kernels_;
  Reader reader_;
  Type type_;
  std::size_t count_ = 0;
  const std::byte* stored_ = nullptr;
  const void *floats_ = nullptr, *integers_ = nullptr;
  alignas(cache_line) double as_floats_[block_size];
  alignas(cache_line) std::int64_t as_integers_[block_size];
};

}  // namespace truebin
