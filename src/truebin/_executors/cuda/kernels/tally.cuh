// What a value adds to its bin, and the atomic additions of each kind of sum.

// A 128-bit integer, so that an overflow of int64 can be told from a sum that came back.
struct Wide {
  u64 low, high;

  Wide& operator+=(const Wide& other) {
    low += other.low;
    high += other.high + (low < other.low);
    return *this;
  }
  bool operator!=(const Wide& other) const { return low != other.low || high != other.high; }
};

template <class Total, class Sum>
void add_atomically(Total* total, Sum sum) {
  atomicAdd(total, static_cast<Total>(sum));
}

// The addition that wraps the low word is the one to see it, in whatever order they come.
inline void add_atomically(Wide* total, Wide sum) {
  const u64 before = atomicAdd(&total->low, sum.low);
  const u64 high = sum.high + (before + sum.low < before);
  if (high != 0) atomicAdd(&total->high, high);
}

// A thread and a block keep a Sum; the result is a Total.
template <bool all_in_shared_memory>
struct Counts {
  using Weight = Absent;
  using Sum = u32;  // The schedule gives a block fewer than 2**32 values of a slice.
  using Total = u64;
  // From compute capability 8.0, a warp's increments of one shared counter are one operation.
  static constexpr bool direct = all_in_shared_memory && __CUDA_ARCH__ >= 800;
};

template <class Weight_, class Sum_>
struct Weighted {
  using Weight = Weight_;
  using Sum = Sum_;
  using Total = Sum_;
  static constexpr bool direct = false;
};

// Modulo 2**64, for sums that are known to fit.
template <class Weight>
struct IntegerSums : Weighted<Weight, u64> {
  static u64 of(typename Weight::Value weight) { return static_cast<u64>(weight); }
};

template <class Weight>
struct WideSums : Weighted<Weight, Wide> {
  static Wide of(typename Weight::Value weight) {
    const bool negative = weight != 0 && !(weight > 0);  // Unsigned types warn of `< 0`.
    return {static_cast<u64>(weight), negative ? ~0ull : 0};
  }
};

template <class Weight>
struct FloatSums : Weighted<Weight, double> {
  static double of(double weight) { return weight; }
};

template <class Weight>
struct SquareSums : Weighted<Weight, double> {
  static double of(double weight) { return weight * weight; }
};

// Sums a thread's most frequent slot in a register, since atomic additions to one address take
// turns. The slot is chosen by a running vote, so it survives other values in between.
template <class Sum>
class Favourite {
 public:
  template <class Spill>
  void add(u32 slot, Sum sum, Spill spill) {
    if (slot == slot_) {
      sum_ += sum;
      votes_ = votes_ < most_votes ? votes_ + 2 : votes_;
      return;
    }
    if (votes_ > 0) {
      --votes_;
    } else {
      const u32 old_slot = slot_;
      const Sum old_sum = sum_;
      slot_ = slot, sum_ = sum;
      slot = old_slot, sum = old_sum;
    }
    if (sum != Sum{}) spill(slot, sum);
  }

  template <class Spill>
  void finish(Spill spill) const {
    if (sum_ != Sum{}) spill(slot_, sum_);
  }

 private:
  static constexpr int most_votes = 16;  // Few enough to follow sorted data.
  u32 slot_ = 0;
  int votes_ = 0;
  Sum sum_{};
};
