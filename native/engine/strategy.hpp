// The one place that decides how to tally and on how many threads.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/layout.hpp"
#include "isa/isa.hpp"

namespace truebin {

enum class Strategy : std::uint8_t {
  plain,        // One counter for each slot: for short calls and large tables.
  striped,      // Several copies of the counters, taken in turn in blocks whose slots repeat.
  pairs,        // One counter for each pair of slots.
  sliced,       // Slots as bits, summed by carry-save adders.
  partitioned,  // The same, after they are dealt into queues of 64 slots each.
  patterns,     // 8- and 16-bit values are counted as they are, and located afterwards.
};

// For tallies that each see about `values` values, `width` of them side by side on a thread.
Strategy choose_strategy(const Input& input, std::size_t slots, std::size_t values,
                         std::size_t width, const Isa& isa);

// Whether sums of weights are worth striping. The same for every instruction set, since it
// decides the order of the additions.
bool stripe_weights(std::size_t slots, std::size_t values);
// The same for moments. They need more values, since each stripe has to find its own centres.
bool stripe_moments(std::size_t slots, std::size_t values);

// How many slices may be read together, given the memory that each one's counters take.
std::size_t max_group_width(std::size_t bytes_per_slice);

// A thread that has a slice to itself asks this often whether the call is cancelled.
inline constexpr std::size_t values_between_polls = std::size_t{1} << 16;

struct Schedule {
  std::size_t parts;
  bool split_slices;  // The parts share each group of slices, rather than taking whole ones.
  std::size_t chunk;  // In values of a slice when they are split, else in groups.
  bool repeatable;    // Each part takes the same values on every run and instruction set.
};

// `slots` and `bytes_per_slice` describe the state that each part keeps for a slice. Sums of
// floats depend on their order, and must be `repeatable`.
Schedule choose_schedule(const Layout& layout, std::size_t slots, std::size_t bytes_per_slice,
                         std::size_t threads, const Tuning& tuning, bool repeatable = false);

}  // namespace truebin
