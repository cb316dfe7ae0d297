// Finds the minimum and maximum of a block, and its values nearest to zero. Values are left out if
// they are flagged in `dropped`, which may be null.

// Extends `extent` to include the block's finite values. A float64 counts as finite only if it
// stays finite when multiplied by `headroom`.
template <class V>
void measure_floats(const void* values, const uint8_t* dropped, size_t count, double headroom,
                    Extent& extent, Ahead ahead) {
  using Value = typename V::Value;
  using Bits = std::conditional_t<sizeof(Value) == 4, uint32_t, uint64_t>;
  constexpr size_t ways = 4, run = ways * V::lanes;

  // NaN is ignored below, so copy the block with NaN for dropped values and as padding.
  Bits filled[block_size];
  if (dropped || count % run != 0) {
    if (dropped) {
      for (size_t i = 0; i < count; ++i)
        filled[i] = read<Bits>(values, i) | (0 - Bits{dropped[i] != 0});
    } else {
      std::memcpy(filled, values, count * sizeof(Value));
    }
    for (; count % run != 0; ++count) filled[count] = ~Bits{0};
    values = filled;
  }

  const auto zero = V::broadcast(0), factor = constant<V>(headroom);
  typename V::Vec low[ways], high[ways];
  for (size_t k = 0; k < ways; ++k)
    low[k] = constant<V>(extent.low), high[k] = constant<V>(extent.high);
  for (size_t i = 0; i < count; i += run) {
    for (size_t k = 0; k < run; k += 16) prefetch_for<16>(ahead, i + k);
    TRUEBIN_UNROLL
    for (size_t k = 0; k < ways; ++k) {
      const auto x = V::load(static_cast<const byte*>(values) + (i + k * V::lanes) * sizeof(Value));
      // This turns infinity into NaN (infinity times zero), which the minimum and maximum ignore.
      const auto finite = V::fma(sizeof(Value) == 8 ? V::mul(x, factor) : x, zero, x);
      low[k] = V::min_number(finite, low[k]);
      high[k] = V::max_number(finite, high[k]);
    }
  }
  for (size_t k = 1; k < ways; ++k) {
    low[0] = V::min_number(low[k], low[0]);
    high[0] = V::max_number(high[k], high[0]);
  }
  Value lows[V::lanes], highs[V::lanes];
  V::store(lows, low[0]);
  V::store(highs, high[0]);
  double lowest = extent.low, highest = extent.high;
  for (size_t k = 0; k < V::lanes; ++k) {
    lowest = lows[k] < lowest ? lows[k] : lowest;
    highest = highs[k] > highest ? highs[k] : highest;
  }
  extent.low = lowest;
  extent.high = highest;
}

template <class T, bool is_bool = false>
void measure_integers(const void* values, const uint8_t* dropped, size_t count, double,
                      Extent& extent, Ahead) {
  constexpr auto largest =
      static_cast<T>(~uint64_t{0} >> (64 - 8 * sizeof(T) + std::is_signed_v<T>));
  constexpr auto smallest = static_cast<T>(~largest);
  T low = largest, high = smallest;
  if (dropped) {
    for (size_t i = 0; i < count; ++i) {
      const T x = read<T>(values, i), gap = static_cast<T>(0 - static_cast<T>(dropped[i] != 0));
      const auto for_low = static_cast<T>((x & ~gap) | (largest & gap));
      const auto for_high = static_cast<T>((x & ~gap) | (smallest & gap));
      low = for_low < low ? for_low : low;
      high = for_high > high ? for_high : high;
    }
  } else {
    for (size_t i = 0; i < count; ++i) {
      const T x = read<T>(values, i);
      low = x < low ? x : low;
      high = x > high ? x : high;
    }
  }
  if (low > high) return;
  const int64_t lowest = is_bool ? low != 0 : convert<int64_t>(low, nullptr);
  const int64_t highest = is_bool ? high != 0 : convert<int64_t>(high, nullptr);
  if (lowest < extent.whole_low) extent.whole_low = lowest;
  if (highest > extent.whole_high) extent.whole_high = highest;
}

// Updates `inner` with the block's negative and positive values that are nearest to zero. T is an
// unsigned integer that holds a value's bits, and `Sign::none` means that the values are unsigned.
//
// For each sign, the bits are mapped to the distance from zero minus one. Zero and values of the
// other sign wrap around to the upper half of T's range, so they lose in an unsigned minimum.
template <class T, Sign sign>
void measure_near_zero(const void* values, const uint8_t* dropped, size_t count, NearZero& inner) {
  constexpr auto none = static_cast<T>(~T{0}), top = static_cast<T>(none - (none >> 1));
  constexpr bool floats = sign == Sign::top_bit;
  T negative = none, positive = none, magnitude = none;
  const auto take = [&](T x, T gap) {
    const auto below = static_cast<T>((floats ? (x ^ top) - 1 : ~x) | gap);
    const auto above = static_cast<T>((x - 1) | gap),
               size = static_cast<T>((floats ? x & ~top : x) | gap);
    negative = below < negative ? below : negative;
    positive = above < positive ? above : positive;
    magnitude = size < magnitude ? size : magnitude;
  };
  if (dropped) {
    for (size_t i = 0; i < count; ++i)
      take(read<T>(values, i), static_cast<T>(0 - static_cast<T>(dropped[i] != 0)));
  } else {
    for (size_t i = 0; i < count; ++i) take(read<T>(values, i), 0);
  }
  if (sign != Sign::none && negative < top && negative < inner.negative) inner.negative = negative;
  if (positive < (sign == Sign::none ? none : top - 1) && positive < inner.positive)
    inner.positive = positive;
  inner.any_zero |= magnitude == 0;
}
