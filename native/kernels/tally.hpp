// The tally stage adds slots, or their weights, to counters that are private to one thread.

// Calls step(pattern, k) for each of `count` contiguous bit patterns. k chooses a stripe, and is a
// compile-time constant once the loops are unrolled. One load reads several patterns, which leaves
// more of the processor's memory ports to the counters.
template <class Pattern, class Step>
TRUEBIN_INLINE void for_each_packed(const byte* patterns, size_t count, Step step) {
  constexpr size_t per_word = sizeof(uint32_t) / sizeof(Pattern), run = 32;
  size_t i = 0;
  for (; i + run <= count; i += run) {
    prefetch(patterns + i * sizeof(Pattern), 2048);
    TRUEBIN_UNROLL
    for (size_t k = 0; k < run; k += per_word) {
      const auto word = read<uint32_t>(patterns + (i + k) * sizeof(Pattern));
      TRUEBIN_UNROLL
      for (size_t part = 0; part < per_word; ++part)
        step(static_cast<Pattern>(word >> 8 * sizeof(Pattern) * part), k + part);
    }
  }
  for (; i < count; ++i) step(read<Pattern>(patterns, i), 0);
}

// Returns whether close neighbours are equal so often that their increments would wait for one
// another on the same counter. It samples only the start of the values, which are `step` elements
// apart.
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

// Returns whether all slots are equal. If they are, the usual tally will not run, so this function
// does its prefetching.
bool all_equal(const Slot* slots, size_t count, Ahead ahead) {
  Slot difference = 0;
  for (size_t i = 0; i < count; ++i) difference |= slots[i] ^ slots[0];
  for (size_t i = 0; i < count && difference == 0; i += 16) prefetch_for<16>(ahead, i);
  return difference == 0;
}

// Pointers to `count` copies (stripes) of a table, which lie `pitch` elements apart. Neighbouring
// values go to different copies, so that equal values do not wait for one another's stores.
template <class T, size_t count>
struct Stripes {
  TRUEBIN_INLINE Stripes(T* first, size_t pitch) {
    for (size_t k = 0; k < count; ++k) copies[k] = in_register(first + k * pitch);
  }
  TRUEBIN_INLINE T* operator[](size_t k) const { return copies[k % count]; }

  // Hides how a pointer was computed, so that the compiler keeps it in a register. The compiler
  // would otherwise add the pitch to every index.
  static TRUEBIN_INLINE T* in_register(T* pointer) {
#if defined(__GNUC__)
    __asm__("" : "+r"(pointer));
#endif
    return pointer;
  }
  T* copies[count];
};

// A Steps type carries out one kind of Increments. `two` tallies the values at positions i and i +
// 1, whose slots were read as one 64-bit word; k equals i modulo 8, and chooses the stripe. `one`
// tallies the last value of an odd count. `prefetches` says whether the overlapped loop must also
// prefetch the job's `ahead`.
//
// CountSteps increments one counter for each value.
struct CountSteps {
  static constexpr bool prefetches = false;
  TRUEBIN_INLINE explicit CountSteps(const Increments& job)
      : copies(static_cast<uint32_t*>(job.cells), job.pitch) {}
  TRUEBIN_INLINE void two(uint64_t slots, size_t, size_t k) const {
    ++copies[k][slots & UINT32_MAX];
    ++copies[k + 1][slots >> 32];
  }
  TRUEBIN_INLINE void one(Slot slot, size_t) const { ++copies[0][slot]; }

  Stripes<uint32_t, stripes> copies;
};

// PairSteps increments one counter for each two values, in a square table indexed by both slots.
struct PairSteps {
  static constexpr bool prefetches = false;
  TRUEBIN_INLINE explicit PairSteps(const Increments& job)
      : counters(static_cast<uint32_t*>(job.cells)), factor(uint64_t{job.pitch} << 32 | 1) {}
  // The product's upper half is first * pitch + second.
  TRUEBIN_INLINE void two(uint64_t slots, size_t, size_t) const {
    ++counters[slots * factor >> 32];
  }
  TRUEBIN_INLINE void one(Slot, size_t) const {}  // The caller has counted an odd last value.

  uint32_t* counters;
  uint64_t factor;
};

// SumSteps adds float64 weights. The stripe depends only on a value's position in the block, so
// every instruction set adds in the same order and gets the same rounding.
struct SumSteps {
  static constexpr bool prefetches = true;
  TRUEBIN_INLINE explicit SumSteps(const Increments& job)
      : copies(static_cast<double*>(job.cells), job.pitch), weights(job.weights) {}
  TRUEBIN_INLINE void two(uint64_t slots, size_t i, size_t k) const {
    copies[k][slots & UINT32_MAX] += read<double>(weights, i);
    copies[k + 1][slots >> 32] += read<double>(weights, i + 1);
  }
  TRUEBIN_INLINE void one(Slot slot, size_t i) const {
    copies[i][slot] += read<double>(weights, i);
  }

  Stripes<double, weight_stripes> copies;
  const void* weights;
};

template <class Steps>
TRUEBIN_INLINE void eight_steps(const Steps& steps, const Slot* slots, size_t i) {
  TRUEBIN_UNROLL
  for (size_t k = 0; k < 8; k += 2) steps.two(read<uint64_t>(slots + i + k), i + k, k);
}

// Carries out `job` by itself, without locating another block in the same loop.
template <class Steps>
void increment(const Slot* slots, const Increments& job) {
  const Steps steps(job);
  const Ahead ahead = job.ahead;
  const size_t count = job.count;
  size_t i = 0;
  for (constexpr size_t run = 32; i + run <= count; i += run) {
    prefetch_for<16>(ahead, i);
    prefetch_for<16>(ahead, i + 16);
    TRUEBIN_UNROLL
    for (size_t k = 0; k < run; k += 8) eight_steps(steps, slots, i + k);
  }
  for (; i + 2 <= count; i += 2) steps.two(read<uint64_t>(slots + i), i, i);
  if (i < count) steps.one(slots[i], i);
}

// Adds the count of each pair to the counters of both its slots, and clears the table of pairs.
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

// Bit-sliced counting has a speed that does not depend on the data. Slots form groups of eight. For
// each group, a value becomes a byte with the bit of its slot set, or zero if its slot is in
// another group. A tree of carry-save adders sums those bytes in all bit positions at once. Plane p
// holds the bits of weight 2**p that have not yet been carried out to the counters.
constexpr size_t vectors_per_block = block_size / Bytes::lanes;
constexpr size_t adder_depth = vectors_per_block >= 32 ? 5 : 4;
static_assert(adder_depth <= planes_per_group && Bytes::lanes <= plane_bytes);

// Adds the bits of one group in 2**depth vectors to the planes, and returns the carry out of the
// last plane, whose bits have the weight 2**depth.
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

// Adds the bits of a plane, each of weight 2**weight_shift, to the eight counters of a group.
template <int bit = 0>
TRUEBIN_INLINE void count_positions(Bytes::Vec plane, size_t weight_shift, uint32_t* counters) {
  counters[bit] += Bytes::count_bit<bit>(plane) << weight_shift;
  if constexpr (bit < 7) count_positions<bit + 1>(plane, weight_shift, counters);
}

// Counts a whole block of slots by bit slicing. `state` keeps the planes from one block to the
// next, so the counters are complete only after `settle_sliced`.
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

// Adds the counts that remain in the planes to the counters, and clears the planes.
void settle_sliced(size_t group_count, byte* state, uint32_t* counters) {
  for (size_t g = 0; g < group_count; ++g) {
    for (size_t p = 0; p < adder_depth; ++p) {
      count_positions(read<Bytes::Vec>(state + (g * planes_per_group + p) * plane_bytes), p,
                      counters + 8 * g);
    }
  }
  std::memset(state, 0, group_count * planes_per_group * plane_bytes);
}

// Counts the bit patterns of 8- or 16-bit values that are `step` elements apart, in `copy_count`
// stripes. Such values need no arithmetic here, since each pattern is located once, afterwards.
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
    for_each_packed<Pattern>(values, count,
                             [&](size_t pattern, size_t k) { ++copies[k][pattern]; });
  } else {
    size_t i = 0;
    for (constexpr size_t run = 16; i + run <= count; i += run) {
      TRUEBIN_UNROLL
      for (size_t k = 0; k < run; ++k) ++copies[k][read<Pattern>(values, (i + k) * fixed_step)];
    }
    for (; i < count; ++i) ++copies[0][read<Pattern>(values, i * fixed_step)];
  }
}

// Counts all interleaved channels of `count` 8-bit pixels in one pass. Each channel has its own
// counters, in four stripes that lie `byte_pitch` apart.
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

// Adds integer weights to the sums of their slots. The sums have 128 bits, so that only a final
// total can overflow int64, whatever the order of the weights. With `is_unsigned`, the weights are
// uint64 whose top bit the load stage has flipped.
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
