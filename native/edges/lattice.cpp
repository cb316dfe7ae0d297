// Finds the lattice that holds a minimum and a maximum, and builds its thresholds, all exactly.
#include "edges/lattice.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace truebin {
namespace {

constexpr int finest_exponent = -1074;
constexpr double huge = 0x1p1020;

// Returns the smallest e with 2**e >= |number|, or `finest_exponent` for zero.
int exponent_reaching(const Exact& number) {
  if (number.mantissa.sign() == 0) return finest_exponent;
  const BigInt magnitude = number.mantissa.sign() < 0 ? -number.mantissa : number.mantissa;
  return (magnitude - 1).bit_length() + number.twos;
}

// Returns the index of the cell of width 2**exponent that holds `value`. Cell 0 starts at zero.
std::int64_t cell_of(const Exact& value, int exponent, Closed closed) {
  const int sign = value.mantissa.sign();
  if (sign == 0 || exponent_reaching(value) < exponent) {
    return sign < 0 || (sign == 0 && closed == Closed::right) ? -1 : 0;
  }
  const Ratio::Multiple cells = value.ratio().in_units_of(exponent);
  const bool closes_the_cell_below = closed == Closed::right && cells.remainder.sign() == 0;
  return static_cast<std::int64_t>(cells.whole.bits_from(0)) - closes_the_cell_below;
}

}  // namespace

Lattice Lattice::holding(const Exact& lowest, const Exact& highest, std::size_t bins, Closed closed,
                         bool from_zero) {
  const int largest = std::max(exponent_reaching(lowest), exponent_reaching(highest));
  const int too_fine =
      exponent_reaching(highest - lowest) - static_cast<int>(std::bit_width(bins)) - 1;
  for (int exponent = std::max({finest_exponent, largest - 52, too_fine});; ++exponent) {
    const std::int64_t first = from_zero ? 0 : cell_of(lowest, exponent, closed);
    const std::int64_t in_use = std::max(cell_of(highest, exponent, closed), first) - first + 1;
    if (in_use <= static_cast<std::int64_t>(bins)) return {first, exponent, in_use};
  }
}

void apply_lattice(Type type, double low, double high, std::size_t bins, Closed closed,
                   Edges& edges, Table& table, Checkpoint checkpoint) {
  const double step = (high - low) / static_cast<double>(bins);
  const Spacing spacing = Spacing::through(low, high, bins);
  edges.values.resize(bins + 1);
  edges.single = false;
  edges.exact_width = std::numeric_limits<double>::quiet_NaN();
  double* const values = edges.values.data();
  checkpoint.in_stretches(bins + 1, [&](std::size_t begin, std::size_t end) {
    for (auto i = static_cast<int>(begin); i < static_cast<int>(end); ++i)
      values[i] = low + i * step;
  });
  if (!is_float(type) || std::max(-low, high) < huge) {
    return table.assign_edges(type, {values, bins + 1}, closed, spacing, checkpoint);
  }
  Buffer<double> thresholds;
  thresholds.resize(bins + 1);
  for (std::size_t i = 0; i <= bins; ++i) {
    checkpoint.pass(i);
    const double past = closed == Closed::right && i > 0 ? next_up(values[i]) : values[i];
    thresholds[i] = std::clamp(past, next_up(-huge), huge);
  }
  table.assign_thresholds(type, bins, thresholds.data(), bins + 1, spacing, checkpoint);
}

}  // namespace truebin
