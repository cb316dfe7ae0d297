// The macros and helpers that an instruction set's file needs before it defines its vector types.
//
// Each such file defines F32, F64, I64 and Bytes (see isa/scalar.cpp for their meaning) and then
// includes kernels/table.hpp inside its own anonymous namespace. That code must not call an inline
// function or template of the standard library. The linker keeps only one copy of such a function,
// which may have been compiled for an instruction set that the processor lacks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "kernels/kernels.hpp"

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#define TRUEBIN_INLINE __forceinline
#define TRUEBIN_INLINE_LAMBDA
#define TRUEBIN_UNROLL
#if defined(_M_X64)
#define TRUEBIN_PREFETCH(address) _mm_prefetch(reinterpret_cast<const char*>(address), _MM_HINT_T0)
#else
#define TRUEBIN_PREFETCH(address) __prefetch(reinterpret_cast<const void*>(address))
#endif
#else
#define TRUEBIN_INLINE inline __attribute__((always_inline))
#define TRUEBIN_INLINE_LAMBDA __attribute__((always_inline))
#define TRUEBIN_UNROLL _Pragma("GCC unroll 16")
#define TRUEBIN_PREFETCH(address) __builtin_prefetch(reinterpret_cast<const void*>(address))
#endif

namespace truebin {
namespace {

using std::byte;
using std::int16_t;
using std::int32_t;
using std::int64_t;
using std::int8_t;
using std::ptrdiff_t;
using std::size_t;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

// Reads element `index` of an array of T. `read` and `write` use memcpy, since input may be
// unaligned.
template <class T>
TRUEBIN_INLINE T read(const void* from, size_t index = 0) {
  T value;
  std::memcpy(&value, static_cast<const byte*>(from) + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
TRUEBIN_INLINE void write(void* to, size_t index, T value) {
  std::memcpy(static_cast<byte*>(to) + index * sizeof(T), &value, sizeof(T));
}

// Prefetches `base + offset`. The address is computed as an integer, since it may lie outside the
// array. A prefetch never faults.
TRUEBIN_INLINE void prefetch(const void* base, ptrdiff_t offset) {
  TRUEBIN_PREFETCH(reinterpret_cast<std::uintptr_t>(base) + static_cast<std::uintptr_t>(offset));
}

// Prefetches the share of `ahead` that corresponds to `count` values, starting at value `first`.
// This function must be inlined: the compiler sees no effect in a call to it, and deletes the call.
template <size_t count>
TRUEBIN_INLINE void prefetch_for(const Ahead& ahead, size_t first) {
  const std::uintptr_t address = ahead.address + first / 16 * ahead.bytes_per_16_values;
  TRUEBIN_PREFETCH(address);
  if (ahead.bytes_per_16_values * count > 16 * 64) TRUEBIN_PREFETCH(address + 64);
}

// Converts the bits of an IEEE float16 to a float.
TRUEBIN_INLINE float decode_half(uint16_t half) {
  const uint32_t sign = uint32_t{half} >> 15 << 31, magnitude = half & 0x7FFFu;
  const float subnormal = static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24f;
  const uint32_t rebiased = (magnitude << 13) + (magnitude >= 0x7C00 ? 0x70000000 : 0x38000000);
  const uint32_t bits = sign | (magnitude < 0x400 ? read<uint32_t>(&subnormal) : rebiased);
  return read<float>(&bits);
}

}  // namespace
}  // namespace truebin
