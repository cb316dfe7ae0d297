// Makes one pass that counts keys in windows. Threads take whole slices, or share each slice.
#include "engine/windows.hpp"

#include <cmath>
#include <stdexcept>

#include "engine/merge.hpp"
#include "engine/strategy.hpp"

namespace truebin {
namespace {

using std::int64_t;
using std::size_t;
using std::uint64_t;

// IntegerSum adds integers that are not negative, and throws if the sum overflows int64.
struct IntegerSum {
  using Number = int64_t;
  uint64_t sum = 0;

  void add(int64_t number) {
    sum += static_cast<uint64_t>(number);
    if (sum >> 63) [[unlikely]]
      require_int64(false);
  }
  int64_t total() const { return static_cast<int64_t>(sum); }
};

// FloatSum adds floats that are not negative, by Neumaier's compensated summation.
struct FloatSum {
  using Number = double;
  double sum = 0, error = 0;

  void add(double number) {
    const double next = sum + number;
    error += (std::max(sum, number) - next) + std::min(sum, number);
    sum = next;
  }
  double total() const { return sum + error; }
};

// A WindowCounter holds one thread's sums for the buckets of one slice.
template <class Key, class Sum>
class WindowCounter {
 public:
  using Number = typename Sum::Number;

  WindowCounter(const WindowCount& request, const Layout& layout, const Kernels& kernels)
      : request_(request),
        kernels_(kernels),
        reader_(request.ranked, layout, kernels),
        length_(layout.length()),
        per_slice_(request.ranked.bins() * request.windows),
        sums_(per_slice_ << request.bits) {
    if (request.ranked.input.weights)
      weights_.emplace(*request.ranked.input.weights, layout, kernels);
  }

  void add(const Block& block) {
    const auto points = reader_.read_points(block);
    if (weights_) load_weights(block);
    const size_t windows = request_.windows;
    const int bits = request_.bits, shift = request_.shift;
    const int64_t* starts = request_.starts + block.group.slice(0) * per_slice_;
    bool* is_inside = request_.is_inside;
    if (is_inside) is_inside += block.group.slice(0) * length_ + block.begin;
    for (size_t i = 0; i < points.count; ++i) {
      const size_t place = points.places ? points.places[i] : i;
      const Number weight = weights_ ? loaded_[place] : 1;
      if (!(weight >= 0 && weight <= std::numeric_limits<Number>::max())) [[unlikely]] {
        if (points.bins && weight != weight) continue;
        require_int64(weights_->type() != Type::uint64);  // One from 2**63 on looks negative.
        throw std::invalid_argument("weights must be finite and not negative, for quantiles");
      }
      // Finds the last window that does not start above the key.
      const int64_t key = points.keys[i];
      size_t window = points.bins ? points.bins[i] * windows : 0;
      for (size_t left = windows; left > 1; left -= left / 2)
        window += starts[window + left / 2] <= key ? left / 2 : 0;
      const uint64_t bucket =
          (static_cast<uint64_t>(key) - static_cast<uint64_t>(starts[window])) >> shift;
      if (key < starts[window] || bucket >> bits != 0) continue;
      sums_[(window << bits) + bucket].add(weight);
      if (is_inside) is_inside[place] = true;
    }
  }

  // Adds this thread's sums to the slice's results, and resets them. Of several identical windows
  // only the last was counted, so the others copy its results.
  void flush(const Group& group) {
    const size_t first = group.slice(0) * per_slice_, buckets = size_t{1} << request_.bits;
    Number* results = static_cast<Number*>(request_.sums) + first * buckets;
    for (size_t window = per_slice_; window-- > 0;) {
      const bool repeats = (window + 1) % request_.windows != 0 &&
                           request_.starts[first + window] == request_.starts[first + window + 1];
      for (size_t i = window * buckets; i < (window + 1) * buckets; ++i) {
        sums_[i].add(results[i]);
        results[i] = repeats ? results[i + buckets] : sums_[i].total();
        sums_[i] = {};
      }
    }
  }

 private:
  void load_weights(const Block& block) {
    const Type type = weights_->type();
    const Working working = std::is_same_v<Number, double> ? Working::f64 : Working::i64;
    const std::byte* stored = weights_->read(block);
    const Kernels::Widen widen = kernels_.widen[static_cast<int>(working)][static_cast<int>(type)];
    if (widen && type != Type::uint64)
      return widen(stored, block.count, float8_values(type), loaded_);
    std::memcpy(loaded_, stored, block.count * sizeof(Number));
  }

  const WindowCount& request_;
  const Kernels& kernels_;
  KeyReader<Key> reader_;
  std::optional<Reader> weights_;
  size_t length_, per_slice_;
  std::vector<Sum> sums_;
  alignas(cache_line) Number loaded_[block_size];
};

template <class Key, class Sum>
void count_in(const WindowCount& request, const Isa& isa, Team& team) {
  using Counter = WindowCounter<Key, Sum>;
  const Layout layout(request.ranked.input, 1,
                      request.is_inside ? Layout::Order::logical : Layout::Order::any);
  const size_t buckets = request.ranked.bins() * request.windows << request.bits;
  if (buckets == 0 || layout.slices() == 0) return;
  const Schedule schedule =
      choose_schedule(layout, buckets, buckets * sizeof(Sum), team.threads(), isa.tuning, true);
  const auto add = [&](Counter& counter, const Group& group, Chunks& chunks, size_t part) {
    chunks.for_each(part, [&](size_t begin, size_t end) {
      for_each_block(group, begin, end, [&](const Block& block) { counter.add(block); });
    });
  };
  if (!schedule.split_slices) {
    Chunks groups(team, layout.groups(), schedule.chunk, schedule.parts);
    return team.run(schedule.parts, [&](size_t part) {
      Counter counter(request, layout, isa.kernels);
      groups.for_each(part, [&](size_t first, size_t last) {
        for (size_t index = first; index < last; ++index) {
          const Group group = layout.group(index);
          Chunks chunks(team, layout.length(), values_between_polls, 1);
          add(counter, group, chunks, 0);
          counter.flush(group);
        }
      });
    });
  }
  std::vector<std::unique_ptr<Counter>> counters(schedule.parts);
  for (size_t index = 0; index < layout.groups() && !team.cancelled(); ++index) {
    const Group group = layout.group(index);
    Chunks chunks(team, layout.length(), values_between_polls, schedule.parts, true);
    team.run(schedule.parts, [&](size_t part) {
      if (!counters[part]) counters[part] = std::make_unique<Counter>(request, layout, isa.kernels);
      add(*counters[part], group, chunks, part);
    });
    for (const auto& counter : counters) counter->flush(group);
  }
}

template <class Key>
void count_keys(const WindowCount& request, const Isa& isa, Team& team) {
  const std::optional<Operand>& weights = request.ranked.input.weights;
  (weights && is_float(weights->type) ? count_in<Key, FloatSum>
                                      : count_in<Key, IntegerSum>)(request, isa, team);
}

}  // namespace

void count_windows(const WindowCount& request, const Isa& isa, Team& team) {
  (request.ranked.has_long_keys() ? count_keys<int64_t> : count_keys<std::int32_t>)(request, isa,
                                                                                    team);
}

}  // namespace truebin
