// Builds the table of the `buckets` method. It uses the widest buckets that hold at most one
// threshold each or, failing that, the buckets that leave the shortest bisection. The idea is Fabio
// Cannizzo's: arXiv 1506.08620.
#include "engine/buckets.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "buffer.hpp"
#include "edges/table.hpp"

namespace truebin {
namespace {

using std::size_t;

// Returns the most buckets that a table may have. Building a bucket's entry costs about as much as
// locating a value, and the whole table should stay in the cache.
size_t max_entries(size_t thresholds) {
  return std::clamp<size_t>(32 * thresholds, size_t{1} << 12, size_t{1} << 20);
}

// If a bisection spans at least this many thresholds, a second table gives the final slot for the
// uncrowded buckets. Its extra fetch for every value costs little beside a long bisection that few
// values may need.
constexpr size_t long_window = 8;

// Buckets chooses the width of the buckets for a list of thresholds, and writes their entries.
// BucketParameters describes how a value becomes a key, and a key a bucket.
template <class Value>
class Buckets {
 public:
  using Key = std::conditional_t<sizeof(Value) == 4, std::uint32_t, std::uint64_t>;

  Buckets(std::span<const Value> thresholds, Checkpoint checkpoint)
      : thresholds_(thresholds), checkpoint_(checkpoint) {
    const auto first = std::ranges::upper_bound(thresholds, -infinity);
    reached_by_all_ = static_cast<size_t>(first - thresholds.begin());
    lowest_ = next_down(*first);
    const auto near = std::lower_bound(first, thresholds.end() - 1, Value{0});
    pivot_ = near != first && -near[-1] < std::abs(*near) ? near[-1] : *near;
    const auto [begin, end] = std::equal_range(first, thresholds.end(), pivot_);
    const Value next_size = std::min(begin != first ? std::abs(begin[-1]) : infinity,
                                     end != thresholds.end() ? std::abs(*end) : infinity);
    gap_ = std::bit_cast<Key>(std::max(std::abs(pivot_), next_down(next_size)));
  }

  // Chooses the width of the buckets. Returns false if every width needs too many entries.
  bool choose_shift() {
    const int widest = std::numeric_limits<Key>::digits -
                       static_cast<int>(std::bit_width(thresholds_.size() + below_slot));
    int best = -1;
    for (int shift = widest; shift >= 0 && (best < 0 || window_ > 0); --shift) {
      use(shift);
      if (entries() > max_entries(thresholds_.size())) break;
      if (entries() < thresholds_.size() / 8 && best >= 0) continue;
      const size_t most = most_in_a_bucket(), window = most > 1 ? most : 0;
      if (best < 0 || std::bit_width(window) < std::bit_width(window_))
        best = shift, window_ = window;
    }
    if (best >= 0) use(best);
    return best >= 0;
  }

  // Writes the entries, points `p` to them, and returns their owner.
  std::shared_ptr<const void> fill(BucketParameters& p) const {
    const bool settles = window_ == 0 || window_ >= long_window, bisects = window_ > 0;
    const size_t buckets = entries();
    const auto table = std::make_shared<Buffer<Value>>(buckets * (settles + bisects));
    Value* final_entries = settles ? table->data() : nullptr;
    Value* window_entries = bisects ? table->data() + buckets * settles : nullptr;
    p = {lowest_, thresholds_.back(), pivot_, least_size_,    bias_,
         shift_,  final_entries,      0,      window_entries, window_};
    const Key zero = key(std::clamp(Value{0}, lowest_, thresholds_.back()));
    size_t passed = reached_by_all_;
    for (size_t bucket = 0; bucket < buckets; ++bucket) {
      const auto start = static_cast<Key>(static_cast<Key>(bucket) << shift_);
      for (; passed < thresholds_.size() && key(thresholds_[passed]) <= start; ++passed)
        checkpoint_.pass(passed);
      const auto write = [&](Value* entries, size_t slot, Key carry) {
        const Key entry = (static_cast<Key>(slot) << shift_) - start + carry;
        if (entries) std::memcpy(entries + bucket, &entry, sizeof entry);
      };
      // The distance from threshold i to the bucket's end; 0 if the threshold is not in the bucket.
      const auto room_after = [&](size_t i) -> Key {
        return i < thresholds_.size()
                   ? width() - std::min<Key>(key(thresholds_[i]) - start, width())
                   : 0;
      };
      write(window_entries, std::min(passed, thresholds_.size() - window_) + below_slot, 0);
      if (room_after(passed + 1) == 0) {
        write(final_entries, passed + below_slot, room_after(passed));
        continue;
      }
      write(final_entries, missing_slot, 0);
      if (zero >> shift_ == bucket) {
        const auto reached = std::ranges::upper_bound(thresholds_, Value{0}) - thresholds_.begin();
        p.zero_slot = static_cast<std::int32_t>(reached + below_slot);
      }
    }
    return table;
  }

 private:
  static constexpr Value infinity = std::numeric_limits<Value>::infinity();

  Key width() const { return Key{1} << shift_; }
  size_t entries() const { return static_cast<size_t>(key(thresholds_.back()) >> shift_) + 1; }

  Key distance(Value x) const {
    return std::bit_cast<Key>(std::max(std::abs(x), least_size_)) - std::bit_cast<Key>(least_size_);
  }
  Key key(Value x) const { return (x < pivot_ ? ~distance(x) : distance(x)) + bias_; }

  // Makes the buckets 2**shift keys wide, and aligns them so that one starts at the pivot and, if
  // possible, one at each round number. Any number of thresholds may lie at the start of a bucket
  // without crowding it, as the repeated thresholds of small integers do.
  void use(int shift) {
    shift_ = shift;
    const auto round = std::bit_cast<Value>(static_cast<Key>(gap_ >> shift << shift));
    least_size_ = std::max(std::abs(pivot_), round);
    bias_ = ((distance(lowest_) >> shift) + 1) << shift;
  }

  // Returns the number of thresholds in the fullest bucket. Thresholds at the very start of a
  // bucket do not count, since every value in the bucket reaches them.
  size_t most_in_a_bucket() const {
    size_t most = 0, run = 0;
    Key bucket = 0;
    for (size_t i = reached_by_all_; i < thresholds_.size(); ++i) {
      checkpoint_.pass(i);
      const Key own = key(thresholds_[i]);
      run = (own >> shift_ == bucket ? run : 0) + ((own & (width() - 1)) != 0);
      bucket = own >> shift_;
      most = std::max(most, run);
    }
    return most;
  }

  std::span<const Value> thresholds_;
  Checkpoint checkpoint_;
  size_t reached_by_all_, window_ = 0;
  Value lowest_, pivot_, least_size_ = 0;  // The pivot is the threshold nearest to zero.
  // `gap_` holds the bits of a magnitude up to which the only threshold is the pivot.
  Key gap_, bias_ = 0;
  int shift_ = 0;
};

}  // namespace

template <class Value>
std::shared_ptr<const void> fill_buckets(std::span<const Value> thresholds, BucketParameters& p,
                                         Checkpoint checkpoint) {
  Buckets<Value> buckets(thresholds, checkpoint);
  return buckets.choose_shift() ? buckets.fill(p) : nullptr;
}

template std::shared_ptr<const void> fill_buckets(std::span<const float>, BucketParameters&,
                                                  Checkpoint);
template std::shared_ptr<const void> fill_buckets(std::span<const double>, BucketParameters&,
                                                  Checkpoint);

}  // namespace truebin
