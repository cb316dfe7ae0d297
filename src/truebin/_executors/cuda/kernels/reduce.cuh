// The kernel that reduces each slice: to its minimum and maximum, or to its sum.

// The minimum and the maximum of the finite values. The result holds them as unsigned keys, which
// sort like the values. The minimum's key is inverted, so that both are updated by a maximum, and
// zeroed memory stands for no value at all.
template <class Value>
struct Extent {
  struct Result {
    u64 inverted_low, high;

    void join(const Result& other) {
      inverted_low = other.inverted_low > inverted_low ? other.inverted_low : inverted_low;
      high = other.high > high ? other.high : high;
    }
    void join_atomically(const Result& other) {
      atomicMax(&inverted_low, other.inverted_low);
      atomicMax(&high, other.high);
    }
  };

  Value low{}, high{};
  bool any = false;

  // A float counts only if it is finite once multiplied by `headroom`.
  void add(Value x, double headroom) {
    if constexpr (is_same<Value, double>) {
      if (!is_finite(x * headroom)) return;
    } else if (!is_finite(x)) {
      return;
    }
    low = any && low < x ? low : x;
    high = any && high > x ? high : x;
    any = true;
  }

  Result result() const { return any ? Result{~key(low), key(high)} : Result{}; }

  static u64 key(Value x) {
    if constexpr (is_float<Value>) {
      const u64 bits = bit_cast<u64>(static_cast<double>(x));
      return bits & top_bit ? ~bits : bits | top_bit;
    } else {
      return static_cast<u64>(as_ordered_integer(x)) ^ top_bit;
    }
  }
};

// The extents of the negative values, the zeros and the positive values.
template <class Value>
struct ExtentsBySign {
  struct Result {
    typename Extent<Value>::Result parts[3];

    void join(const Result& other) {
#pragma unroll
      for (int k = 0; k < 3; ++k) parts[k].join(other.parts[k]);
    }
    void join_atomically(const Result& other) {
#pragma unroll
      for (int k = 0; k < 3; ++k) parts[k].join_atomically(other.parts[k]);
    }
  };

  Extent<Value> negative, zero, positive;

  void add(Value x, double headroom) {
    if (x > 0) {
      positive.add(x, headroom);
    } else if (x == 0) {
      zero.add(0, headroom);
    } else {
      negative.add(x, headroom);
    }
  }
  Result result() const { return {{negative.result(), zero.result(), positive.result()}}; }
};

template <class Value>
struct FloatSum {
  struct Result {
    double sum;

    void join(const Result& other) { sum += other.sum; }
    void join_atomically(const Result& other) { atomicAdd(&sum, other.sum); }
  };

  double sum = 0;

  void add(Value x, double) { sum += static_cast<double>(x); }
  Result result() const { return {sum}; }
};

template <class Layout, template <class> class Of, class Values, class Mask>
struct Reduce {
  using Reduction = Of<typename Values::Value>;
  using Result = typename Reduction::Result;
  static constexpr bool is_light = Layout::is_light;

  Layout layout;
  double headroom;
  Result* results;

  void run() const {
    layout.for_each_task([&](const Assignment& own) {
      Reduction reduction;
      if (own.is_active) {
        layout.sweep(own, [&](const auto& batch) {
#pragma unroll
          for (int i = 0; i < batch.count; ++i) {
            if (Mask::at(batch, i)) reduction.add(Values::at(batch, i), headroom);
          }
        });
      }
      const Result result = of_all_lanes(own, reduction.result());
      if (own.is_active && own.lane == 0) results[own.slice()].join_atomically(result);
    });
  }

 private:
  // Combines the results of all lanes of a slice. The upper half of the lanes is merged into the
  // lower half repeatedly, until lane 0 holds the whole result.
  Result of_all_lanes(const Assignment& own, Result result) const {
    Result* const mine = reinterpret_cast<Result*>(shared_memory) + threadIdx.x;
    const auto next_lane =
        static_cast<u32>(layout.schedule.side_by_side ? layout.schedule.members : 1);
    for (auto lanes = static_cast<u32>(layout.schedule.lanes); lanes > 1; lanes = (lanes + 1) / 2) {
      const u32 half = (lanes + 1) / 2;
      *mine = result;
      __syncthreads();
      if (own.is_active && own.lane + half < lanes) result.join(mine[half * next_lane]);
      __syncthreads();
    }
    return result;
  }
};
