// What every instruction set provides: a table of functions over small blocks of values.
//
// This header is compiled with each set's flags, so it holds plain data and no inline function:
// the linker might keep the AVX-512 copy of one for everybody.
#pragma once

#include <cstddef>
#include <cstdint>

#include "types.hpp"

namespace truebin {

// Values pass through the stages this many at a time, so that they stay in the first-level cache.
inline constexpr std::size_t block_size = 1024;
// Locating may write up to this many slots past the last.
inline constexpr std::size_t block_slack = 64;

// A slot is where a value is tallied: missing, below, each bin in turn, above, skipped.
using Slot = std::uint32_t;
inline constexpr Slot missing_slot = 0;
inline constexpr Slot below_slot = 1;
inline constexpr Slot first_bin_slot = 2;
inline constexpr std::size_t extra_slots = 4;

// The ways to locate a value. The first four start with a guess: floor(x * scale + offset).
enum class Method : std::uint8_t {
  direct,        // The guess is the answer.
  through_zero,  // Compare with the nearest edge, recomputed as guess * step in two terms.
  formula,       // The same, as origin + guess * step.
  lookup,        // Compare with the nearest threshold, fetched from the table.
  scan,          // Compare with every threshold.
  buckets,       // Fetch the slot by the value's top bits, and bisect where those leave a choice.
  search,        // Bisect.
};
inline constexpr int method_count = 7;

// A value's key rises with it, and steps up at every threshold. It is the distance of the value's
// size from `least_size` in units of the last place, inverted below the pivot, plus `bias`. All
// sizes up to `least_size` have one key on either side, so the gap around zero takes no room.
struct BucketParameters {
  double lowest, highest, pivot, least_size;
  std::uint64_t bias;
  int shift;  // Turns a key into its bucket, and a key plus the bucket's entry into a slot.
  // Entries that give the final slot, or `missing_slot` in a bucket with several thresholds.
  const void* final_entries;
  std::int32_t zero_slot;  // If zero lies in such a bucket, as a common value that is spared it.
  // Entries that give the slot from which `window` thresholds are bisected. Either may be null.
  const void* window_entries;
  std::size_t window;
};

// Every number is exact in the working type.
struct LocateParameters {
  const void* thresholds;
  std::size_t size;
  double scale, offset, lowest_guess, highest_guess;
  std::int32_t base;  // The slot of a guess of zero.
  double origin_high, origin_low, step_high, step_low;
  double closed_end;    // The value on the one edge that is closed against the grain; or NaN.
  std::int64_t anchor;  // For int64, what the guess measures x from.
  BucketParameters buckets;
};

struct WideSum {
  std::uint64_t low;
  std::int64_t high;
};

// float64 for float data and int64 for integers (less 2**63 for uint64); empty while low > high.
struct Extent {
  double low, high;
  std::int64_t whole_low, whole_high;
};

// The values nearest to zero, as distances from it less one: in units for integers, and in values
// of the working type for floats. Each is at its largest while there is no such value.
struct NearZero {
  std::uint64_t negative, positive;
  bool any_zero;
};

struct IndexRange {
  std::int32_t lowest, highest;
  bool any_missing;
};

// Bit patterns are counted in place up to this many elements apart, as an image's channels are.
inline constexpr std::size_t max_pattern_step = 4;
// The distance between the copies of a table for bytes: an odd number of cache lines.
inline constexpr std::size_t byte_pitch = 256 + 16;

// Bit-sliced counters: planes of up to 64 bytes for each group of eight slots.
inline constexpr std::size_t plane_bytes = 64;
inline constexpr std::size_t planes_per_group = 5;
inline constexpr std::size_t stripes = 8;
inline constexpr std::size_t word_stripes = 4;
inline constexpr std::size_t weight_stripes = 4;

// The low bits of slots that are alike in all others, while they wait to be counted together.
struct Queue {
  static constexpr std::size_t slots = 64;
  static constexpr std::size_t depth = 5;   // Of the tree of adders.
  static constexpr std::size_t due = 1024;  // The size from which it is counted.

  std::uint8_t bytes[due + block_size + (8 << depth)];
  std::uint8_t planes[depth * plane_bytes];
  alignas(plane_bytes) std::size_t size;
};
inline constexpr std::size_t max_queues = 8;

// Input to prefetch while working on a block. The stages share the next block between them:
// fetched in one burst, it would leave first the processor idle and then the memory.
struct Ahead {
  std::uintptr_t address;
  std::size_t bytes_per_16_values;
};

// What a block of slots still has to add to a table, one cell at a time. That keeps the integer and
// memory units busy and locating the vector units, so the two are best done in one loop.
struct Increments {
  enum Kind : std::uint8_t {
    counts,  // Neighbours go to `stripes` copies of the counters, which are `pitch` apart.
    pairs,   // One increment counts two neighbours, in a square table with rows `pitch` long.
    sums,    // Of float64 `weights`, in `weight_stripes` copies.
    queued,  // A whole block goes to the `queues`, and later to the counters.
    // The rest add float64 `weights`, `values` or both to records, which are striped like sums.
    squares,
    value_sums,
    weighted_sums,
    extremes,
    moments,
    weighted_moments,
  };
  static constexpr int kind_count = weighted_moments + 1;

  std::size_t count;  // Of slots; zero when there is nothing to do.
  Kind kind;
  void* cells;
  std::size_t pitch;
  Ahead ahead;
  const void* weights = nullptr;
  const void* values = nullptr;
  Queue* queues = nullptr;
  std::size_t queue_count = 0;
};

// Adds a point to a record of moments whose centre must move first. The kernels leave that to it.
void add_to_moments(double* record, double value, double weight);

// Both belong to the keys that they enclose.
struct KeyLimits {
  std::int64_t lowest, highest;
};

// Two keys, and how many others have been seen from the first on, and above each.
struct Bracket {
  std::int64_t low, high;
  std::size_t from_low, above_low, above_high;
};

struct Sides {
  std::size_t lower, higher;
};

// A network sorts rows of this many bytes, each lane by itself.
inline constexpr std::size_t lane_bytes = 64;
struct Comparator {
  std::uint16_t first, second;
};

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
  // Locates a whole block, while it carries out the increments of the slots that it replaces.
  using Overlap = void (*)(const LocateParameters&, const void* values, Slot* slots, Ahead,
                           const Increments&);
  using Measure = void (*)(const void* values, const std::uint8_t* dropped, std::size_t count,
                           double headroom, Extent&, Ahead);
  using MeasureNearZero = void (*)(const void* values, const std::uint8_t* dropped,
                                   std::size_t count, NearZero&);
  using StoreIndices = void (*)(const Slot*, std::size_t count, Slot bins, void* to, IndexRange&);

  // Returns how many values are dropped. With flags, which it updates, those get the highest key.
  using MakeKeys = std::size_t (*)(const void* values, std::size_t count, KeyLimits,
                                   std::uint8_t* dropped, void* keys);
  // Moves the lower keys to the front, and copies the higher ones.
  using PartitionKeys = Sides (*)(void* keys, std::size_t count, std::int64_t pivot, void* higher);

  // Load. The first five are indexed by the logarithm of the element's size.
  Pack pack[4];
  PackRows pack_rows[4];
  Transpose transpose[4];
  Swap swap_bytes[4];
  DropSign drop_sign[sign_count][4];
  void (*unpack_bits)(const std::byte* from, std::ptrdiff_t first, std::ptrdiff_t stride,
                      std::size_t count, std::byte* to);
  Widen widen[working_count][type_count];  // Null where the type is the working type already.
  void (*flag_nat)(const std::byte* ticks, std::size_t count, std::uint8_t* flags);
  void (*merge_flags)(const std::uint8_t* flags, bool drop_when, std::size_t count,
                      std::uint8_t* dropped);

  // Locate. Null where a method does not apply.
  Locate locate[working_count][method_count][2];
  Overlap overlap[working_count][method_count][2][Increments::kind_count];
  void (*route)(const Slot* routes, std::size_t count, Slot* slots);
  void (*redirect)(const std::uint8_t* flags, bool when, Slot to, std::size_t count, Slot* slots);
  void (*redirect_void[2])(const void* numbers, Slot skipped, Slot to, std::size_t count,
                           Slot* slots);
  void (*nest)(const Slot* inner, Slot first, Slot outer_cells, Slot inner_cells, std::size_t count,
               Slot* outer);
  StoreIndices store_indices[2][4];  // By whether they clamp, and by size.

  // Tally.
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
  // Null in a set that cannot partition, like all for `queued`. The first takes a whole block.
  void (*partition_bytes)(const std::byte*, std::size_t step, Queue*, std::uint32_t* counters);
  void (*settle_queue)(Queue&, std::uint32_t* counters);

  // Minimum and maximum: of raw integers, and of floats in their working type.
  Measure measure[type_count];
  MeasureNearZero measure_near_zero[type_count];

  // Select. Small floats are widened first. The pairs are for keys of 32 and of 64 bits.
  MakeKeys make_keys[type_count];
  PartitionKeys partition_keys[2];
  // Copies the keys that lie strictly between the two, and returns their number and that of the
  // higher ones. The second of each pair also moves those higher ones to the front.
  Sides (*keep_between[2][2])(void* keys, std::size_t count, Bracket&, void* kept, Ahead);
  // Gives 0 to keys below the range, then a slot to each 2**shift keys, and one more to the rest.
  void (*bucket_keys[2])(const void* keys, std::size_t count, KeyLimits, int shift, Slot*, Ahead);
  void (*sort_lanes[2])(void* rows, const Comparator*, std::size_t comparators);
  void (*prefetch)(Ahead, std::size_t values);
};

}  // namespace truebin
