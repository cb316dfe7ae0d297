// The kernel that counts. Its operands are the dimensions, then any weights, then any mask.

// What becomes of values outside the range. `keep` has the host's order of cells: missing, below,
// the bins, above.
enum class Outside { drop, clamp, keep };

template <class Layout, class Tally, class Mask, Outside outside, class... Locators>
struct Count {
  using Sum = typename Tally::Sum;
  static constexpr int dimensions = sizeof...(Locators);
  static_assert(dimensions == 1 || outside == Outside::drop);

  Layout layout;
  const char* tables[dimensions];
  u64 table_stride;  // From slice to slice; zero where all share one.
  u64 slots;
  u64 resident;  // This many of each slice's first slots are summed in shared memory.
  u64 pitch;     // Of the shared sums, by slice. The one after the last takes what is not counted.
  typename Tally::Total* totals;
  u64* saw_missing;  // For Outside::clamp.

  void run() const {
    Sum* const sums = reinterpret_cast<Sum*>(shared_memory);
    const auto cells = static_cast<u32>(layout.schedule.members * pitch);
    for (u32 cell = threadIdx.x; cell < cells; cell += block_threads) sums[cell] = Sum{};

    layout.for_each_task([&](const Seat& seat) {
      __syncthreads();
      if (seat.taken) tally(seat, sums + seat.member * static_cast<u32>(pitch));
      __syncthreads();
      for (u32 cell = threadIdx.x; cell < cells; cell += block_threads) {
        if (sums[cell] != Sum{}) {
          const u32 member = cell / static_cast<u32>(pitch), slot = cell % static_cast<u32>(pitch);
          if (slot < resident)
            add_atomically(totals + (seat.first_slice + member) * slots + slot, sums[cell]);
          sums[cell] = Sum{};
        }
      }
    });
  }

 private:
  struct AllLocators : Locators... {};

  void tally(const Seat& seat, Sum* sums) const {
    int k = 0;
    const AllLocators locators{Locators(tables[k++] + seat.slice() * table_stride)...};
    const auto spill = [&](u32 slot, Sum sum) {
      if (slot < static_cast<u32>(resident)) {
        add_atomically(sums + slot, sum);
      } else {
        add_atomically(totals + seat.slice() * slots + slot, sum);
      }
    };
    Favourite<Sum> favourite;
    bool any_missing = false;

    layout.sweep(seat, [&](const auto& batch) {
      const auto bins = bins_of(locators, batch);
#pragma unroll
      for (int i = 0; i < batch.count; ++i) {
        u32 slot = bins.of[i];
        bool counted = is_selected<Mask>(batch, i);
        (sort_out(static_cast<const Locators&>(locators).side(batch, i), slot, counted,
                  any_missing),
         ...);
        if constexpr (Tally::direct) {
          atomicAdd(sums + (counted ? slot : static_cast<u32>(resident)), 1u);
        } else if (counted) {
          favourite.add(slot, contribution(batch, i), spill);
        }
      }
    });
    favourite.finish(spill);
    if (any_missing) *saw_missing = 1;
  }

  template <int count>
  struct Bins {
    u32 of[count];
  };

  // In row-major order over the dimensions.
  template <class Batch>
  static Bins<Batch::count> bins_of(const AllLocators& locators, const Batch& batch) {
    Bins<Batch::count> joint{};
    const auto take_in = [&](const auto& locator) {
      u32 own[Batch::count];
      locator.find_bins(batch, own);
#pragma unroll
      for (int i = 0; i < Batch::count; ++i) joint.of[i] = joint.of[i] * locator.bins() + own[i];
    };
    (take_in(static_cast<const Locators&>(locators)), ...);
    return joint;
  }

  void sort_out(Side side, u32& slot, bool& counted, bool& any_missing) const {
    if constexpr (outside == Outside::drop) {
      counted &= side.inside;
    } else if constexpr (outside == Outside::clamp) {
      any_missing |= counted && side.missing;
      counted &= !side.missing;
    } else {
      slot = side.inside    ? 2 + slot
             : side.missing ? 0
             : side.above   ? static_cast<u32>(slots) - 1
                            : 1;
    }
  }

  template <class Batch>
  static Sum contribution(const Batch& batch, int i) {
    using Weight = typename Tally::Weight;
    if constexpr (is_same<Weight, Absent>) {
      return 1;
    } else {
      return Tally::of(batch.loaded[dimensions].template get<Weight>(i));
    }
  }
};
