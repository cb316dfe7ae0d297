// The kernel that counts the points in each bin, or sums their weights or values.
//
// A block sums in shared memory, and adds those sums to the totals at the end of each task. Slots
// that do not fit into shared memory are added to the totals directly.

// The mask that `aggregate` uses. Beyond `Mask`, it leaves out the points whose value is NaN, and
// those whose weight is zero or NaN.
template <class Mask, class Weights, class Values>
struct Complete {
  template <class Batch>
  static bool at(const Batch& batch, int i) {
    const auto weight = Weights::at(batch, i);
    return Mask::at(batch, i) && weight != 0 && !is_nan(weight) && !is_nan(Values::at(batch, i));
  }
};

template <class Layout, class Tally, class Mask, Outside outside, class... Locators>
struct Count {
  using Sum = typename Tally::Sum;
  static constexpr int dimensions = sizeof...(Locators);
  static_assert(dimensions == 1 || outside != Outside::clamp);
  static constexpr bool is_light = Layout::is_light && Tally::direct && (Locators::is_light && ...);

  Layout layout;
  const char* tables[dimensions];
  u64 table_stride;  // Bytes from one slice's table to the next; zero if all slices share one.
  u64 slots;         // The number of totals of each slice.
  u64 resident;      // This many of each slice's first slots are summed in shared memory.
  // The distance between the shared sums of consecutive slices. It leaves room for a spare sum,
  // which takes the points that are not counted.
  u64 pitch;
  typename Tally::Total* totals;
  u64* saw_unfit;  // Set by a NaN with Outside::clamp, and by a term that is beyond int64.

  void run() const {
    Sum* const sums = reinterpret_cast<Sum*>(shared_memory);
    const auto cells = static_cast<u32>(layout.schedule.members * pitch);
    for (u32 cell = threadIdx.x; cell < cells; cell += block_threads) sums[cell] = Sum{};

    layout.for_each_task([&](const Assignment& own) {
      __syncthreads();
      if (own.is_active) tally(own, sums + own.member * static_cast<u32>(pitch));
      __syncthreads();
      for (u32 cell = threadIdx.x; cell < cells; cell += block_threads) {
        if (sums[cell] != Sum{}) {
          const u32 member = cell / static_cast<u32>(pitch), slot = cell % static_cast<u32>(pitch);
          if (slot < resident)
            add_atomically(totals + (own.first_slice + member) * slots + slot, sums[cell]);
          sums[cell] = Sum{};
        }
      }
    });
  }

 private:
  struct AllLocators : Locators... {};

  void tally(const Assignment& own, Sum* sums) const {
    int k = 0;
    const AllLocators locators{Locators(tables[k++] + own.slice() * table_stride)...};
    const auto spill = [&](u32 slot, Sum sum) {
      if (slot < static_cast<u32>(resident)) {
        add_atomically(sums + slot, sum);
      } else {
        add_atomically(totals + own.slice() * slots + slot, sum);
      }
    };
    HotBin<Sum> hot_bin;
    bool any_unfit = false;

    layout.sweep(own, [&](const auto& batch) {
      const auto found = slots_of(locators, batch);
#pragma unroll
      for (int i = 0; i < batch.count; ++i) {
        const bool selected = Mask::at(batch, i);
        const u32 slot = selected ? found.of[i] : nowhere;
        if constexpr (outside == Outside::clamp) any_unfit |= selected && slot == nowhere;
        if constexpr (Tally::direct) {
          const auto spare = static_cast<u32>(resident);
          atomicAdd(sums + (slot < spare ? slot : spare), 1u);
        } else if (slot != nowhere) {
          hot_bin.add(slot, Tally::term(batch, i, any_unfit), spill);
        }
      }
    });
    hot_bin.finish(spill);
    if (any_unfit) *saw_unfit = 1;
  }

  template <int count>
  struct Slots {
    u32 of[count];
  };

  // Combines the slots along all dimensions into one index, in row-major order. With flow cells,
  // index 0 is for a point with a missing coordinate.
  template <class Batch>
  static Slots<Batch::count> slots_of(const AllLocators& locators, const Batch& batch) {
    constexpr bool has_flow = outside == Outside::keep;
    Slots<Batch::count> joint;
#pragma unroll
    for (int i = 0; i < Batch::count; ++i) joint.of[i] = has_flow;
    const auto take_in = [&](const auto& locator) {
      u32 own[Batch::count];
      locator.template find_slots<outside>(batch, own);
#pragma unroll
      for (int i = 0; i < Batch::count; ++i) {
        if constexpr (has_flow) {
          const bool missing = joint.of[i] == 0 || own[i] == 0;
          joint.of[i] = missing ? 0 : (joint.of[i] - 1) * (locator.bins() + 2) + own[i];
        } else {
          const bool dropped = joint.of[i] == nowhere || own[i] == nowhere;
          joint.of[i] = dropped ? nowhere : joint.of[i] * locator.bins() + own[i];
        }
      }
    };
    (take_in(static_cast<const Locators&>(locators)), ...);
    return joint;
  }
};
