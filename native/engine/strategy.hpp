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
  partitioned,  // Like `sliced`, after the slots are dealt into queues that cover 64 slots each.
  patterns,     // 8- and 16-bit values are counted as they are, and located afterwards.
};

// Chooses the strategy for tallies that each see about `values` values. A thread has `width` such
// tallies at once, one for each slice of a group.
Strategy choose_strategy(const Input& input, std::size_t slots, std::size_t values,
                         std::size_t width, const Isa& isa);

// Returns whether sums of weights are worth striping, that is, spreading over several copies of the
// table. The answer is the same for every instruction set, since it decides the order of the
// additions.
bool stripe_weights(std::size_t slots, std::size_t values);
// Returns whether moments are worth striping. They need more values than sums do, since each copy
// has to find its own centres.
bool stripe_moments(std::size_t slots, std::size_t values);

// Returns how many slices may be read together, given the memory that one slice's counters take.
std::size_t max_group_width(std::size_t bytes_per_slice);

// A thread that has a slice to itself checks for cancellation after this many values.
inline constexpr std::size_t values_between_polls = std::size_t{1} << 16;

// A Schedule says how the work of a call is divided into parts, each of which runs on one thread.
struct Schedule {
  std::size_t parts;
  bool split_slices;  // The parts share each group of slices, rather than taking whole ones.
  std::size_t chunk;  // The work taken at a time: values of a slice if split, else groups.
  bool repeatable;    // Each part takes the same values on every run and instruction set.
};

// Chooses the number of parts and how they share the work. `slots` and `bytes_per_slice` describe
// the state that each part keeps for a slice. Sums of floats need a `repeatable` schedule, since
// they depend on the order of the additions.
Schedule choose_schedule(const Layout& layout, std::size_t slots, std::size_t bytes_per_slice,
                         std::size_t threads, const Tuning& tuning, bool repeatable = false);

}  // namespace truebin
