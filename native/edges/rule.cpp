// Applies the exact rule: chooses the precision of the edges, moves the outer edges to cover
// clipped data, and makes a range for constant data.
#include "edges/rule.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace truebin {
namespace {

double nearest_double(const Ratio& number) {
  return number.nearest(info(Type::float64).format).value;
}

class Rule {
 public:
  Rule(Type type, std::size_t bins, Closed closed, Edges& edges, Table& table,
       Checkpoint checkpoint)
      : type_(type),
        bins_(bins),
        closed_(closed),
        edges_(edges),
        table_(table),
        checkpoint_(checkpoint) {
    edges.values.resize(bins + 1);
  }

  // Uses the narrowest precision that keeps the edges finite and distinct: float32 (for float32
  // data), then float64, then no rounding. Edges are never rounded for times, or for integer data
  // between whole bounds.
  void apply(const Bound& lo, const Bound& hi) {
    if (!is_float(type_)) {
      const Exact first = lo.as_typed(Type::float64), last = hi.as_typed(Type::float64);
      if (first.is_whole() && last.is_whole() && (last - first).mantissa.sign() > 0) {
        return compare_integers_exactly(first, last);
      }
      if (is_time(type_)) return compare_integers_exactly(lo.exact(), hi.exact());
    }
    if (type_ == Type::float32 && try_rounded(lo, hi, Type::float32)) return;
    if (try_rounded(lo, hi, Type::float64)) return;
    if (is_float(type_)) return compare_floats_exactly(lo, hi);
    compare_integers_exactly(lo.exact(), hi.exact());
  }

  // Makes bins for constant data, over centre ± 0.5. The half-width is doubled until the edges that
  // the caller sees are distinct.
  void apply_around(const Exact& centre) {
    const bool times = is_time(type_);
    const double resolution = times ? 1 : std::abs(nearest_double(centre.ratio())) * 0x1p-53;
    const double surely_too_narrow = resolution * static_cast<double>(bins_) / 8;
    for (int twos = surely_too_narrow > 1 ? std::ilogb(surely_too_narrow) : -1;; ++twos) {
      const Exact half{1, twos, 0};
      Exact lo = centre - half, hi = centre + half;
      // At the very end of the type there is room on one side only.
      if (!can_be_shown(hi)) lo = lo - half, hi = centre;
      if (!can_be_shown(lo)) lo = centre, hi = hi + half;
      apply(Bound(lo), Bound(hi));
      if (times ? strictly_ascending(edges_.ticks) : strictly_ascending(edges_.values)) return;
    }
  }

 private:
  template <class Value>
  bool strictly_ascending(const Buffer<Value>& edges) const {
    bool ascending = true;
    checkpoint_.in_stretches(bins_, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) ascending &= edges[i] < edges[i + 1];
    });
    return ascending;
  }

  // Returns whether `edge` fits the type of the returned edges: float64, or int64 for times.
  bool can_be_shown(const Exact& edge) const {
    if (!is_time(type_)) return std::isfinite(nearest_double(edge.ratio()));
    const auto magnitude =
        (edge.mantissa.sign() < 0 ? edge : Exact{} - edge).ratio().in_units_of(0);
    return magnitude.whole.bit_length() <= 63;
  }

  // Builds the table from edges rounded to `precision`. Returns false if they overflow or do not
  // strictly ascend.
  bool try_rounded(const Bound& lo, const Bound& hi, Type precision) {
    const Grid grid(lo.as_typed(precision), hi.as_typed(precision), bins_, checkpoint_);
    if (!grid.ascends()) return false;
    Buffer<double>& values = edges_.values;
    const Spacing spacing = grid.round(precision, values.data());
    if (std::isinf(values[0]) || std::isinf(values[bins_]) || !strictly_ascending(values)) {
      return false;
    }
    if (is_float(type_)) move_outer_edges(lo.as_stored(type_), hi.as_stored(type_));
    edges_.single = precision == Type::float32;
    edges_.exact_width = std::numeric_limits<double>::quiet_NaN();
    table_.assign_edges(type_, {values.data(), values.size()}, closed_, spacing, checkpoint_);
    return true;
  }

  // Widens the range to the bounds as the data's type stores them, so that clipped data is counted.
  void move_outer_edges(double stored_lo, double stored_hi) {
    edges_.values[0] = std::min(edges_.values[0], stored_lo);
    edges_.values[bins_] = std::max(edges_.values[bins_], stored_hi);
  }

  void compare_floats_exactly(const Bound& lo, const Bound& hi) {
    const Grid grid(lo.exact(), hi.exact(), bins_, checkpoint_);
    const double stored_lo = lo.as_stored(type_), stored_hi = hi.as_stored(type_);
    table_.begin(type_, bins_, closed_);
    for (std::size_t i = 0; i <= bins_; ++i) {
      checkpoint_.pass(i);
      Rounded edge = grid.edge(i).nearest(info(Type::float64).format);
      if (i == 0 && stored_lo <= edge.value && (stored_lo < edge.value || edge.excess > 0)) {
        edge = {stored_lo, 0};
      }
      if (i == bins_ && stored_hi >= edge.value && (stored_hi > edge.value || edge.excess < 0)) {
        edge = {stored_hi, 0};
      }
      edges_.values[i] = edge.value;
      table_.add(edge.value, edge.excess);
    }
    finish_exactly(grid, Spacing::through(edges_.values[0], edges_.values[bins_], bins_));
  }

  void compare_integers_exactly(const Exact& lo, const Exact& hi) {
    const bool times = is_time(type_);
    if (times) edges_.ticks.resize(bins_ + 1);
    table_.begin(type_, bins_, closed_);
    const Exact shift{type_ == Type::uint64, 63, 0};
    std::size_t i = 0;
    Grid(lo - shift, hi - shift, bins_, checkpoint_).among_integers([&](const IntegerEdge& edge) {
      table_.add(edge);
      if (times) edges_.ticks[i++] = tick_of(edge);
    });
    const Grid grid(lo, hi, bins_, checkpoint_);
    finish_exactly(grid, grid.round(Type::float64, edges_.values.data()));
  }

  // Rounds an edge to a whole tick, in the direction that leaves every time on the same side of it.
  std::int64_t tick_of(const IntegerEdge& edge) const {
    const bool up = edge.has_fraction && closed_ == Closed::left;
    if (edge.place != IntegerEdge::fits || (up && edge.whole == INT64_MAX)) {
      throw std::invalid_argument("range reaches beyond the times that 64 bits can hold");
    }
    return edge.whole + up;
  }

  void finish_exactly(const Grid& grid, const Spacing& spacing) {
    edges_.single = false;
    edges_.exact_width = nearest_double(grid.width());
    table_.finish(spacing, checkpoint_);
  }

  Type type_;
  std::size_t bins_;
  Closed closed_;
  Edges& edges_;
  Table& table_;
  Checkpoint checkpoint_;
};

}  // namespace

void apply_rule(Type type, const Bound& lo, const Bound& hi, std::size_t bins, Closed closed,
                Edges& edges, Table& table, Checkpoint checkpoint) {
  if (bins < 1 || bins > max_bins) throw std::invalid_argument("bins must be from 1 to 2**28");
  const int order = (hi.exact() - lo.exact()).mantissa.sign();
  if (order < 0) throw std::invalid_argument("range must have lo <= hi");
  Rule rule(type, bins, closed, edges, table, checkpoint);
  order == 0 ? rule.apply_around(lo.exact()) : rule.apply(lo, hi);
}

}  // namespace truebin
