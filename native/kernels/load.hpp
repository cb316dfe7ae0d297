// The load stage converts values of any stride, byte order and type into a contiguous block of a
// working type. Most of these kernels are plain loops, which the compiler vectorises for each
// instruction set.

template <class T, ptrdiff_t step>
void pack_every(const byte* __restrict from, size_t count, byte* __restrict to) {
  for (size_t i = 0; i < count; ++i) {
    write(to, i, read<T>(from + static_cast<ptrdiff_t>(i * sizeof(T)) * step));
  }
}

// Copies `count` elements that lie `stride` bytes apart into contiguous memory. Common strides have
// loops of their own, which the compiler can vectorise.
template <class T>
void pack(const byte* __restrict from, ptrdiff_t stride, size_t count, byte* __restrict to) {
  constexpr ptrdiff_t size = sizeof(T);
  switch (stride) {
    case -size: return pack_every<T, -1>(from, count, to);
    case 0: return pack_every<T, 0>(from, count, to);
    case size: return pack_every<T, 1>(from, count, to);
    case 2 * size: return pack_every<T, 2>(from, count, to);
    case 3 * size: return pack_every<T, 3>(from, count, to);
    case 4 * size: return pack_every<T, 4>(from, count, to);
  }
  TRUEBIN_UNROLL
  for (size_t i = 0; i < count; ++i)
    write(to, i, read<T>(from + static_cast<ptrdiff_t>(i) * stride));
}

// The loop of `pack_rows`. Passing a stride or the length as `Fixed` makes it a compile-time
// constant, which lets the compiler vectorise.
template <class T, class RowStride, class Stride, class Length>
TRUEBIN_INLINE void pack_each_row(const byte* __restrict from, RowStride row_stride, Stride stride,
                                  size_t rows, Length length, byte* __restrict to) {
  for (size_t row = 0; row < rows; ++row) {
    const byte* first = from + static_cast<ptrdiff_t>(row) * row_stride;
    for (ptrdiff_t i = 0; i < length; ++i)
      write(to, row * static_cast<size_t>(length) + static_cast<size_t>(i),
            read<T>(first + i * stride));
  }
}

// A compile-time integer. std::integral_constant cannot be used here, because its conversion is an
// inline function of the standard library (see prelude.hpp).
template <ptrdiff_t number>
struct Fixed {
  TRUEBIN_INLINE constexpr operator ptrdiff_t() const { return number; }
};

// Packs many rows in one call. It is for rows that are too short to be worth a call each, such as
// the channels of pixels.
template <class T, ptrdiff_t fixed_length = 2>
void pack_rows(const byte* from, ptrdiff_t row_stride, ptrdiff_t stride, size_t rows, size_t length,
               byte* to) {
  constexpr ptrdiff_t size = sizeof(T), longest = max_pattern_step;
  if constexpr (fixed_length > longest) {
    if (stride == size)
      return pack_each_row<T>(from, row_stride, Fixed<size>{}, rows, static_cast<ptrdiff_t>(length),
                              to);
    pack_each_row<T>(from, row_stride, stride, rows, static_cast<ptrdiff_t>(length), to);
  } else if (length != fixed_length) {
    pack_rows<T, fixed_length + 1>(from, row_stride, stride, rows, length, to);
  } else if (stride == 0 && row_stride == size) {
    pack_each_row<T>(from, Fixed<size>{}, Fixed<0>{}, rows, Fixed<fixed_length>{}, to);
  } else if (stride == size && row_stride == longest * size) {
    pack_each_row<T>(from, Fixed<longest * size>{}, Fixed<size>{}, rows, Fixed<fixed_length>{}, to);
  } else {
    pack_each_row<T>(from, row_stride, stride, rows, Fixed<fixed_length>{}, to);
  }
}

// Transposes a tile. It reads row by row, as the tile lies in memory, and writes each column
// contiguously, `pitch` bytes after the previous column.
template <class T>
void transpose(const byte* __restrict from, ptrdiff_t row_stride, ptrdiff_t column_stride,
               size_t rows, size_t columns, byte* __restrict to, size_t pitch) {
  constexpr size_t band = 4;
  constexpr ptrdiff_t rows_ahead = 16;
  const ptrdiff_t last_column = static_cast<ptrdiff_t>(columns - 1) * column_stride;
  size_t row = 0;
  for (; row + band <= rows; row += band) {
    const byte* first = from + static_cast<ptrdiff_t>(row) * row_stride;
    for (ptrdiff_t k = rows_ahead; k < rows_ahead + ptrdiff_t{band}; ++k) {
      for (ptrdiff_t half = 0; half <= 2; ++half)
        prefetch(first, k * row_stride + last_column * half / 2);
    }
    for (size_t column = 0; column < columns; ++column) {
      const byte* top = first + static_cast<ptrdiff_t>(column) * column_stride;
      for (size_t k = 0; k < band; ++k) {
        write(to + column * pitch, row + k, read<T>(top + static_cast<ptrdiff_t>(k) * row_stride));
      }
    }
  }
  for (; row < rows; ++row) {
    const byte* first = from + static_cast<ptrdiff_t>(row) * row_stride;
    for (size_t column = 0; column < columns; ++column) {
      write(to + column * pitch, row,
            read<T>(first + static_cast<ptrdiff_t>(column) * column_stride));
    }
  }
}

// Returns the value with its bytes in reverse order.
template <class T>
TRUEBIN_INLINE T reversed(T value) {
  if constexpr (sizeof(T) == 1) {
    return value;
  } else {
    using Half = std::conditional_t<sizeof(T) == 8, uint32_t,
                                    std::conditional_t<sizeof(T) == 4, uint16_t, uint8_t>>;
    constexpr int shift = 4 * sizeof(T);
    return static_cast<T>(T{reversed(static_cast<Half>(value))} << shift |
                          reversed(static_cast<Half>(value >> shift)));
  }
}

template <class T>
void swap_bytes(byte* values, size_t count) {
  for (size_t i = 0; i < count; ++i) write(values, i, reversed(read<T>(values, i)));
}

// Writes the absolute value of each element. T is an unsigned integer that holds the element's
// bits, and `sign` says how those bits encode the sign.
template <class T, Sign sign>
void drop_sign(const byte* __restrict from, size_t count, byte* __restrict to) {
  constexpr auto top = static_cast<T>(T{1} << (8 * sizeof(T) - 1));
  for (size_t i = 0; i < count; ++i) {
    const T x = read<T>(from, i);
    if constexpr (sign == Sign::twos_complement) {
      write(to, i, x & top ? static_cast<T>(0 - x) : x);
    } else {
      write(to, i, sign == Sign::top_bit_unless_nan && x == top ? x : static_cast<T>(x & ~top));
    }
  }
}

// Expands packed booleans to one byte each. `first` and `stride` are measured in bits.
void unpack_bits(const byte* from, ptrdiff_t first, ptrdiff_t stride, size_t count, byte* to) {
  size_t i = 0;
  const auto unpack_one = [&] {
    const ptrdiff_t position = first + static_cast<ptrdiff_t>(i) * stride;
    write<uint8_t>(to, i++, read<uint8_t>(from + (position >> 3)) >> (position & 7) & 1);
  };
  if (stride == 1) {
    while (i < count && (first + static_cast<ptrdiff_t>(i)) % 8 != 0) unpack_one();
    for (; i + 8 <= count; i += 8) {
      const uint64_t eight = read<uint8_t>(from + (first + static_cast<ptrdiff_t>(i)) / 8);
      const uint64_t spread = eight * 0x0101010101010101 & 0x8040201008040201;
      write(to + i, 0, (spread + 0x7F7F7F7F7F7F7F7F) >> 7 & 0x0101010101010101);
    }
  }
  while (i < count) unpack_one();
}

// These types wrap the bits of the element types that need decoding.
struct Bool {
  uint8_t bits;
};
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};
struct Float8 {
  uint8_t bits;
};

// Converts one value to a working type. For a float8 type, `float8` lists the values of its 256 bit
// patterns. uint64 becomes int64 by flipping the top bit, which keeps the order.
template <class To, class From>
TRUEBIN_INLINE To convert(From value, [[maybe_unused]] const float* float8) {
  if constexpr (std::is_same_v<From, Bool>) {
    return static_cast<To>(static_cast<int32_t>(value.bits != 0));
  } else if constexpr (std::is_same_v<From, Float16>) {
    return decode_half(value.bits);
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    const uint32_t bits = uint32_t{value.bits} << 16;
    return read<float>(&bits);
  } else if constexpr (std::is_same_v<From, Float8>) {
    return float8[value.bits];
  } else if constexpr (std::is_same_v<From, uint64_t> && std::is_same_v<To, int64_t>) {
    return static_cast<int64_t>(value ^ uint64_t{1} << 63);
  } else {
    return static_cast<To>(value);
  }
}

template <class To, class From>
void widen(const byte* __restrict from, size_t count, const float* float8, void* to) {
  To* __restrict out = static_cast<To*>(to);
  size_t i = 0;
  if constexpr (std::is_same_v<From, Float16> && std::is_same_v<To, float>) {
    for (; i + F32::lanes <= count; i += F32::lanes)
      F32::store(out + i, F32::load_half(from + 2 * i));
  } else if constexpr (std::is_integral_v<From> && sizeof(From) == 8 && std::is_same_v<To, float>) {
    for (; i + F32::lanes <= count; i += F32::lanes) {
      F32::store(out + i, F32::load_int64<std::is_signed_v<From>>(from + 8 * i));
    }
  } else if constexpr (std::is_integral_v<From> && sizeof(From) == 8 &&
                       std::is_same_v<To, double>) {
    for (; i + F64::lanes <= count; i += F64::lanes) {
      F64::store(out + i, I64::to_double<std::is_signed_v<From>>(I64::load(from + 8 * i)));
    }
  }
  if constexpr (std::is_class_v<From>) {
    for (; i < count; ++i) out[i] = convert<To>(From{read<decltype(From::bits)>(from, i)}, float8);
  } else {
    for (; i < count; ++i) out[i] = convert<To>(read<From>(from, i), float8);
  }
}

// Flags the 64-bit times that are NaT (not a time), which is stored as the lowest int64.
void flag_nat(const byte* __restrict ticks, size_t count, uint8_t* __restrict flags) {
  for (size_t i = 0; i < count; ++i) flags[i] = read<int64_t>(ticks, i) == INT64_MIN;
}

// Marks each value whose flag equals `drop_when` as dropped, and keeps earlier marks.
void merge_flags(const uint8_t* __restrict flags, bool drop_when, size_t count,
                 uint8_t* __restrict dropped) {
  const uint8_t keep_when = !drop_when;
  for (size_t i = 0; i < count; ++i)
    dropped[i] |= static_cast<uint8_t>((flags[i] != 0) ^ keep_when);
}
