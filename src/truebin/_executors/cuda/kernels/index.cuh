// The kernel that writes each value's bin. Its operands are the values and the indices.

template <class Layout, class Locator, class Index>
struct Indices {
  Layout layout;
  const char* table;
  u64* seen;  // Whether any value was missing, and the highest index.

  void run() const {
    if (threadIdx.x == 0) shared_memory[0] = 0;
    __syncthreads();
    const Locator locator(table);
    i32 highest = 0;
    bool any_missing = false;
    layout.for_each_task([&](const Seat& seat) {
      if (!seat.taken) return;
      layout.template sweep<1>(
          seat, [&](const auto& batch) { write(batch, locator, highest, any_missing); });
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
  static void write(const Batch<count, 2>& batch, const Locator& locator, i32& highest,
                    bool& any_missing) {
    u32 bins[count];
    locator.find_bins(batch, bins);
    Neighbours<count> found;
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const bool missing = locator.side(batch, i).missing;
      const i32 index = missing ? -1 : static_cast<i32>(bins[i]);
      found.indices[i] = static_cast<Index>(index);
      highest = index > highest ? index : highest;
      any_missing |= missing;
    }
    *reinterpret_cast<Neighbours<count>*>(batch.addresses[1]) = found;
  }
};
