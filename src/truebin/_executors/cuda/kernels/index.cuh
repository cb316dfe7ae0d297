// The kernel that writes the index of each value's bin, or -1, to the last operand of its layout.

template <class Layout, class Mask, Outside outside, class Locator, class Index>
struct Indices {
  static constexpr int inputs = Layout::operands - 1;
  static constexpr bool is_light = Layout::is_light;

  Layout layout;
  const char* table;
  u64* seen;  // Two results: whether any index is -1, and the highest index.

  void run() const {
    if (threadIdx.x == 0) shared_memory[0] = 0;
    __syncthreads();
    const Locator locator(table);
    i32 highest = 0;
    bool any_missing = false;
    layout.for_each_task([&](const Assignment& own) {
      if (!own.is_active) return;
      layout.template sweep<inputs>(
          own, [&](const auto& batch) { write(batch, locator, highest, any_missing); });
    });

    if (any_missing) seen[0] = 1;
    u32* const block_highest = reinterpret_cast<u32*>(shared_memory);
    atomicMax(block_highest, static_cast<u32>(highest));
    __syncthreads();
    if (threadIdx.x == 0) atomicMax(seen + 1, u64{*block_highest});
  }

 private:
  template <int count>
  struct alignas(count * sizeof(Index)) Neighbours {
    Index indices[count];
  };

  template <int count>
  static void write(const Batch<count, inputs + 1>& batch, const Locator& locator, i32& highest,
                    bool& any_missing) {
    u32 slots[count];
    locator.template find_slots<outside>(batch, slots);
    Neighbours<count> found;
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const auto index = static_cast<i32>(Mask::at(batch, i) ? slots[i] : nowhere);
      found.indices[i] = static_cast<Index>(index);
      highest = index > highest ? index : highest;
      any_missing |= index < 0;
    }
    *reinterpret_cast<Neighbours<count>*>(batch.addresses[inputs]) = found;
  }
};
