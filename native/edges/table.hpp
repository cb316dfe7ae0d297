// The thresholds that a kernel compares values with: the one form that every binning takes.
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

// Threshold i is the lowest value past edge i, so a value's place is the number of thresholds
// that it reaches: none below the range, bins + 1 above it.
class Table {
 public:
  // Starts over for data of `type`. The thresholds follow, one for each edge, in order.
  void begin(Type type, std::size_t bins, Closed closed);
  // `excess` is the sign of the true edge minus `edge`.
  void add(double edge, int excess = 0);
  // For integer data; of uint64 data the edge is given less 2**63.
  void add(const IntegerEdge& edge);
  void finish(const Spacing& spacing, Checkpoint checkpoint);

  // All three steps for bins + 1 ascending edges, none of them NaN.
  void assign_edges(Type type, std::span<const double> edges, Closed closed, const Spacing& spacing,
                    Checkpoint checkpoint = {});

  // Takes thresholds that were found elsewhere: float64 for float data, else int64 (less 2**63
  // for uint64 data). Those that no value reaches are left out.
  void assign_thresholds(Type type, std::size_t bins, const void* thresholds, std::size_t count,
                         const Spacing& spacing, Checkpoint checkpoint = {});

  // Gives each place a bin of its own choosing, among `bins`, or none for a negative number.
  void route(std::span<const std::int64_t> bin_of_place, std::size_t bins);
  // The slot that a value finally gets, by the one that the thresholds give it; or null.
  const std::uint32_t* routes() const { return routes_.size() ? routes_.data() : nullptr; }
  std::size_t routed_bins() const { return routes_.size() ? routed_bins_ : bins_; }

  Type type() const { return type_; }
  Working working() const { return working_; }
  Closed closed() const { return closed_; }
  std::size_t bins() const { return bins_; }
  const Spacing& spacing() const { return spacing_; }

  // The thresholds that some value can reach, in the working type. Element -1 may be read.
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

// The neighbours of a float, without the library call. Neither takes NaN or its own infinity.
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
