// The kernel that turns totals into the array asked for, as counts, means or densities.

// A conversion stores a total in the result's type, and returns whether it fits. As in
// _arrays/results.py, an integer must stay exact, and a finite float must stay finite.
template <class T>
struct Convert {
  using Stored = T;

  template <class Total>
  static bool store(Total total, T& stored) {
    stored = static_cast<T>(total);
    if constexpr (is_float<Total>) {
      return is_finite(stored) || !is_finite(total);
    } else if constexpr (is_float<T>) {
      return stored < static_cast<T>(top_bit) && static_cast<i64>(stored) == total;
    } else {
      return static_cast<i64>(stored) == total && (stored > 0) == (total > 0);
    }
  }
};

struct ConvertToFloat16 {
  using Stored = u16;

  template <class Total>
  static bool store(Total total, u16& stored) {
    stored = rounded(static_cast<double>(total));
    const double back = Float16::decode(stored);
    return is_float<Total> ? is_finite(back) || !is_finite(total) : back == total;
  }

  // Returns the bits of the nearest float16, with ties to even and no intermediate rounding. A
  // carry out of the fraction lands in the exponent, as it should.
  static u16 rounded(double x) {
    const u64 bits = bit_cast<u64>(x);
    const u32 sign = bits >> 48 & 0x8000;
    if (!(fabs(x) < 65520)) return static_cast<u16>(sign | (is_nan(x) ? 0x7e00 : 0x7c00));
    const i32 own_exponent = static_cast<i32>(bits >> 52 & 0x7ff) - 1023;
    const i32 exponent = own_exponent < -14 ? -14 : own_exponent;
    const double per_unit = bit_cast<double>(static_cast<u64>(1023 + 10 - exponent) << 52);
    const auto units = static_cast<u32>(rint(fabs(x) * per_unit));
    return static_cast<u16>(sign | (((exponent + 14) << 10) + units));
  }
};

struct AsCounts {
  u64 unused;  // Every argument takes up whole words.

  template <class Total>
  Total apply(Total total, u64) const {
    return total;
  }
};

template <class Weight>
struct AsMeans {
  const Weight* counts;
  const double* scaled_sums;  // The sums of Scaled factors; null where no sum can overflow.

  template <class Total>
  double apply(Total total, u64 index) const {
    const auto count = static_cast<double>(counts[index]);
    constexpr double largest = 0x1.fffffffffffffp1023;
    if (count == 0 || !(fabs(count) <= largest)) return bit_cast<float>(float_nan);
    const auto sum = static_cast<double>(total);
    if (!scaled_sums || fabs(sum) <= largest) return sum / count;
    const double scaled = scaled_sums[index], mean = scaled / (count * 0x1p-544) * 0x1p544;
    if (!(fabs(scaled) <= largest)) return mean;
    return mean > largest ? largest : mean < -largest ? -largest : mean;
  }
};

// Divides by the widths and the total in the same order as the host, to get the same bits.
template <int dimensions>
struct AsDensities {
  struct Widths {
    const double* widths;
    u64 slice_stride, bins;
    u64 run;  // This many neighbouring totals lie in the same bin of this dimension.
  } along[dimensions];
  const double* slice_sums;

  template <class Total>
  double apply(Total total, u64 index) const {
    const u64 slice = index / (along[0].bins * along[0].run);
    auto density = static_cast<double>(total);
#pragma unroll
    for (int k = 0; k < dimensions; ++k) {
      const Widths& one = along[k];
      density /= one.widths[slice * one.slice_stride + index / one.run % one.bins];
    }
    return density / slice_sums[slice];
  }
};

template <class Total, class Meaning, class Conversion>
struct Deliver {
  static constexpr bool is_light = true;

  const Total* totals;
  u64 size;
  u64 wide;  // 1 if each total is followed by its high word, and else 0.
  Meaning meaning;
  typename Conversion::Stored* destination;  // Null for a trial, which only sets `lost`.
  u64* lost;  // Two flags: a sum overflowed int64; a total does not fit the destination.

  void run() const {
    const u64 threads = u64{gridDim.x} * block_threads;
    for (u64 index = u64{blockIdx.x} * block_threads + threadIdx.x; index < size;
         index += threads) {
      const Total total = totals[index << wide];
      typename Conversion::Stored stored;
      const bool fits = Conversion::store(meaning.apply(total, index), stored);
      if (destination) {
        destination[index] = stored;
      } else {
        if (wide && totals[2 * index + 1] != (total < 0 ? -1 : 0)) lost[0] = 1;
        if (!fits) lost[1] = 1;
      }
    }
  }
};
