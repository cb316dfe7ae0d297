// Turns edges into thresholds of the narrowest working type that loses nothing.
#include "edges/table.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/kernels.hpp"

namespace truebin {
namespace {

using std::int64_t;

// With more bins than this, a float32 guess of a value's bin can be off by half a bin.
constexpr std::size_t max_float32_bins = std::size_t{1} << 21;

IntegerEdge integer_edge(double edge, Type type) {
  const bool shifted = type == Type::uint64;
  if (edge < (shifted ? 0 : -0x1p63)) return {IntegerEdge::too_low, 0, false};
  if (edge >= (shifted ? 0x1p64 : 0x1p63)) return {IntegerEdge::too_high, 0, false};
  if (shifted) {
    const auto whole = static_cast<std::uint64_t>(edge);
    return {IntegerEdge::fits, static_cast<int64_t>(whole ^ std::uint64_t{1} << 63),
            static_cast<double>(whole) != edge};
  }
  const auto truncated = static_cast<int64_t>(edge);
  const auto back = static_cast<double>(truncated);
  return {IntegerEdge::fits, truncated - (back > edge), back != edge};
}

}  // namespace

void Table::begin(Type type, std::size_t bins, Closed closed) {
  type_ = type;
  bins_ = bins;
  closed_ = closed;
  edges_added_ = size_ = 0;
  working_ = !is_float(type)                                    ? Working::i64
             : type == Type::float64 || bins > max_float32_bins ? Working::f64
                                                                : Working::f32;
  storage_.resize((bins + 2) * (working_ == Working::f32 ? 4 : 8));
  std::memset(storage_.data(), 0, 8);
}

// Advances to the next edge, and returns whether a value exactly on that edge belongs to the bin
// below it. Both outer edges belong to the range.
inline bool Table::next_edge_is_in_lower_bin() {
  const std::size_t i = edges_added_++;
  return closed_ == Closed::left ? i == bins_ : i != 0;
}

template <class Value>
inline void Table::append(Value threshold) {
  reinterpret_cast<Value*>(storage_.data())[++size_] = threshold;
}

template <class Value>
inline void Table::append_float(double edge, int excess, bool in_lower_bin) {
  const auto near = static_cast<Value>(edge);
  const bool past = near > edge || (near == edge && (excess < 0 || (excess == 0 && !in_lower_bin)));
  if (past) {
    append(near);
  } else if (near < std::numeric_limits<Value>::infinity()) {
    append(next_up(near));
  }
}

// Does the work of `add` for many inner edges, in loops that vectorise. The edges must be far from
// overflow.
template <class Value>
void Table::add_inner(std::span<const double> edges) {
  Value* to = reinterpret_cast<Value*>(storage_.data()) + 1 + size_;
  int inexact = 0;
  for (std::size_t i = 0; i < edges.size(); ++i) to[i] = static_cast<Value>(edges[i]);
  for (std::size_t i = 0; i < edges.size() && sizeof(Value) == 4; ++i) inexact |= to[i] != edges[i];
  for (std::size_t i = 0; i < edges.size() && (inexact || closed_ == Closed::right); ++i) {
    if (to[i] < edges[i] || (to[i] == edges[i] && closed_ == Closed::right)) to[i] = next_up(to[i]);
  }
  size_ += edges.size();
  edges_added_ += edges.size();
}

void Table::add(double edge, int excess) {
  switch (working_) {
    case Working::f32: return append_float<float>(edge, excess, next_edge_is_in_lower_bin());
    case Working::f64: return append_float<double>(edge, excess, next_edge_is_in_lower_bin());
    case Working::i64: return add(integer_edge(edge, type_));
  }
}

void Table::add(const IntegerEdge& edge) {
  const bool above_floor = next_edge_is_in_lower_bin() || edge.has_fraction;
  if (edge.place == IntegerEdge::too_low) {
    append(INT64_MIN);
  } else if (edge.place == IntegerEdge::fits && !(above_floor && edge.whole == INT64_MAX)) {
    append<int64_t>(edge.whole + above_floor);
  }
}

// Converts int64 thresholds to floats if all of them are small. Converting integers to floats keeps
// their order and is exact for small ones, so the faster float kernels then give the same slots.
void Table::narrow_integers(Checkpoint checkpoint) {
  if (size_ == 0) return;
  const auto value_of = [shifted = type_ == Type::uint64](int64_t threshold) {
    return shifted
               ? static_cast<double>(static_cast<std::uint64_t>(threshold) ^ std::uint64_t{1} << 63)
               : static_cast<double>(threshold);
  };
  const int64_t* whole = thresholds<int64_t>();
  const double largest =
      std::max(std::abs(value_of(whole[0])), std::abs(value_of(whole[size_ - 1])));
  if (largest >= 0x1p53) return;
  const bool single = largest < 0x1p24 && bins_ <= max_float32_bins;
  working_ = single ? Working::f32 : Working::f64;
  std::byte* bytes = storage_.data();
  for (std::size_t i = 1; i <= size_; ++i) {  // In place, so the types may alias only as bytes.
    checkpoint.pass(i);
    int64_t threshold;
    std::memcpy(&threshold, bytes + 8 * i, 8);
    const double wide = value_of(threshold);
    const auto narrow = static_cast<float>(wide);
    single ? std::memcpy(bytes + 4 * i, &narrow, 4) : std::memcpy(bytes + 8 * i, &wide, 8);
  }
}

void Table::finish(const Spacing& spacing, Checkpoint checkpoint) {
  spacing_ = spacing;
  if (working_ == Working::i64) narrow_integers(checkpoint);
}

void Table::assign_edges(Type type, std::span<const double> edges, Closed closed,
                         const Spacing& spacing, Checkpoint checkpoint) {
  begin(type, edges.size() - 1, closed);
  if (working_ == Working::i64 || !(std::max(-edges.front(), edges.back()) < 0x1p127)) {
    for (std::size_t i = 0; i < edges.size(); ++i) {
      checkpoint.pass(i);
      add(edges[i]);
    }
  } else {
    add(edges.front());
    checkpoint.in_stretches(bins_ - 1, [&](std::size_t first, std::size_t last) {
      const std::span<const double> inner = edges.subspan(1 + first, last - first);
      working_ == Working::f32 ? add_inner<float>(inner) : add_inner<double>(inner);
    });
    add(edges.back());
  }
  finish(spacing, checkpoint);
}

void Table::assign_thresholds(Type type, std::size_t bins, const void* thresholds,
                              std::size_t count, const Spacing& spacing, Checkpoint checkpoint) {
  begin(type, bins, Closed::left);
  for (std::size_t i = 0; i < count; ++i) {
    checkpoint.pass(i);
    switch (working_) {
      case Working::f32:
        append_float<float>(static_cast<const double*>(thresholds)[i], 0, false);
        break;
      case Working::f64: append(static_cast<const double*>(thresholds)[i]); break;
      case Working::i64: append(static_cast<const int64_t*>(thresholds)[i]); break;
    }
  }
  finish(spacing, checkpoint);
}

void Table::route(std::span<const int64_t> bin_of_place, std::size_t bins) {
  // Labels are usually in the order of their codes, and then the slots need no mapping.
  bool is_plain = bins == bins_ && bin_of_place.size() == bins + 2 && bin_of_place.back() < 0;
  for (std::size_t place = 0; is_plain && place <= bins; ++place)
    is_plain = bin_of_place[place] == static_cast<int64_t>(place) - 1;
  if (is_plain) return;
  routed_bins_ = bins;
  routes_.resize(below_slot + bin_of_place.size());
  routes_[missing_slot] = missing_slot;
  std::transform(
      bin_of_place.begin(), bin_of_place.end(), routes_.data() + below_slot,
      [](int64_t bin) { return bin < 0 ? below_slot : static_cast<Slot>(first_bin_slot + bin); });
}

}  // namespace truebin
