// Defines what a value adds to its bin, and how each kind of sum is added atomically.

// A 128-bit integer. It distinguishes a final sum that overflows int64 from a sum that overflowed
// only in an intermediate step.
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

// Adds a Wide with one atomic operation for each word. Only the addition that wraps the low word
// sees the carry, so the total is right in whatever order threads add.
inline void add_atomically(Wide* total, Wide sum) {
  const u64 before = atomicAdd(&total->low, sum.low);
  const u64 high = sum.high + (before + sum.low < before);
  if (high != 0) atomicAdd(&total->high, high);
}

// Counts points. In every tally, `Sum` is the type in which threads and blocks add up the terms,
// and `Total` is the type of the result. A `direct` tally increments shared counters without a
// HotBin.
template <bool all_in_shared_memory>
struct Counts {
  using Sum = u32;  // The schedule gives a block fewer than 2**32 values of a slice.
  using Total = u64;
  // From compute capability 8.0, a warp's increments of one shared counter are one operation.
  static constexpr bool direct = all_in_shared_memory && __CUDA_ARCH__ >= 800;

  template <class Batch>
  static Sum term(const Batch&, int, bool&) {
    return 1;
  }
};

// Sums the products of two operands: as doubles; as u64, which is modulo 2**64 and so for sums that
// are known to fit; or as Wide.
template <class Sum_, class First, class Second>
struct Products {
  using Sum = Sum_;
  using Total = Sum_;
  static constexpr bool direct = false;

  template <class Batch>
  static Sum term(const Batch& batch, int i, bool& any_unfit) {
    const auto a = First::at(batch, i);
    const auto b = Second::at(batch, i);
    if constexpr (!is_same<Sum, Wide>) {
      return static_cast<Sum>(a) * static_cast<Sum>(b);
    } else if constexpr (is_same<Second, Absent>) {
      return {static_cast<u64>(a), is_signed_integer<typename First::Value> ? sign_of(a) : 0};
    } else {
      // A product that has overflowed int64 is far from the same product computed in floats.
      const u64 product = static_cast<u64>(a) * static_cast<u64>(b);
      const double roughly = static_cast<double>(a) * static_cast<double>(b);
      any_unfit |= !(fabs(static_cast<double>(static_cast<i64>(product)) - roughly) < 0x1p62);
      return {product, sign_of(product)};
    }
  }

 private:
  static u64 sign_of(u64 bits) { return bits & top_bit ? ~0ull : 0; }
};

// Sums a thread's most frequent slot in a register, since atomic additions to one address take
// turns. The slot is chosen by a running vote, so it survives other values in between.
template <class Sum>
class HotBin {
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
