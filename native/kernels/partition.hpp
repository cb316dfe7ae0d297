// The partitioned tally, which needs AVX-512 with VBMI2. The idea is Harold Aptroot's.
//
// Slots are dealt into queues: slot / 64 chooses the queue, and the low six bits are stored in it.
// Rotating the number 1 by those bits gives a 64-bit word with one bit position for each of the
// queue's slots, and carry-save adders sum such words in all 64 positions at once. No value
// increments a counter by itself, so equal values do not wait for one another's stores.

// The number of queued bytes that one pass through the tree of adders consumes.
constexpr size_t batch_size = sizeof(uint64_t) << Queue::depth;
static_assert(sizeof(Queue::bytes) >= Queue::due + block_size + batch_size);

// Adds 2**depth vectors of one-hot words, made from queued bytes, to the bit planes, and returns
// the carry out of the last plane. A rotation uses only the low bits of each 64-bit lane, so it
// takes eight loads, one byte apart, to cover 64 bytes.
template <size_t depth>
TRUEBIN_INLINE __m512i carry_of_queued(const uint8_t* bytes, __m512i* planes) {
  if constexpr (depth == 0) {
    return _mm512_rolv_epi64(_mm512_set1_epi64(1), read<__m512i>(bytes));
  } else {
    constexpr size_t half = size_t{1} << (depth - 1), distance = half < 8 ? half : 8 * half;
    const __m512i first = carry_of_queued<depth - 1>(bytes, planes);
    const __m512i second = carry_of_queued<depth - 1>(bytes + distance, planes);
    return Bytes::add_with_carry(planes[depth - 1], first, second);
  }
}

// Returns a vector whose byte k is the number of 64-bit lanes that have bit k set. Transposing the
// bytes, and then the bits within each lane, brings bit k of all eight lanes into one byte.
TRUEBIN_INLINE __m512i lanes_with_each_bit(__m512i words) {
  constexpr int64_t first = 0x3830282018100800, next = 0x0101010101010101;
  const __m512i transposed = _mm512_permutexvar_epi8(
      _mm512_setr_epi64(first, first + next, first + 2 * next, first + 3 * next, first + 4 * next,
                        first + 5 * next, first + 6 * next, first + 7 * next),
      words);
  const __m512i powers = _mm512_set1_epi64(static_cast<int64_t>(0x8040201008040201));
  return _mm512_popcnt_epi8(_mm512_gf2p8affine_epi64_epi8(powers, transposed, 0));
}

TRUEBIN_INLINE void add_counts(__m512i bytes, uint32_t weight, uint32_t* counters) {
  uint8_t counts[Queue::slots];
  write(counts, 0, bytes);
  for (size_t k = 0; k < Queue::slots; ++k) counters[k] += counts[k] * weight;
}

// Counts all whole batches in the queue, and moves the remaining bytes to its front. A part of the
// counts stays in the queue's planes until `settle_queue`.
void drain(Queue& queue, uint32_t* counters) {
  static_assert(sizeof(Queue::bytes) / batch_size * 8 <= UINT8_MAX);
  __m512i planes[Queue::depth], carries = _mm512_setzero_si512();
  TRUEBIN_UNROLL
  for (size_t p = 0; p < Queue::depth; ++p) planes[p] = read<__m512i>(queue.planes, p);
  const uint8_t* end = queue.bytes + queue.size / batch_size * batch_size;
  for (const uint8_t* batch = queue.bytes; batch != end; batch += batch_size) {
    const __m512i carry = carry_of_queued<Queue::depth>(batch, planes);
    carries = _mm512_add_epi8(carries, lanes_with_each_bit(carry));
  }
  TRUEBIN_UNROLL
  for (size_t p = 0; p < Queue::depth; ++p) write(queue.planes, p, planes[p]);
  add_counts(carries, 1 << Queue::depth, counters);
  for (size_t k = 0; k < batch_size / 64; ++k) write(queue.bytes, k, read<__m512i>(end, k));
  queue.size %= batch_size;
}

// The low bits and the queue numbers of 64 slots, with one byte for each slot.
struct Dealt {
  __m512i low_bits, queue_numbers;
};

// Deals a whole block into the queues, and drains those that are due. `split(i)` returns the 64
// slots from position i on as a `Dealt`, in any order.
template <size_t queue_count, class Split>
TRUEBIN_INLINE void deal(Queue* queues, uint32_t* counters, const Split& split) {
  uint8_t* ends[queue_count];
  for (size_t q = 0; q < queue_count; ++q) ends[q] = queues[q].bytes + queues[q].size;
  for (size_t i = 0; i < block_size; i += 64) {
    const auto [low_bits, numbers] = split(i);
    TRUEBIN_UNROLL
    for (size_t q = 0; q < queue_count; ++q) {
      const __mmask64 own =
          queue_count == 1
              ? ~__mmask64{0}
              : _mm512_cmpeq_epi8_mask(numbers, Bytes::broadcast(static_cast<uint8_t>(q)));
      // Compress in a register, with merge masking. On Zen 4, compressing to memory is very slow,
      // and zero masking waits for the destination register's old value.
      write(ends[q], 0, _mm512_mask_compress_epi8(low_bits, own, low_bits));
      ends[q] += _mm_popcnt_u64(own);
    }
  }
  for (size_t q = 0; q < queue_count; ++q)
    queues[q].size = static_cast<size_t>(ends[q] - queues[q].bytes);
  for (size_t q = 0; q < queue_count; ++q) {
    if (queues[q].size >= Queue::due) drain(queues[q], counters + q * Queue::slots);
  }
}

// Deals a whole block of slots into the job's queues. It calls `meanwhile(i)` once the 64 slots
// from position i on have been read, so `meanwhile` may overwrite them.
template <size_t queue_count = 1, class Meanwhile>
TRUEBIN_INLINE void deal_slots(const Slot* slots, const Increments& job,
                               const Meanwhile& meanwhile) {
  if constexpr (queue_count < max_queues) {
    if (job.queue_count > queue_count) return deal_slots<queue_count + 1>(slots, job, meanwhile);
  }
  deal<queue_count>(
      job.queues, static_cast<uint32_t*>(job.cells), [&](size_t i) TRUEBIN_INLINE_LAMBDA {
        constexpr __mmask64 odd = 0xAAAAAAAAAAAAAAAA;
        const __m512i a = _mm512_packus_epi32(I64::load(slots + i), I64::load(slots + i + 16));
        const __m512i b = _mm512_packus_epi32(I64::load(slots + i + 32), I64::load(slots + i + 48));
        meanwhile(i);
        return Dealt{_mm512_mask_blend_epi8(odd, a, _mm512_slli_epi16(b, 8)),
                     _mm512_mask_blend_epi8(odd, _mm512_srli_epi16(a, 6), _mm512_slli_epi16(b, 2))};
      });
}

void partition_slots(const Slot* slots, const Increments& job) {
  deal_slots(slots, job, [ahead = job.ahead](size_t i) TRUEBIN_INLINE_LAMBDA {
    prefetch_for<32>(ahead, i);
    prefetch_for<32>(ahead, i + 32);
  });
}

// Locates a whole block while it deals the previous block's slots, as in overlap.hpp.
template <class V, Method method, Closed closed>
void locate_and_partition(const LocateParameters& p, const void* values, Slot* slots, Ahead ahead,
                          const Increments& job) {
  const Arithmetic<V, method, closed> slots_of(p);
  const auto* from = static_cast<const byte*>(values);
  deal_slots(slots, job, [&](size_t first) TRUEBIN_INLINE_LAMBDA {
    TRUEBIN_UNROLL
    for (size_t k = 0; k < 64; k += V::lanes) {
      const size_t i = first + k;
      if (k % 16 == 0) prefetch_for<16>(ahead, i);
      V::store_slots(slots + i, slots_of(V::load(from + i * sizeof(typename V::Value))));
    }
  });
}

// Loads 64 bytes that lie `step` apart. Their order does not matter, so each masked load fills
// different lanes and no shuffle is needed.
template <size_t step>
TRUEBIN_INLINE __m512i spaced_bytes(const byte* from) {
  if constexpr (step == 1) return read<__m512i>(from);
  constexpr __mmask64 every[] = {0, 0, 0x5555555555555555, 0x9249249249249249, 0x1111111111111111};
  __m512i bytes = _mm512_setzero_si512();
  TRUEBIN_UNROLL
  for (size_t k = 0; k < step; ++k) {
    const size_t start = (step == 3 ? 64 : 63) * k, first_lane = (step - start % step) % step;
    bytes = _mm512_mask_loadu_epi8(bytes, every[step] << first_lane, from + start);
  }
  return bytes;
}

// Deals a whole block of 8-bit values, `step` bytes apart, into four queues by their bit patterns.
template <size_t fixed_step = 1>
void partition_bytes(const byte* values, size_t step, Queue* queues, uint32_t* counters) {
  if constexpr (fixed_step < max_pattern_step) {
    if (step > fixed_step) return partition_bytes<fixed_step + 1>(values, step, queues, counters);
  }
  deal<256 / Queue::slots>(queues, counters, [values](size_t i) {
    for (size_t k = 0; k < fixed_step; ++k) prefetch(values + i * fixed_step, 4096 + 64 * k);
    const __m512i bytes = spaced_bytes<fixed_step>(values + i * fixed_step);
    const __m512i shift_right_by_six = _mm512_set1_epi64(0x4080000000000000);
    return Dealt{bytes, _mm512_gf2p8affine_epi64_epi8(bytes, shift_right_by_six, 0)};
  });
}

// Adds all that remains in the queue and its planes to the counters, and leaves both empty.
void settle_queue(Queue& queue, uint32_t* counters) {
  drain(queue, counters);
  for (size_t i = 0; i < queue.size; ++i) ++counters[queue.bytes[i] % Queue::slots];
  queue.size = 0;
  __m512i counts = _mm512_setzero_si512();
  static_assert(8 * ((1 << Queue::depth) - 1) <= UINT8_MAX);
  for (size_t p = Queue::depth; p-- > 0;) {
    counts = _mm512_add_epi8(_mm512_add_epi8(counts, counts),
                             lanes_with_each_bit(read<__m512i>(queue.planes, p)));
    write(queue.planes, p, _mm512_setzero_si512());
  }
  add_counts(counts, 1, counters);
}
