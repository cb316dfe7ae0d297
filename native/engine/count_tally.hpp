// Counts the slots of one slice on one thread. Each counting strategy has its own type here, and
// `Strategy` describes them.
//
// A strategy's `add` takes a block of slots, and returns the increments that the caller must still
// carry out. Once the caller has done so and has called `settle`, the counters hold all the counts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>

#include "engine/strategy.hpp"
#include "engine/tables.hpp"

namespace truebin {

// A block of slots, and what a strategy needs to count them.
struct SlotBlock {
  const Kernels& kernels;
  const Slot* slots;
  std::size_t count;
  Ahead ahead;
  std::uint32_t* counters;
};

class PlainCounts {
 public:
  Increments add(const SlotBlock& block);
  void settle(const Kernels&, std::uint32_t*) {}
};

class StripedCounts {
 public:
  explicit StripedCounts(std::size_t slots) : copies_(slots, stripes) {}
  Increments add(const SlotBlock& block);
  void settle(const Kernels&, std::uint32_t* counters) { copies_.fold_into(counters); }

 private:
  Copies copies_;
};

class PairCounts {
 public:
  explicit PairCounts(std::size_t slots);
  Increments add(const SlotBlock& block);
  void settle(const Kernels& kernels, std::uint32_t* counters);

 private:
  std::size_t slots_;
  Buffer<std::uint32_t> pairs_;
};

class SlicedCounts {
 public:
  explicit SlicedCounts(std::size_t slots);
  Increments add(const SlotBlock& block);
  void settle(const Kernels& kernels, std::uint32_t* counters);

 private:
  std::size_t groups_;  // The number of groups of eight slots.
  Buffer<std::byte> planes_;
};

class PartitionedCounts {
 public:
  explicit PartitionedCounts(std::size_t slots) : queues_(slots) {}
  Increments add(const SlotBlock& block);
  void settle(const Kernels& kernels, std::uint32_t* counters);

 private:
  Queues queues_;
};

// CountTally owns a 32-bit counter for each slot, and fills the counters by the chosen strategy.
class CountTally {
 public:
  using Cell = std::uint32_t;

  CountTally(std::size_t slots, Strategy strategy, const Kernels& kernels, Checkpoint checkpoint);

  Increments add(const Slot* slots, std::size_t count, Ahead ahead);
  void settle();
  Cell* cells() { return counters_.data(); }

 private:
  const Kernels& kernels_;
  Buffer<Cell> counters_;
  std::variant<PlainCounts, StripedCounts, PairCounts, SlicedCounts, PartitionedCounts> strategy_;
};

}  // namespace truebin
