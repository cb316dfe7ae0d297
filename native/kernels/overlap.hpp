// Runs the locate and tally stages in one loop. The tally works on the previous block, so that
// neither stage waits for the other's result.

// Locates a whole block of `values` while it carries out `job`. On entry `slots` holds the previous
// block's slots, and each is tallied just before it is overwritten.
template <class V, class SlotsOf, class Steps>
void locate_and_increment(const LocateParameters& p, const void* values, Slot* slots, Ahead ahead,
                          const Increments& job) {
  constexpr size_t size = sizeof(typename V::Value), run = 16, group = V::lanes > 8 ? V::lanes : 8;
  const SlotsOf slots_of(p);
  const Steps steps(job);
  const Ahead weights_ahead = job.ahead;
  const byte* from = static_cast<const byte*>(values);
  for (size_t i = 0; i < block_size; i += run) {
    prefetch_for<run>(ahead, i);
    if constexpr (Steps::prefetches) prefetch_for<run>(weights_ahead, i);
    TRUEBIN_UNROLL
    for (size_t first = 0; first < run; first += group) {
      TRUEBIN_UNROLL
      for (size_t k = first; k < first + group; k += 8) eight_steps(steps, slots, i + k);
      TRUEBIN_UNROLL
      for (size_t k = first; k < first + group; k += V::lanes)
        V::store_slots(slots + i + k, slots_of(V::load(from + (i + k) * size)));
    }
  }
}
