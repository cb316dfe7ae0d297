// Tallies into records, which hold several numbers for each slot. Up to four numbers are updated
// with one vector load and one store, which costs little more than updating one. engine/records.hpp
// defines the layout of each record.

#ifndef TRUEBIN_FOUR
// A vector of four float64 lanes in portable C++. An instruction set that defines TRUEBIN_FOUR
// provides its own.
struct Four {
  struct Vec {
    double lanes[4];
  };

  static Vec load(const double* from) { return read<Vec>(from); }
  static void store(double* to, Vec x) { write(to, 0, x); }
  static Vec of(double a, double b, double c, double d) { return {{a, b, c, d}}; }
  static Vec broadcast(double x) { return of(x, x, x, x); }
  static double first(Vec x) { return x.lanes[0]; }

  static void add_to_two(double* sums, double first, double second) {
    sums[0] += first;
    sums[1] += second;
  }

  template <class Operation>
  static TRUEBIN_INLINE Vec each(Vec a, Vec b, Operation operation) {
    TRUEBIN_UNROLL
    for (size_t k = 0; k < 4; ++k) a.lanes[k] = operation(a.lanes[k], b.lanes[k]);
    return a;
  }
  static Vec add(Vec a, Vec b) {
    return each(a, b, [](double x, double y) { return x + y; });
  }
  static Vec subtract(Vec a, Vec b) {
    return each(a, b, [](double x, double y) { return x - y; });
  }
  static Vec mul(Vec a, Vec b) {
    return each(a, b, [](double x, double y) { return x * y; });
  }
  // Returns `number` where x is NaN.
  static Vec max_number(Vec x, Vec number) {
    return each(x, number, [](double a, double b) { return a > b ? a : b; });
  }
  // Returns the first `lanes` lanes of `front`, followed by the remaining lanes of `back`.
  template <int lanes>
  static Vec join(Vec front, Vec back) {
    for (int k = 0; k < lanes; ++k) back.lanes[k] = front.lanes[k];
    return back;
  }
};
#endif

// Each AddTo type adds point i of a block to one record, which is `doubles` numbers long.
//
// AddToSum updates {sum of weights, sum of weight * value}. Without weights each weight is 1, and
// without values the second sum is of squared weights.
template <bool has_weights, bool has_values>
struct AddToSum {
  static constexpr size_t doubles = 2;

  static TRUEBIN_INLINE void add(double* record, const void* weights, const void* values,
                                 size_t i) {
    const double weight = has_weights ? read<double>(weights, i) : 1;
    const double term = weight * (has_values ? read<double>(values, i) : weight);
    Four::add_to_two(record, weight, term);
  }
};

// AddToExtremes updates {count, unused, negated minimum, maximum} with one vector maximum.
struct AddToExtremes {
  static constexpr size_t doubles = 4;

  // The maximum ignores the NaN in the first two lanes, so they keep the updated count. Adding -0
  // to the other two lanes leaves them unchanged, even in the sign of a zero.
  static TRUEBIN_INLINE void add(double* record, const void*, const void* values, size_t i) {
    const uint64_t nan_bits = 0x7FF8000000000000;
    const double nan = read<double>(&nan_bits);
    const Four::Vec value = Four::broadcast(read<double>(values, i));
    const Four::Vec counted = Four::add(Four::of(1, 0, -0.0, -0.0), Four::load(record));
    Four::store(record, Four::max_number(Four::mul(Four::of(nan, nan, -1, 1), value), counted));
  }
};

// AddToMoments updates {sum of weights, centre, sum of weight * d, sum of weight * d * d}, where d
// is the value minus the centre. If the sum of weights passes the limit in record[weight_to_pass],
// the centre must move, and `add_to_moments` adds the point instead.
template <bool has_weights>
struct AddToMoments {
  static constexpr size_t doubles = 8, centre = 1, weight_to_pass = 4;

  static TRUEBIN_INLINE void add(double* record, const void* weights, const void* values,
                                 size_t i) {
    const double value = read<double>(values, i);
    const double weight = has_weights ? read<double>(weights, i) : 1;
    const Four::Vec distance =
        Four::subtract(Four::broadcast(value), Four::broadcast(record[centre]));
    Four::Vec terms = Four::join<2>(Four::of(1, 0, 0, 0), distance);
    if constexpr (has_weights) terms = Four::mul(Four::broadcast(weight), terms);
    terms = Four::mul(terms, Four::join<3>(Four::broadcast(1), distance));
    const Four::Vec sums = Four::add(terms, Four::load(record));
    const double total = Four::first(sums), limit = record[weight_to_pass];
    if (total > limit || (has_weights && -total > limit)) [[unlikely]] {
      add_to_moments(record, value, weight);
    } else {
      Four::store(record, sums);
    }
  }
};

// The steps (see tally.hpp) that add points to records with one of the types above. As in SumSteps,
// the stripe depends only on a point's position in the block.
template <class Record>
struct RecordSteps {
  static constexpr bool prefetches = true;
  TRUEBIN_INLINE explicit RecordSteps(const Increments& job)
      : copies(static_cast<double*>(job.cells), job.pitch * Record::doubles),
        weights(job.weights),
        values(job.values) {}
  TRUEBIN_INLINE void two(uint64_t slots, size_t i, size_t k) const {
    // An x86 address scales an index by at most 8 bytes, so double both slots in one operation.
    slots *= 2;
    constexpr size_t pairs = Record::doubles / 2;
    Record::add(copies[k] + (slots & UINT32_MAX) * pairs, weights, values, i);
    Record::add(copies[k + 1] + (slots >> 32) * pairs, weights, values, i + 1);
  }
  TRUEBIN_INLINE void one(Slot slot, size_t i) const {
    Record::add(copies[i] + slot * Record::doubles, weights, values, i);
  }

  Stripes<double, weight_stripes> copies;
  const void *weights, *values;
};
