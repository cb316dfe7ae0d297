// Finds a value's place among thresholds. table.py builds the tables and proves the guess.

enum class Method { guess, search };

struct Side {
  bool inside, above, missing;
};

template <class Working>
struct GuessedIn {
  using Type = Working;
};
template <>
struct GuessedIn<i64> {
  using Type = double;
};

// The thresholds of one dimension, whose values are operand number `operand`.
template <int operand, class Number, class Working, Method method>
class Locator {
  using Real = typename GuessedIn<Working>::Type;

  // The inner thresholds follow it. An outer one that no value reaches is absent.
  struct Header {
    Real origin, scale, slack;
    Working first, last;
    u32 has_first, has_last, inner_count, bins;
  };

 public:
  explicit Locator(const char* table)
      : header_(*reinterpret_cast<const Header*>(table)),
        inner_(reinterpret_cast<const Working*>(table + sizeof(Header))) {}

  u32 bins() const { return header_.bins; }

  // As if the first and last bin had no outer edge.
  template <class Batch>
  void find_bins(const Batch& batch, u32 (&found)[Batch::count]) const {
    Working values[Batch::count];
#pragma unroll
    for (int i = 0; i < Batch::count; ++i) values[i] = working(value_at(batch, i));
    if constexpr (method == Method::guess) {
      guess(values, found);
    } else {
      search(values, found);
    }
  }

  template <class Batch>
  Side side(const Batch& batch, int i) const {
    const Working x = working(value_at(batch, i));
    const bool above = header_.has_last && x >= header_.last;
    return {header_.has_first && x >= header_.first && !above, above, is_nan(value_at(batch, i))};
  }

 private:
  template <class Batch>
  static typename Number::Value value_at(const Batch& batch, int i) {
    return batch.loaded[operand].template get<Number>(i);
  }

  static Working working(typename Number::Value value) {
    if constexpr (is_same<Working, i64>) {
      return as_ordered_integer(value);
    } else {
      return static_cast<Working>(value);
    }
  }

  // `position` never falls as a value rises, and at threshold k it is within `slack` of k. So only
  // the nearest threshold is in question, and it need only be read for a value that close to it.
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

  // The steps depend only on the table's length, so the threads of a warp stay together.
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
