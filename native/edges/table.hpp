// The table of thresholds that a kernel compares values with. Every binning takes this form.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "buffer.hpp"
#include "edges/grid.hpp"
#include "pool.hpp"
#include "types.hpp"

namespace truebin {

inline constexpr std::size_t max_bins = std::size_t{1} << 28;

// A Table holds the thresholds for data of one type. Threshold i is the lowest value past edge i,
// so a value's slot is the number of thresholds that it reaches: 0 below the range, and bins + 1
// above it. The kernels add `below_slot` to that number, to leave room for missing values.
class Table {
 public:
  // Starts a new table for data of `type`. Call `add` for each edge in order, and then `finish`.
  void begin(Type type, std::size_t bins, Closed closed);
  // Adds the threshold of the next edge. If `edge` was rounded, `excess` is the sign of the true
  // edge minus `edge`.
  void add(double edge, int excess = 0);
  // Adds the threshold of the next edge for integer data. For uint64 data, pass the edge minus
  // 2**63.
  void add(const IntegerEdge& edge);
  void finish(const Spacing& spacing, Checkpoint checkpoint);

  // Builds the whole table from bins + 1 ascending edges, none of which is NaN.
  void assign_edges(Type type, std::span<const double> edges, Closed closed, const Spacing& spacing,
                    Checkpoint checkpoint = {});

  // Builds the whole table from thresholds that were computed elsewhere. They are float64 for float
  // data, and otherwise int64 (minus 2**63 for uint64 data). The caller omits thresholds that no
  // value can reach, so `count` may be less than bins + 1.
  void assign_thresholds(Type type, std::size_t bins, const void* thresholds, std::size_t count,
                         const Spacing& spacing, Checkpoint checkpoint = {});

  // Maps each slot to an arbitrary one of `bins` bins. `bin_of_place` is indexed by the number of
  // thresholds that a value reaches, and a negative entry means no bin.
  void route(std::span<const std::int64_t> bin_of_place, std::size_t bins);
  // Returns the map from the slot that the thresholds give to the final slot, or null if no mapping
  // is needed.
  const std::uint32_t* routes() const { return routes_.size() ? routes_.data() : nullptr; }
  std::size_t routed_bins() const { return routes_.size() ? routed_bins_ : bins_; }

  Type type() const { return type_; }
  Working working() const { return working_; }
  Closed closed() const { return closed_; }
  std::size_t bins() const { return bins_; }
  const Spacing& spacing() const { return spacing_; }

  // The table holds only the thresholds that some value can reach, in the working type. Element -1
  // of `thresholds()` may be read.
  std::size_t size() const { return size_; }
  template <class Value>
  const Value* thresholds() const {
    return reinterpret_cast<const Value*>(storage_.data()) + 1;
  }

 private:
  bool next_edge_is_in_lower_bin();
  template <class Value>
  void append(Value threshold);
  template <class Value>
  void append_float(double edge, int excess, bool in_lower_bin);
  template <class Value>
  void add_inner(std::span<const double> edges);
  void narrow_integers(Checkpoint checkpoint);

  Type type_ = Type::float64;
  Working working_ = Working::f64;
  Closed closed_ = Closed::left;
  std::size_t bins_ = 0, routed_bins_ = 0, edges_added_ = 0, size_ = 0;
  Spacing spacing_;
  Buffer<std::byte> storage_;
  Buffer<std::uint32_t> routes_;
};

// next_up and next_down return the adjacent float, without the library call of std::nextafter. The
// argument must be neither NaN nor the infinity in the direction of the step.
template <class Value>
Value next_up(Value value) {
  using Bits = std::conditional_t<sizeof(Value) == 4, std::int32_t, std::int64_t>;
  const auto bits = std::bit_cast<Bits>(value + 0);  // -0 becomes +0.
  return std::bit_cast<Value>(static_cast<Bits>(bits < 0 ? bits - 1 : bits + 1));
}

template <class Value>
Value next_down(Value value) {
  return -next_up(-value);
}

}  // namespace truebin
