// Tally: slots, and perhaps their weights, are added to one thread's private counters.

// Calls step(i, k) for each i below `count`, with k = i % run known at compile time. Meanwhile it
// prefetches `per_step` values of input for each step.
template <size_t run, size_t per_step, class Step, class... Aheads>
TRUEBIN_INLINE void unrolled(size_t count, Step step, Aheads... aheads) {
  size_t i = 0;
  for (; i + run <= count; i += run) {
    (prefetch_for<run * per_step>(aheads, i * per_step), ...);
    TRUEBIN_UNROLL
    for (size_t k = 0; k < run; ++k) step(i + k, k);
  }
  for (size_t k = 0; i < count; ++i, ++k) step(i, k);
}

// Calls step(number, k) for each of `count` numbers. Several come with one load, which leaves more
// of the processor's memory ports to the counters.
template <class T, size_t per_step, class Step>
TRUEBIN_INLINE void for_each_packed(const void* numbers, size_t count, Step step, Ahead ahead) {
  using Word = std::conditional_t<sizeof(T) == 4, uint64_t, uint32_t>;
  constexpr size_t per_word = sizeof(Word) / sizeof(T), run = 32 / per_step;
  size_t i = 0;
  for (; i + run <= count; i += run) {
    prefetch_for<run * per_step>(ahead, i * per_step);
    TRUEBIN_UNROLL
    for (size_t k = 0; k < run; k += per_word) {
      const auto word = read<Word>(static_cast<const byte*>(numbers) + (i + k) * sizeof(T));
      TRUEBIN_UNROLL
      for (size_t part = 0; part < per_word; ++part)
        step(static_cast<T>(word >> 8 * sizeof(T) * part), k + part);
    }
  }
  for (; i < count; ++i) step(read<T>(numbers, i), 0);
}

// Whether so many close neighbours are equal that they would queue for one counter.
template <class T>
bool repeats_often(const void* values, size_t step, size_t count) {
  constexpr size_t sample = 64;
  if (count < sample + 2) return false;
  T repeats = 0;
  for (size_t i = 0; i < sample; ++i) {
    const T value = read<T>(values, i);
    repeats = static_cast<T>(repeats + (value == read<T>(values, i + step)) +
                             (value == read<T>(values, i + 2 * step)));
  }
  return repeats >= 12;
}

bool all_equal(const Slot* slots, size_t count, Ahead ahead) {
  Slot difference = 0;
  for (size_t i = 0; i < count; ++i) difference |= slots[i] ^ slots[0];
  for (size_t i = 0; i < count && difference == 0; i += 16) prefetch_for<16>(ahead, i);
  return difference == 0;
}

void tally_plain(const Slot* slots, size_t count, uint32_t* counters, Ahead ahead) {
  for_each_packed<Slot, 1>(slots, count, [=](size_t slot, size_t) { ++counters[slot]; }, ahead);
}

// Neighbours go to different copies of the counters, so that equal ones do not wait in line.
template <class T, size_t count>
struct Stripes {
  TRUEBIN_INLINE Stripes(T* first, size_t pitch) {
    for (size_t k = 0; k < count; ++k) copies[k] = in_register(first + k * pitch);
  }
  TRUEBIN_INLINE T* operator[](size_t k) const { return copies[k % count]; }

  // Or the compiler would add the pitch to every index instead.
  static TRUEBIN_INLINE T* in_register(T* pointer) {
#if defined(__GNUC__)
    __asm__("" : "+r"(pointer));
#endif
    return pointer;
  }
  T* copies[count];
};

void tally_striped(const Slot* slots, size_t count, uint32_t* counters, size_t pitch, Ahead ahead) {
  const Stripes<uint32_t, stripes> copies(counters, pitch);
  for_each_packed<Slot, 1>(slots, count, [&](size_t slot, size_t k) { ++copies[k][slot]; }, ahead);
}

// One increment counts two values, in a square table. Overwrites the slots.
void tally_pairs(Slot* slots, size_t pairs, uint32_t* counters, Slot pitch, Ahead ahead) {
  Slot* __restrict first = slots;
  const Slot* __restrict second = slots + pairs;
  for (size_t i = 0; i < pairs; ++i) first[i] = first[i] * pitch + second[i];
  for_each_packed<Slot, 2>(first, pairs, [=](size_t pair, size_t) { ++counters[pair]; }, ahead);
}

void settle_pairs(uint32_t* __restrict pair_counters, size_t slots, uint32_t* __restrict counters) {
  for (size_t first = 0; first < slots; ++first) {
    uint32_t* row = pair_counters + first * slots;
    uint32_t row_total = 0;
    for (size_t second = 0; second < slots; ++second) {
      row_total += row[second];
      counters[second] += row[second];
      row[second] = 0;
    }
    counters[first] += row_total;
  }
}

// Bit-sliced counting, whose speed does not depend on the data. For each group of eight slots a
// value becomes one bit of a byte, and a tree of carry-save adders sums those bits in all
// positions at once. Plane p holds the bits of weight 2**p that have not yet carried out.
constexpr size_t vectors_per_block = block_size / Bytes::lanes;
constexpr size_t adder_depth = vectors_per_block >= 32 ? 5 : 4;
static_assert(adder_depth <= planes_per_group && Bytes::lanes <= plane_bytes);

template <size_t depth>
TRUEBIN_INLINE Bytes::Vec carry_of(const Bytes::Vec* bits, const Bytes::Vec* groups,
                                   Bytes::Vec group, Bytes::Vec* planes) {
  if constexpr (depth == 0) {
    return Bytes::keep_if_equal(*bits, *groups, group);
  } else {
    constexpr size_t half = size_t{1} << (depth - 1);
    const Bytes::Vec first = carry_of<depth - 1>(bits, groups, group, planes);
    const Bytes::Vec second = carry_of<depth - 1>(bits + half, groups + half, group, planes);
    return Bytes::add_with_carry(planes[depth - 1], first, second);
  }
}

template <int bit = 0>
TRUEBIN_INLINE void count_positions(Bytes::Vec plane, size_t weight_shift, uint32_t* counters) {
  counters[bit] += Bytes::count_bit<bit>(plane) << weight_shift;
  if constexpr (bit < 7) count_positions<bit + 1>(plane, weight_shift, counters);
}

// Takes a whole block.
void tally_sliced(const Slot* slots, size_t group_count, byte* state, uint32_t* counters,
                  Ahead ahead) {
  Bytes::Vec bits[vectors_per_block], groups[vectors_per_block];
  for (size_t v = 0; v < vectors_per_block; ++v)
    Bytes::split(slots + v * Bytes::lanes, bits[v], groups[v]);

  const size_t lines_per_group = block_size / 16 * ahead.bytes_per_16_values / 64 / group_count + 1;
  for (size_t g = 0; g < group_count; ++g, state += planes_per_group * plane_bytes) {
    for (size_t line = 0; line < lines_per_group; ++line, ahead.address += 64)
      TRUEBIN_PREFETCH(ahead.address);
    Bytes::Vec planes[adder_depth];
    for (size_t p = 0; p < adder_depth; ++p) planes[p] = read<Bytes::Vec>(state + p * plane_bytes);
    const Bytes::Vec group = Bytes::broadcast(static_cast<uint8_t>(g));
    for (size_t v = 0; v < vectors_per_block; v += size_t{1} << adder_depth) {
      count_positions(carry_of<adder_depth>(bits + v, groups + v, group, planes), adder_depth,
                      counters + 8 * g);
    }
    for (size_t p = 0; p < adder_depth; ++p) write(state + p * plane_bytes, 0, planes[p]);
  }
}

void settle_sliced(size_t group_count, byte* state, uint32_t* counters) {
  for (size_t g = 0; g < group_count; ++g) {
    for (size_t p = 0; p < adder_depth; ++p) {
      count_positions(read<Bytes::Vec>(state + (g * planes_per_group + p) * plane_bytes), p,
                      counters + 8 * g);
    }
  }
  std::memset(state, 0, group_count * planes_per_group * plane_bytes);
}

// 8- and 16-bit values need no arithmetic: their bit patterns are counted.
template <class Pattern, size_t copy_count, size_t fixed_step = 1>
void tally_patterns(const byte* values, size_t step, size_t count, uint32_t* counters,
                    size_t pitch) {
  if constexpr (fixed_step < max_pattern_step) {
    if (step > fixed_step)
      return tally_patterns<Pattern, copy_count, fixed_step + 1>(values, step, count, counters,
                                                                 pitch);
  }
  const Stripes<uint32_t, copy_count> copies(counters, pitch);
  if constexpr (fixed_step == 1) {
    for_each_packed<Pattern, 1>(
        values, count, [&](size_t pattern, size_t k) { ++copies[k][pattern]; },
        Ahead{reinterpret_cast<std::uintptr_t>(values) + 2048, 16 * sizeof(Pattern)});
  } else {
    unrolled<16, 1>(
        count, [&](size_t i, size_t k) { ++copies[k][read<Pattern>(values, i * fixed_step)]; });
  }
}

// All the channels of an 8-bit image in one pass, each into its own striped counters.
template <size_t fixed_channels = 2>
void tally_channels(const byte* pixels, size_t channels, size_t count, uint32_t* const* counters) {
  if constexpr (fixed_channels < max_pattern_step) {
    if (channels > fixed_channels)
      return tally_channels<fixed_channels + 1>(pixels, channels, count, counters);
  }
  constexpr size_t run = 4 * fixed_channels;
  uint32_t* tables[fixed_channels];
  for (size_t c = 0; c < fixed_channels; ++c) tables[c] = counters[c];
  const byte* end = pixels + count * fixed_channels;
  for (; end - pixels >= ptrdiff_t{run}; pixels += run) {
    prefetch(pixels, 2048);
    uint32_t word = 0;
    TRUEBIN_UNROLL
    for (size_t k = 0; k < run; ++k) {
      if (k % 4 == 0) word = read<uint32_t>(pixels + k);
      const size_t pattern = static_cast<uint8_t>(word >> k % 4 * 8);
      ++tables[k % fixed_channels][k / fixed_channels * byte_pitch + pattern];
    }
  }
  for (size_t k = 0; pixels + k < end; ++k) ++tables[k % fixed_channels][read<uint8_t>(pixels, k)];
}

// The stripe depends on the position alone, so every instruction set adds in the same order.
void sum_floats(const Slot* slots, const void* weights, size_t count, double* sums, size_t pitch,
                Ahead ahead) {
  const Stripes<double, weight_stripes> copies(sums, pitch);
  unrolled<16, 1>(
      count, [&](size_t i, size_t k) { copies[k][slots[i]] += read<double>(weights, i); }, ahead);
}

// In 128 bits, so that only a total can overflow, whatever the order of the weights.
void sum_integers(const Slot* slots, const void* weights, bool is_unsigned, size_t count,
                  WideSum* sums) {
  const uint64_t flip = is_unsigned ? uint64_t{1} << 63 : 0;
  const int64_t sign_mask = is_unsigned ? 0 : -1;
  for (size_t i = 0; i < count; ++i) {
    const uint64_t weight = read<uint64_t>(weights, i) ^ flip;
    WideSum& sum = sums[slots[i]];
    sum.low += weight;
    sum.high += (static_cast<int64_t>(weight) >> 63 & sign_mask) + (sum.low < weight);
  }
}

// `weights` and `to` are the same block, or apart.
void square(const void* weights, size_t count, double* to) {
  if (weights != to) std::memcpy(to, weights, count * sizeof(double));
  for (size_t i = 0; i < count; ++i) to[i] *= to[i];
}
