// Finds each value's slot: the index of its bin or flow cell. table.py builds the tables of
// thresholds, and chooses Method::guess only where it has checked that the guess is right.

enum class Method { guess, search };

// What becomes of values outside the range. `keep` has the host's order of cells: missing, below,
// the bins, above.
enum class Outside { drop, clamp, keep };

constexpr u32 nowhere = ~0u;  // The slot of a value that is not counted. As an index it is -1.

// Finds slots along one dimension, by comparing values with thresholds in the type `Working`.
//
// A value's place is the number of inner thresholds that it reaches, which normally is its bin.
// With `routed`, every threshold is an inner one, and a list after them gives each place's bin,
// or -1.
template <class Values, class Working, Method method, bool routed>
class Locator {
  using Real = Either<is_same<Working, i64>, double, Working>;

  // The start of a table, which the inner thresholds follow. `has_first` or `has_last` is zero if
  // no value can reach that outer threshold.
  struct Header {
    Real origin, scale, slack;
    Working first, last;
    u32 has_first, has_last, inner_count, bins;
  };

 public:
  static constexpr bool is_light = sizeof(Working) == 4;

  explicit Locator(const char* table)
      : header_(*reinterpret_cast<const Header*>(table)),
        inner_(reinterpret_cast<const Working*>(table + sizeof(Header))) {}

  u32 bins() const { return header_.bins; }

  template <Outside outside, class Batch>
  void find_slots(const Batch& batch, u32 (&found)[Batch::count]) const {
    Working values[Batch::count];
#pragma unroll
    for (int i = 0; i < Batch::count; ++i) values[i] = working(Values::at(batch, i));
    if constexpr (method == Method::guess) {
      guess(values, found);
    } else {
      search(values, found);
    }
#pragma unroll
    for (int i = 0; i < Batch::count; ++i) found[i] = slot_of<outside>(values[i], found[i]);
  }

 private:
  // Returns the slot of `x`, given its place among the inner thresholds.
  template <Outside outside>
  u32 slot_of(Working x, u32 place) const {
    const bool missing = is_float<typename Values::Value> && is_nan(x);
    const bool above = header_.has_last && x >= header_.last;
    bool inside = header_.has_first && x >= header_.first && !above;
    if constexpr (routed) {
      place = __ldg(reinterpret_cast<const u32*>(inner_ + header_.inner_count) + place);
      inside = place != nowhere;
    }
    if constexpr (outside == Outside::drop) {
      return inside ? place : nowhere;
    } else if constexpr (outside == Outside::clamp) {
      return missing ? nowhere : place;
    } else {
      return inside ? 2 + place : missing ? 0 : above ? 2 + header_.bins : 1;
    }
  }

  static Working working(typename Values::Value value) {
    if constexpr (is_same<Working, i64>) {
      return as_ordered_integer(value);
    } else {
      return static_cast<Working>(value);
    }
  }

  // Finds places by a multiplication. `position` never falls as a value rises, and at threshold k
  // it is within `slack` of k. So only the nearest threshold can be in doubt, and only for a value
  // whose position is within `slack` of it. Without such a value, no threshold is read.
  template <int count>
  void guess(const Working (&values)[count], u32 (&found)[count]) const {
    // Adding this rounds to a whole number, found in the low bits; conversions are much slower.
    constexpr Real rounder = sizeof(Real) == 4 ? 0x1p23 : 0x1p52;
    const auto highest = static_cast<Real>(header_.inner_count - 1);
    u32 nearest[count];
    bool in_doubt = false;
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const Real position = (static_cast<Real>(values[i]) - header_.origin) * header_.scale;
      const Real rounded = fmin(fmax(position, Real{0}), highest) + rounder;
      const Real distance = position - (rounded - rounder);
      nearest[i] = low_bits(rounded) - low_bits(rounder);
      found[i] = nearest[i] + (distance > 0);
      in_doubt |= fabs(distance) <= header_.slack;
    }
    if (!in_doubt) return;
#pragma unroll
    for (int i = 0; i < count; ++i)
      found[i] = nearest[i] + (values[i] >= __ldg(inner_ + nearest[i]));
  }

  static u32 low_bits(float x) { return bit_cast<u32>(x); }
  static u32 low_bits(double x) { return static_cast<u32>(bit_cast<u64>(x)); }

  // Finds places by a binary search. Its steps depend only on the table's length, so the threads of
  // a warp do not diverge.
  template <int count>
  void search(const Working (&values)[count], u32 (&found)[count]) const {
#pragma unroll
    for (int i = 0; i < count; ++i) found[i] = 0;
#pragma unroll 1
    for (u32 left = header_.inner_count; left != 0; left /= 2) {
      const u32 step = (left + 1) / 2;
#pragma unroll
      for (int i = 0; i < count; ++i) {
        if (values[i] >= __ldg(inner_ + (found[i] + step - 1))) found[i] += step;
      }
    }
  }

  Header header_;
  const Working* inner_;
};
