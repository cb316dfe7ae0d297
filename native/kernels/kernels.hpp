// Declares `Kernels`, the table of functions that every instruction set provides, and the types of
// their arguments. Each kernel processes a small block of values.
//
// This header is compiled with each instruction set's flags, so it holds plain data and no inline
// function. The linker could otherwise keep the AVX-512 copy of a function for all processors.
#pragma once

#include <cstddef>
#include <cstdint>

#include "types.hpp"

namespace truebin {

// Values pass through the stages (load, locate, tally) in blocks of this size, so that they stay in
// the first-level cache.
inline constexpr std::size_t block_size = 1024;
// A locate kernel may write up to this many slots past the last value's, so buffers need the room.
inline constexpr std::size_t block_slack = 64;

// A slot is the index of the counter in which a value is tallied. The slots are, in order: missing,
// below the range, each bin, above the range, and skipped. A value that reaches n thresholds is
// located in slot `below_slot + n`.
using Slot = std::uint32_t;
inline constexpr Slot missing_slot = 0;
inline constexpr Slot below_slot = 1;
inline constexpr Slot first_bin_slot = 2;
inline constexpr std::size_t extra_slots = 4;  // The number of slots that are not bins.

// The methods of finding a slot. The first four start with a guess: floor(x * scale + offset).
enum class Method : std::uint8_t {
  direct,        // The guess is the answer.
  through_zero,  // Compare with the nearest edge, recomputed as guess * step in two terms.
  formula,       // Like `through_zero`, but the edge is origin + guess * step.
  lookup,        // Compare with the nearest threshold, fetched from the table.
  scan,          // Compare with every threshold.
  buckets,       // Fetch the slot by the value's top bits, and bisect in crowded buckets.
  search,        // Bisect all thresholds.
};
inline constexpr int method_count = 7;

// The parameters of Method::buckets, which engine/buckets.cpp computes.
//
// The method maps each value to an integer key, whose top bits select a bucket. The key never falls
// as the value rises, and it steps up at every threshold. It is the distance of the value's
// magnitude from `least_size` in units in the last place, with its bits inverted if the value is
// below `pivot`, plus `bias`. All magnitudes up to `least_size` share one key on each side of the
// pivot, so the gap between the thresholds around zero needs no buckets.
//
// Each bucket has an entry in one or both of two tables. An unused table is null. A bucket is
// crowded if it holds several thresholds.
struct BucketParameters {
  double lowest, highest, pivot, least_size;  // Values are first clamped to [lowest, highest].
  std::uint64_t bias;
  int shift;  // Turns a key into its bucket, and a key plus the bucket's entry into a slot.
  // These entries give the final slot, or `missing_slot` in a crowded bucket.
  const void* final_entries;
  // The slot of zero if zero lies in a crowded bucket, and else 0. Zero is common in real data, so
  // it is spared the bisection.
  std::int32_t zero_slot;
  // These entries give the slot from which the next `window` thresholds are bisected.
  const void* window_entries;
  std::size_t window;
};

// The locate kernels' description of a table of thresholds, which engine/locator.cpp fills in. The
// doubles are exactly representable in the float type that the kernel computes in.
struct LocateParameters {
  const void* thresholds;
  std::size_t size;                                   // The number of thresholds.
  double scale, offset, lowest_guess, highest_guess;  // The guess's coefficients and limits.
  std::int32_t base;                                  // The slot of a guess of zero.
  // The origin and the step for recomputing an edge, each as the sum of a high and a low part.
  double origin_high, origin_low, step_high, step_low;
  // One outer edge is closed on the opposite side from all other edges. This is the value on that
  // edge if its slot must be corrected by one, and else NaN.
  double closed_end;
  std::int64_t anchor;  // For int64 values, the guess is computed from x - anchor.
  BucketParameters buckets;
};

// A signed 128-bit sum of integer weights.
struct WideSum {
  std::uint64_t low;
  std::int64_t high;
};

// The minimum and maximum seen so far. Floats use `low` and `high`. Integers use `whole_low` and
// `whole_high`, where uint64 values are stored minus 2**63. An extent is empty while low > high.
struct Extent {
  double low, high;
  std::int64_t whole_low, whole_high;
};

// The negative and the positive value that are nearest to zero so far. Each is stored as its
// distance from zero minus one. For floats, the distance counts the representable values of the
// working type. A field holds the largest uint64 until a value of its sign has been seen.
struct NearZero {
  std::uint64_t negative, positive;
  bool any_zero;
};

// The lowest and highest bin index written so far, and whether any value was missing.
struct IndexRange {
  std::int32_t lowest, highest;
  bool any_missing;
};

// The bit patterns of 8- and 16-bit values are counted without copying if the values are at most
// this many elements apart, as those of one channel of an image are.
inline constexpr std::size_t max_pattern_step = 4;
// The distance, in counters, between the copies of a table that counts bytes. It makes an odd
// number of cache lines.
inline constexpr std::size_t byte_pitch = 256 + 16;

// Bit-sliced counters (see tally.hpp) keep several bit planes for each group of eight slots. A
// plane is one vector, of up to 64 bytes.
inline constexpr std::size_t plane_bytes = 64;
inline constexpr std::size_t planes_per_group = 5;
// Stripes are copies of a table, which neighbouring values update in turn. These constants are the
// numbers of copies for counts, for 16-bit patterns and for sums of weights.
inline constexpr std::size_t stripes = 8;
inline constexpr std::size_t word_stripes = 4;
inline constexpr std::size_t weight_stripes = 4;

// A queue of the partitioned tally (see partition.hpp). It serves 64 consecutive slots, and holds
// the low bits of each value's slot until enough have arrived to be counted together.
struct Queue {
  static constexpr std::size_t slots = 64;
  static constexpr std::size_t depth = 5;   // The depth of the tree of carry-save adders.
  static constexpr std::size_t due = 1024;  // The size at which the queue is drained.

  std::uint8_t bytes[due + block_size + (8 << depth)];
  std::uint8_t planes[depth * plane_bytes];
  alignas(plane_bytes) std::size_t size;
};
inline constexpr std::size_t max_queues = 8;

// A range of input to prefetch while working on the current block. Each stage prefetches a share of
// the next block. Fetching it in one burst would leave first the processor idle, and then the
// memory.
struct Ahead {
  std::uintptr_t address;
  std::size_t bytes_per_16_values;
};

// The pending updates of a table of cells, one for each slot of a block. A tally returns them
// undone. Updating cells occupies the integer and memory units and locating occupies the vector
// units, so the updates are best done in the loop that locates the next block.
struct Increments {
  enum Kind : std::uint8_t {
    counts,  // Counts neighbours in `stripes` copies of the counters, `pitch` apart.
    pairs,   // Counts two neighbours per increment, in a square table with rows `pitch` long.
    sums,    // Adds float64 `weights` to `weight_stripes` copies of the sums.
    queued,  // Appends a whole block to the `queues`, which are counted later.
    // The remaining kinds add float64 `weights`, `values` or both to records (see records.hpp),
    // which are striped like sums.
    squares,
    value_sums,
    weighted_sums,
    extremes,
    moments,
    weighted_moments,
  };
  static constexpr int kind_count = weighted_moments + 1;

  std::size_t count;  // The number of slots; zero when there is nothing to do.
  Kind kind;
  void* cells;
  std::size_t pitch;
  Ahead ahead;
  const void* weights = nullptr;
  const void* values = nullptr;
  Queue* queues = nullptr;
  std::size_t queue_count = 0;
};

// Adds a point to a record of moments whose centre must move first. The kernels call this function
// for that rare case. It is defined in engine/summariser.cpp.
void add_to_moments(double* record, double value, double weight);

// A range of keys that includes both ends. Keys are integers that sort like the values.
struct KeyLimits {
  std::int64_t lowest, highest;
};

// Two keys that bracket a wanted rank, and the numbers of keys seen so far that are at least `low`,
// greater than `low`, and greater than `high`.
struct Bracket {
  std::int64_t low, high;
  std::size_t from_low, above_low, above_high;
};

// The sizes of the two groups into which a kernel has split keys.
struct Sides {
  std::size_t lower, higher;
};

// A sorting network works on rows of this many bytes, and sorts each lane (column) independently.
inline constexpr std::size_t lane_bytes = 64;
// One step of a sorting network. It puts the minima of two rows in `first`, the maxima in `second`.
struct Comparator {
  std::uint16_t first, second;
};

// The kernels of one instruction set. table.hpp fills in the pointers, and most functions are
// described where they are defined, in the header of their stage.
struct Kernels {
  using Pack = void (*)(const std::byte* from, std::ptrdiff_t stride, std::size_t count,
                        std::byte* to);
  using PackRows = void (*)(const std::byte* from, std::ptrdiff_t row_stride, std::ptrdiff_t stride,
                            std::size_t rows, std::size_t length, std::byte* to);
  using Transpose = void (*)(const std::byte* from, std::ptrdiff_t row_stride,
                             std::ptrdiff_t column_stride, std::size_t rows, std::size_t columns,
                             std::byte* to, std::size_t pitch);
  using Swap = void (*)(std::byte* values, std::size_t count);
  using DropSign = void (*)(const std::byte* from, std::size_t count, std::byte* to);
  using Widen = void (*)(const std::byte* from, std::size_t count, const float* float8, void* to);
  using Locate = void (*)(const LocateParameters&, const void* values, std::size_t count,
                          Slot* slots, Ahead);
  // Locates a whole block. In the same loop it carries out the increments for the previous block,
  // whose slots it overwrites.
  using Overlap = void (*)(const LocateParameters&, const void* values, Slot* slots, Ahead,
                           const Increments&);
  using Measure = void (*)(const void* values, const std::uint8_t* dropped, std::size_t count,
                           double headroom, Extent&, Ahead);
  using MeasureNearZero = void (*)(const void* values, const std::uint8_t* dropped,
                                   std::size_t count, NearZero&);
  using StoreIndices = void (*)(const Slot*, std::size_t count, Slot bins, void* to, IndexRange&);

  // Converts values to keys, and returns how many are dropped, as those outside the limits are. If
  // `dropped` is not null, the values that it flags are dropped too, the flags are updated, and
  // every dropped value gets the highest key.
  using MakeKeys = std::size_t (*)(const void* values, std::size_t count, KeyLimits,
                                   std::uint8_t* dropped, void* keys);
  // Moves the keys below the pivot to the front of `keys`, and copies the keys above it to
  // `higher`.
  using PartitionKeys = Sides (*)(void* keys, std::size_t count, std::int64_t pivot, void* higher);

  // The kernels of load.hpp. Arrays of four are indexed by log2 of the element's size in bytes.
  Pack pack[4];
  PackRows pack_rows[4];
  Transpose transpose[4];
  Swap swap_bytes[4];
  DropSign drop_sign[sign_count][4];
  void (*unpack_bits)(const std::byte* from, std::ptrdiff_t first, std::ptrdiff_t stride,
                      std::size_t count, std::byte* to);
  // An entry is null where the type is the working type already, or is never converted to it.
  Widen widen[working_count][type_count];
  void (*flag_nat)(const std::byte* ticks, std::size_t count, std::uint8_t* flags);
  void (*merge_flags)(const std::uint8_t* flags, bool drop_when, std::size_t count,
                      std::uint8_t* dropped);

  // The kernels of locate.hpp and overlap.hpp. The index after the method is the `Closed` side. An
  // entry is null where a method does not apply.
  Locate locate[working_count][method_count][2];
  Overlap overlap[working_count][method_count][2][Increments::kind_count];
  void (*route)(const Slot* routes, std::size_t count, Slot* slots);
  void (*redirect)(const std::uint8_t* flags, bool when, Slot to, std::size_t count, Slot* slots);
  void (*redirect_void[2])(const void* numbers, Slot skipped, Slot to, std::size_t count,
                           Slot* slots);
  void (*nest)(const Slot* inner, Slot first, Slot outer_cells, Slot inner_cells, std::size_t count,
               Slot* outer);
  StoreIndices store_indices[2][4];  // By whether they clamp, and by log2 of the index's size.

  // The kernels of tally.hpp, records.hpp and partition.hpp.
  bool (*all_equal)(const Slot*, std::size_t count, Ahead);
  bool (*slots_repeat)(const void*, std::size_t step, std::size_t count);
  bool (*words_repeat)(const void*, std::size_t step, std::size_t count);
  void (*increment[Increments::kind_count])(const Slot*, const Increments&);
  void (*settle_pairs)(std::uint32_t* pair_counters, std::size_t slots, std::uint32_t* counters);
  void (*tally_sliced)(const Slot*, std::size_t groups, std::byte* planes, std::uint32_t* counters,
                       Ahead);
  void (*settle_sliced)(std::size_t groups, std::byte* planes, std::uint32_t* counters);
  void (*tally_bytes)(const std::byte*, std::size_t step, std::size_t count,
                      std::uint32_t* counters, std::size_t pitch);
  void (*tally_words)(const std::byte*, std::size_t step, std::size_t count,
                      std::uint32_t* counters, std::size_t pitch);
  void (*tally_channels)(const std::byte*, std::size_t channels, std::size_t count,
                         std::uint32_t* const* counters);
  void (*sum_integers)(const Slot*, const void* weights, bool is_unsigned, std::size_t count,
                       WideSum* sums);
  // These two, and all entries for Increments::queued, are null in an instruction set that cannot
  // partition. `partition_bytes` takes a whole block.
  void (*partition_bytes)(const std::byte*, std::size_t step, Queue*, std::uint32_t* counters);
  void (*settle_queue)(Queue&, std::uint32_t* counters);

  // The kernels of measure.hpp. They take integers as stored, and floats in their working type.
  Measure measure[type_count];
  MeasureNearZero measure_near_zero[type_count];

  // The kernels of select.hpp. Floats of fewer than 32 bits must be widened to float32 first.
  // Except in `make_keys`, the first index is 0 for 32-bit keys and 1 for 64-bit keys.
  MakeKeys make_keys[type_count];
  PartitionKeys partition_keys[2];
  // Copies the keys that lie strictly inside the bracket to `kept`, and updates the bracket's
  // counts. Returns the number of keys copied and the number above the bracket. If the second index
  // is true, the keys above the bracket are also moved to the front of `keys`.
  Sides (*keep_between[2][2])(void* keys, std::size_t count, Bracket&, void* kept, Ahead);
  // Gives slot 0 to keys below the range, one slot to each run of 2**shift keys in the range, and
  // the next slot to keys above the range.
  void (*bucket_keys[2])(const void* keys, std::size_t count, KeyLimits, int shift, Slot*, Ahead);
  void (*sort_lanes[2])(void* rows, const Comparator*, std::size_t comparators);
  void (*prefetch)(Ahead, std::size_t values);
};

}  // namespace truebin
