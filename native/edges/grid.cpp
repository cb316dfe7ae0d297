// Steps from edge to edge in 104-bit fixed point, carrying the remainder as Bresenham's line
// algorithm does, so rounding ties need no special care. The few edges that fixed point cannot
// decide are computed by BigInt division.
#include "edges/grid.hpp"

#include <algorithm>
#include <cmath>

namespace truebin {
namespace {

using std::int64_t;
using std::uint64_t;

constexpr int low_bits = 52;
constexpr uint64_t low_mask = (uint64_t{1} << low_bits) - 1;
// The bits that an edge may use. A step can be twice as large as any edge, and its `high` part must
// still convert to float64 exactly.
constexpr int walk_bits = 102;
constexpr int rest_bits = 62;

// The fixed-point number high * 2**52 + low + rest / modulus. The Walker holds the modulus.
struct Fixed {
  int64_t high;
  uint64_t low, rest;
};

// A Walker computes start + i * step for i = 0, 1, 2, ... in units of 2**unit. It is exact if the
// common divisor fits in `rest_bits`. Otherwise the remainders are truncated, and `drift_` bounds
// the error that builds up in `steps` steps.
class Walker {
 public:
  Walker(const Ratio& start, const Ratio& step, int unit, std::size_t steps) {
    const Ratio::Multiple first = start.in_units_of(unit);
    const bool truncated = first.divisor.bit_length() > rest_bits;
    modulus_ = truncated ? uint64_t{1} << rest_bits : first.divisor.bits_from(0);
    drift_ = truncated ? steps + 1 : 0;
    at_ = fixed(first);
    step_ = fixed(step.in_units_of(unit));
  }

  const Fixed& at() const { return at_; }
  const Fixed& step() const { return step_; }

  // Returns whether truncating the remainders may have changed the current edge's whole part or
  // hidden its fraction.
  bool in_doubt() const { return drift_ != 0 && (at_.rest == 0 || at_.rest + drift_ > modulus_); }

  void advance() {
    const uint64_t rest = at_.rest + step_.rest;
    const bool carry = rest >= modulus_;
    const uint64_t low = at_.low + step_.low + carry;
    at_ = {at_.high + step_.high + static_cast<int64_t>(low >> low_bits), low & low_mask,
           carry ? rest - modulus_ : rest};
  }

  // Splits `number` into two float64 parts. The high part is rounded to nearest, which keeps the
  // low part small, so that it loses the fewest digits.
  Spacing::Parts parts(const Fixed& number, double unit) const {
    const auto up = static_cast<int64_t>(number.low >> (low_bits - 1));
    const double low = static_cast<double>(static_cast<int64_t>(number.low) - (up << low_bits)) +
                       static_cast<double>(number.rest) / static_cast<double>(modulus_);
    return {static_cast<double>(number.high + up) * 0x1p52 * unit, low * unit};
  }

 private:
  Fixed fixed(const Ratio::Multiple& number) const {
    const uint64_t rest =
        drift_ ? (number.remainder << rest_bits).divide(number.divisor).quotient.bits_from(0)
               : number.remainder.bits_from(0);
    return {static_cast<int64_t>(number.whole.bits_from(low_bits)),
            number.whole.bits_from(0) & low_mask, rest};
  }

  Fixed at_, step_;
  uint64_t modulus_, drift_;
};

// Rounds `number` to `precision`, and returns false if the result cannot be trusted. Setting the
// last bit of an inexact number ("round to odd") makes the one rounding that follows correct,
// provided that the number has at least two more significant bits than the format.
template <Type precision>
bool try_rounding(const Fixed& number, double unit, double& edge) {
  if constexpr (precision == Type::float32) {
    const bool inexact = (number.low | number.rest) != 0;
    edge = static_cast<float>(static_cast<double>(number.high | inexact) * (0x1p52 * unit));
    return std::abs(number.high) > (1 << 26) || !inexact;
  } else {
    const bool inexact = number.rest != 0;
    const auto low = static_cast<int64_t>(number.low | inexact);
    edge = (static_cast<double>(number.high) * 0x1p52 + static_cast<double>(low)) * unit;
    return std::abs(number.high) > (1 << 3) || !inexact;
  }
}

std::size_t index_nearest_zero(double first, double step, std::size_t bins) {
  const double index = -first / step + 0.5;
  return index > 0 ? static_cast<std::size_t>(std::min(index, static_cast<double>(bins))) : 0;
}

IntegerEdge integer_edge(const Ratio& edge) {
  const Ratio::Multiple number = edge.in_units_of(0);
  const bool negative = number.whole.sign() < 0;
  const bool fits = (negative ? number.whole + 1 : number.whole).bit_length() <= 63;
  return {fits       ? IntegerEdge::fits
          : negative ? IntegerEdge::too_low
                     : IntegerEdge::too_high,
          static_cast<int64_t>(number.whole.bits_from(0)), number.remainder.sign() != 0};
}

IntegerEdge integer_edge(const Fixed& edge) {
  const int64_t limit = int64_t{1} << (63 - low_bits);
  return {edge.high < -limit   ? IntegerEdge::too_low
          : edge.high >= limit ? IntegerEdge::too_high
                               : IntegerEdge::fits,
          static_cast<int64_t>(static_cast<uint64_t>(edge.high) << low_bits | edge.low),
          edge.rest != 0};
}

}  // namespace

Spacing Spacing::through(double first, double last, std::size_t bins) {
  const auto count = static_cast<double>(bins);
  const double step =
      std::isfinite(last - first) ? (last - first) / count : last / count - first / count;
  const std::size_t index = index_nearest_zero(first, step, bins);
  const double origin = first + static_cast<double>(index) * step;
  return {index, {origin, 0}, {step, 0}, std::max(std::abs(first), std::abs(last)) * 0x1p-50};
}

Spacing Spacing::through(std::span<const double> edges) {
  std::size_t first = 0, last = edges.size() - 1;
  while (first + 1 < last && std::isinf(edges[first])) ++first;
  while (first + 1 < last && std::isinf(edges[last])) --last;
  Spacing spacing = through(edges[first], edges[last], last - first);
  spacing.origin_index += first;
  return spacing;
}

Grid::Grid(const Exact& lo, const Exact& hi, std::size_t bins, Checkpoint checkpoint)
    : denominator_(static_cast<int64_t>(bins)),
      twos_(std::min(lo.twos, hi.twos)),
      bins_(bins),
      checkpoint_(checkpoint) {
  const int fives = std::min({lo.fives, hi.fives, 0});
  start_ = lo.mantissa_at(twos_, fives);
  span_ = hi.mantissa_at(twos_, fives) - start_;
  start_ *= static_cast<std::uint32_t>(bins);
  denominator_.multiply_by_power_of_five(-fives);
}

Ratio Grid::edge(std::size_t i) const {
  return {start_ + span_ * static_cast<std::uint32_t>(i), denominator_, twos_};
}

// Returns an exponent e such that every edge is less than 2**e in absolute value.
int Grid::magnitude() const {
  const int numerator_bits = std::max(start_.bit_length(), edge(bins_).numerator.bit_length());
  return numerator_bits - denominator_.bit_length() + 1 + twos_;
}

template <Type precision>
Spacing Grid::walk(double* edges) const {
  const FloatFormat& format = info(precision).format;
  const int unit_exponent = magnitude() - walk_bits;
  if (unit_exponent < -1022) {  // Scaling by a subnormal unit would round a second time.
    for (std::size_t i = 0; i <= bins_; ++i) {
      checkpoint_.pass(i);
      edges[i] = edge(i).nearest(format).value;
    }
    return Spacing::through(edges[0], edges[bins_], bins_);
  }
  const double unit = std::ldexp(1.0, unit_exponent);
  Walker walker(edge(0), width(), unit_exponent, bins_);
  const std::size_t origin_index = index_nearest_zero(
      static_cast<double>(walker.at().high), static_cast<double>(walker.step().high), bins_);
  Fixed origin = walker.at();
  for (std::size_t i = 0; i <= bins_; ++i, walker.advance()) {
    checkpoint_.pass(i);
    if (i == origin_index) origin = walker.at();
    if (!try_rounding<precision>(walker.at(), unit, edges[i]) || walker.in_doubt()) {
      edges[i] = edge(i).nearest(format).value;
    }
  }
  return {origin_index, walker.parts(origin, unit), walker.parts(walker.step(), unit),
          0x1p52 * unit};
}

Spacing Grid::round(Type precision, double* edges) const {
  return precision == Type::float32 ? walk<Type::float32>(edges) : walk<Type::float64>(edges);
}

Spacing Grid::spacing() const {
  const auto nearest = [&](std::size_t i) {
    return edge(i).nearest(info(Type::float64).format).value;
  };
  const Spacing rough = Spacing::through(nearest(0), nearest(bins_), bins_);
  const int unit_exponent = magnitude() - walk_bits;
  if (unit_exponent < -1022) return rough;
  const double unit = std::ldexp(1.0, unit_exponent);
  const Walker walker(edge(rough.origin_index), width(), unit_exponent, 0);
  return {rough.origin_index, walker.parts(walker.at(), unit), walker.parts(walker.step(), unit),
          0x1p52 * unit};
}

void Grid::among_integers(const std::function<void(const IntegerEdge&)>& visit) const {
  if (magnitude() > walk_bits) {
    for (std::size_t i = 0; i <= bins_; ++i) {
      checkpoint_.pass(i);
      visit(integer_edge(edge(i)));
    }
    return;
  }
  Walker walker(edge(0), width(), 0, bins_);
  for (std::size_t i = 0; i <= bins_; ++i, walker.advance()) {
    checkpoint_.pass(i);
    visit(walker.in_doubt() ? integer_edge(edge(i)) : integer_edge(walker.at()));
  }
}

}  // namespace truebin
