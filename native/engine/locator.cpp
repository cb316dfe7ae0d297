// Tries the methods of locating from fastest to slowest, and takes the first that is proven right
// for the table.
//
// Every method that guesses is monotone in the value. So if the real kernel puts each threshold,
// and the value just below it, on the correct side of that threshold, the kernel is right for all
// values. No error analysis is relied on.
#include "engine/locator.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/buckets.hpp"

namespace truebin {
namespace {

// A Chooser picks the method for a table whose working type is `Value`, and fills in the parameters
// of the method's kernel.
template <class Value>
class Chooser {
 public:
  Chooser(const Table& table, const Isa& isa, LocateParameters& parameters, Checkpoint checkpoint)
      : table_(table),
        isa_(isa),
        thresholds_(table.thresholds<Value>()),
        size_(table.size()),
        reached_by_all_(static_cast<std::size_t>(
            std::find_if(thresholds_, thresholds_ + size_, has_predecessor) - thresholds_)),
        whole_values_(!is_float(table.type())),
        p_(parameters),
        checkpoint_(checkpoint) {
    p_.thresholds = thresholds_;
    p_.size = size_;
  }

  Kernels::Locate kernel(Method method) const {
    return isa_.kernels.locate[static_cast<int>(table_.working())][static_cast<int>(method)]
                              [static_cast<int>(table_.closed())];
  }

  Method choose() {
    const int forced = isa_.tuning.forced_method;
    if (forced >= 0 && works(static_cast<Method>(forced))) return static_cast<Method>(forced);
    if (direct_may_work() && works(Method::direct)) return Method::direct;
    for (const Method method : {Method::through_zero, Method::formula, Method::lookup}) {
      if (works(method)) return method;
    }
    if (size_ <= isa_.tuning.scan_max_thresholds && works(Method::scan)) return Method::scan;
    return works(Method::buckets) ? Method::buckets : Method::search;
  }

  const std::shared_ptr<const void>& entries() const { return entries_; }

 private:
  static constexpr bool floating = std::is_floating_point_v<Value>;
  using Real = std::conditional_t<floating, Value, double>;
  static double rounded(double number) { return static_cast<Real>(number); }

  double step() const { return table_.spacing().step.high + table_.spacing().step.low; }
  double origin() const { return table_.spacing().origin.high + table_.spacing().origin.low; }

  bool direct_may_work() const {
    int exponent;
    return whole_values_ || std::frexp(step(), &exponent) == 0.5;
  }

  // Sets the parameters for a method, and returns whether the method is right for this table.
  bool works(Method method) {
    if (!kernel(method)) return false;
    if (method == Method::scan || method == Method::search) return true;
    if (size_ == reached_by_all_) return false;
    if constexpr (!floating) {
      return aim_from_anchor() && proven(method);
    } else if (method == Method::buckets) {
      entries_ = fill_buckets<Value>({thresholds_, size_}, p_.buckets, checkpoint_);
      return entries_ && proven(method);
    } else if (method == Method::lookup) {
      return aim(0.5, size_ - 1) && proven(method);
    } else if (method == Method::direct) {
      // If the bounds are multiples of 0.5, an integer is either on an edge or at least 0.5 / bins
      // away from it. The guess is shifted by half that distance, to tell the two cases apart.
      const double margin =
          whole_values_ ? 0.25 / (step() * static_cast<double>(table_.bins())) : 0;
      const double bias = table_.closed() == Closed::left ? margin : -margin;
      return aim(1 + bias, size_) && proven_with_closed_end(method);
    } else {
      return aim(0.5, size_ - 1) && recomputation_works(method);
    }
  }

  // Sets up the guess as floor((x - origin) / step + shift), with the whole part of `shift` moved
  // into the base slot. The guess is clamped to at most `most` thresholds reached. Returns false if
  // the working type cannot hold the scale or the offset.
  bool aim(double shift, std::size_t most) {
    const double whole_shift = std::round(shift - 0.25);
    const double zero_guess = static_cast<double>(table_.spacing().origin_index) + whole_shift;
    p_.scale = rounded(1 / step());
    p_.offset = rounded(shift - whole_shift - origin() * p_.scale);
    p_.lowest_guess = static_cast<double>(reached_by_all_) - zero_guess;
    p_.highest_guess = static_cast<double>(most) - zero_guess;
    if (!(p_.scale > 0 && std::isfinite(p_.scale) && std::isfinite(p_.offset))) return false;
    p_.base = static_cast<std::int32_t>(zero_guess + below_slot);
    return true;
  }

  // Sets up the guess for int64 values, which are measured from an anchor: the first threshold that
  // some value lies below.
  bool aim_from_anchor() {
    const std::size_t passed = reached_by_all_;
    const Value* anchor = thresholds_ + passed;
    const auto span =
        static_cast<std::uint64_t>(thresholds_[size_ - 1]) - static_cast<std::uint64_t>(*anchor);
    p_.anchor = *anchor;
    p_.highest_guess = static_cast<double>(size_ - 1 - passed);
    p_.scale = span == 0 ? 1 : p_.highest_guess / static_cast<double>(span);
    p_.offset = 0.5;
    p_.lowest_guess = 0;
    p_.base = static_cast<std::int32_t>(passed + below_slot);
    return true;
  }

  // Sets up `through_zero` or `formula`, which recompute the nearest edge from the high and low
  // parts of the origin and the step. Returns whether the method is then proven right.
  bool recomputation_works(Method method) {
    const Spacing& spacing = table_.spacing();
    if (method == Method::through_zero) {
      if (origin() != 0) return false;
      p_.step_high = rounded(step());
      p_.origin_high = 0;
    } else {
      // With both high parts rounded to this quantum, origin_high + guess * step_high is exact.
      const double quantum = spacing.quantum * (sizeof(Value) == 4 ? 0x1p28 : 1);
      p_.step_high = rounded(std::rint(spacing.step.high / quantum) * quantum);
      p_.origin_high = rounded(std::rint(spacing.origin.high / quantum) * quantum);
    }
    p_.origin_low = rounded(spacing.origin.high - p_.origin_high + spacing.origin.low);
    const auto step_low = static_cast<Value>(spacing.step.high - p_.step_high + spacing.step.low);
    if (!std::isfinite(step_low)) return false;
    // An edge on a rounding tie needs its low part exactly, which a neighbour of step_low may give.
    for (const Value candidate : {step_low, next_up(step_low), next_down(step_low)}) {
      p_.step_low = candidate;
      if (proven_with_closed_end(method)) return true;
    }
    return false;
  }

  static bool has_predecessor(Value x) {
    return x > (floating ? -std::numeric_limits<Value>::infinity()
                         : std::numeric_limits<Value>::lowest());
  }

  Value predecessor(Value x) const {
    if constexpr (floating) {
      if (!whole_values_) return next_down(x);
    }
    return x - 1;
  }

  // Runs the method's kernel on each threshold and on the value just below it. Returns whether each
  // of these values lands on the correct side of its threshold.
  bool proven(Method method) const {
    constexpr std::size_t batch = 256;
    Value below[batch];
    Slot at_slots[batch + block_slack], below_slots[batch + block_slack];
    // The thresholds that every value reaches are all equal, so checking the last one is enough.
    if (reached_by_all_ > 0 && !places_rightly(method, thresholds_[reached_by_all_ - 1]))
      return false;
    for (std::size_t start = reached_by_all_; start < size_; start += batch) {
      checkpoint_.pass(start / batch);
      const std::size_t count = std::min(batch, size_ - start);
      for (std::size_t i = 0; i < count; ++i) below[i] = predecessor(thresholds_[start + i]);
      kernel(method)(p_, thresholds_ + start, count, at_slots, {});
      kernel(method)(p_, below, count, below_slots, {});
      int wrong = 0;
      for (Slot i = 0; i < count; ++i) {
        const auto slot_before = static_cast<Slot>(start) + i + below_slot;
        wrong |= (at_slots[i] <= slot_before) | (below_slots[i] > slot_before);
      }
      if (wrong) return false;
    }
    return true;
  }

  // Proves a method that computes its edges. One outer edge is closed on the opposite side from all
  // other edges, so the kernel may have to move the value on that edge into the outer bin. This is
  // the only break in monotony, so the values on both sides of it are checked too.
  bool proven_with_closed_end(Method method) {
    const bool left = table_.closed() == Closed::left;
    const Value outer = thresholds_[left ? size_ - 1 : reached_by_all_];
    if (!(std::abs(outer) < std::numeric_limits<Value>::max())) return false;
    const Value end = left ? predecessor(outer) : outer;
    p_.closed_end = std::numeric_limits<double>::quiet_NaN();
    if (!places_rightly(method, end)) p_.closed_end = end;
    return places_rightly(method, end) &&
           places_rightly(method, left ? predecessor(end) : -predecessor(-end)) && proven(method);
  }

  bool places_rightly(Method method, Value x) const {
    Slot slots[1 + block_slack];
    kernel(method)(p_, &x, 1, slots, {});
    return slots[0] - below_slot ==
           std::upper_bound(thresholds_, thresholds_ + size_, x) - thresholds_;
  }

  const Table& table_;
  const Isa& isa_;
  const Value* thresholds_;
  std::size_t size_, reached_by_all_;
  bool whole_values_;
  LocateParameters& p_;
  Checkpoint checkpoint_;
  std::shared_ptr<const void> entries_;
};

}  // namespace

Locator::Locator(const Table& table, const Isa& isa, Checkpoint checkpoint)
    : type_(table.type()),
      bins_(static_cast<Slot>(table.routed_bins())),
      float8_(float8_values(table.type())),
      routes_(table.routes()),
      route_(isa.kernels.route),
      widen_(isa.kernels.widen[static_cast<int>(table.working())][static_cast<int>(table.type())]) {
  const auto adopt = [this](auto chooser) {
    method_ = chooser.choose();
    locate_ = chooser.kernel(method_);
    entries_ = chooser.entries();
  };
  switch (table.working()) {
    case Working::f32: adopt(Chooser<float>(table, isa, parameters_, checkpoint)); break;
    case Working::f64: adopt(Chooser<double>(table, isa, parameters_, checkpoint)); break;
    case Working::i64: adopt(Chooser<std::int64_t>(table, isa, parameters_, checkpoint)); break;
  }
  // A kernel that bisects cannot overlap with a tally.
  if (method_ == Method::buckets && parameters_.buckets.window_entries) return;
  overlap_ = isa.kernels.overlap[static_cast<int>(table.working())][static_cast<int>(method_)]
                                [static_cast<int>(table.closed())];
}

}  // namespace truebin
