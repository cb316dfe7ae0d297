// Drives load, locate, tally and merge over all slices and threads.
#include "engine/count.hpp"

#include <memory>
#include <optional>
#include <vector>

#include "engine/merge.hpp"
#include "engine/slot_reader.hpp"
#include "engine/tallies.hpp"

namespace truebin {
namespace {

using std::size_t;

// 32-bit counters are merged before they can have seen this many values together.
constexpr size_t values_per_round = size_t{1} << 31;

// The locators for the slices of one group.
class GroupLocators {
 public:
  GroupLocators(const Count& request, const Isa& isa, size_t width)
      : request_(request),
        isa_(isa),
        tables_(request.ranges ? width : 0),
        locators_(tables_.size()) {}

  void prepare(const Group& group, Team& team) {
    for (size_t column = 0; request_.ranges && column < group.width; ++column) {
      request_.ranges->apply(request_.input.values[0].type, group.slice(column), edges_,
                             tables_[column], team);
      locators_[column] = Locator(tables_[column], isa_);
    }
  }

  std::span<const Locator> of(size_t column) const {
    return request_.ranges ? std::span(&locators_[column], 1) : request_.locators;
  }

 private:
  const Count& request_;
  const Isa& isa_;
  Edges edges_;
  std::vector<Table> tables_;
  std::vector<Locator> locators_;
};

size_t bins_of(const Count& request) {
  size_t bins = request.ranges ? request.ranges->bins : 1;
  for (const Locator& locator : request.locators) bins *= locator.bins();
  return bins;
}

// What is decided once for the call.
struct Plan {
  Plan(const Count& count, const Isa& isa, size_t threads, size_t cell_size)
      : request(count),
        kernels(isa.kernels),
        bins(bins_of(count)),
        slots(bins + extra_slots),
        bytes_per_slice(slots * (cell_size + (count.squares.bins ? sizeof(double) : 0))),
        layout(count.input, max_group_width(bytes_per_slice)),
        schedule(choose_schedule(
            layout, slots, bytes_per_slice, threads, isa.tuning,
            count.input.weights && (is_float(count.input.weights->type) || count.squares.bins))),
        values_per_tally(layout.length() / (schedule.split_slices ? schedule.parts : 1)),
        strategy(
            choose_strategy(count.input, slots, values_per_tally, layout.width(), isa.tuning)) {}

  const Count& request;
  const Kernels& kernels;
  size_t bins, slots, bytes_per_slice;
  Layout layout;
  Schedule schedule;
  size_t values_per_tally;
  Strategy strategy;
};

// One part's readers and tallies.
template <class Tally>
class Counter {
 public:
  static constexpr bool weighted = !std::is_same_v<Tally, CountTally>;

  explicit Counter(const Plan& plan)
      : plan_(plan), reader_(plan.request.input, plan.layout, plan.kernels) {
    const std::optional<Operand>& weights = plan.request.input.weights;
    const bool striped = stripe_weights(plan.slots, plan.values_per_tally);
    if (weights) weights_.emplace(*weights, plan.layout, plan.kernels);
    tallies_.reserve(plan.layout.width());
    for (size_t column = 0; column < plan.layout.width(); ++column) {
      if constexpr (std::is_same_v<Tally, CountTally>) {
        tallies_.emplace_back(plan.slots, plan.strategy, info(reader_.first_values().type()).size,
                              plan.kernels);
      } else if constexpr (std::is_same_v<Tally, FloatTally>) {
        tallies_.emplace_back(plan.slots, striped, plan.kernels);
      } else {
        tallies_.emplace_back(plan.slots, weights->type == Type::uint64, plan.kernels);
      }
      if (plan.request.squares.bins) squares_.emplace_back(plan.slots, striped, plan.kernels);
    }
  }

  void add(const Group& group, const GroupLocators& locators, size_t begin, size_t end) {
    size_t length = block_size;
    if constexpr (!weighted) {
      // Patterns that are counted where they lie need no buffer, and are too quick for short
      // blocks.
      Reader& values = reader_.first_values();
      if (tallies_[0].takes_patterns() && values.always_spaced()) {
        length *= 8;
        const auto [first, step] = values.read_spaced({group, 0, begin, end - begin});
        if (tallies_[0].takes_channels() && step > 1 && step == group.width &&
            plan_.layout.column_stride(plan_.request.input.values[0]) == 1) {
          return CountTally::add_channels({tallies_.data(), step}, first, end - begin);
        }
      }
    }
    for (; begin < end; begin += length) {
      for (size_t column = 0; column < group.width; ++column) {
        add({group, column, begin, std::min(length, end - begin)}, locators.of(column));
      }
    }
  }

  void settle(const Group& group, const GroupLocators& locators) {
    for (size_t column = 0; column < group.width; ++column) {
      if constexpr (std::is_same_v<Tally, CountTally>)
        tallies_[column].settle(locators.of(column)[0]);
      if constexpr (std::is_same_v<Tally, FloatTally>) tallies_[column].settle();
      if (!squares_.empty()) squares_[column].settle();
    }
  }

  typename Tally::Cell* cells(size_t column) { return tallies_[column].cells(); }
  double* squares(size_t column) { return squares_[column].cells(); }

 private:
  void add(const Block& block, std::span<const Locator> locators) {
    Tally& tally = tallies_[block.column];
    if constexpr (!weighted) {
      Reader& values = reader_.first_values();
      if (tally.takes_patterns()) {
        const auto [first, step] = values.read_spaced(block);
        return tally.add_patterns(first, step, block.count);
      }
      Slot* slots = reader_.read(block, locators, true);
      tally.add(slots, block.count, values.half_ahead(1));
    } else {
      const Slot* slots = reader_.read(block, locators);
      const std::byte* weights = weights_->read(block);
      if constexpr (std::is_same_v<Tally, FloatTally>) {
        tally.add(slots, widen(weights, block.count, Working::f64), block.count, weights_->ahead());
      } else {
        tally.add(slots, widen(weights, block.count, Working::i64), block.count);
      }
      if (squares_.empty()) return;
      plan_.kernels.square(widen(weights, block.count, Working::f64), block.count, widened_);
      squares_[block.column].add(slots, widened_, block.count, weights_->ahead());
    }
  }

  const void* widen(const std::byte* weights, size_t count, Working to) {
    const Type type = weights_->type();
    const Kernels::Widen kernel = plan_.kernels.widen[static_cast<int>(to)][static_cast<int>(type)];
    if (!kernel) return weights;
    kernel(weights, count, float8_values(type), widened_);
    return widened_;
  }

  const Plan& plan_;
  SlotReader reader_;
  std::optional<Reader> weights_;
  std::vector<Tally> tallies_;
  std::vector<FloatTally> squares_;
  alignas(cache_line) double widened_[weighted ? block_size : 1];
};

template <class Tally>
class Counting {
 public:
  Counting(const Count& request, const Isa& isa, Team& team)
      : plan_(request, isa, team.threads(), sizeof(Cell)), isa_(isa), team_(team) {}

  void run() { plan_.schedule.split_slices ? split_each_group() : share_out_groups(); }

 private:
  using Cell = typename Tally::Cell;

  void share_out_groups() {
    const Layout& layout = plan_.layout;
    Chunks chunks(team_, layout.groups(), plan_.schedule.chunk, plan_.schedule.parts);
    team_.run(plan_.schedule.parts, [&](size_t part) {
      Counter<Tally> counter(plan_);
      GroupLocators locators(plan_.request, isa_, layout.width());
      chunks.for_each(part, [&](size_t first, size_t last) {
        for (size_t index = first; index < last; ++index) {
          const Group group = layout.group(index);
          locators.prepare(group, team_);
          Chunks(team_, layout.length(), values_between_polls, 1)
              .for_each(
                  0, [&](size_t begin, size_t end) { counter.add(group, locators, begin, end); });
          counter.settle(group, locators);
          for (size_t column = 0; column < group.width; ++column) {
            Cell* const cells = counter.cells(column);
            merge<Cell>({&cells, 1}, plan_.request.totals, group.slice(column), false, 1);
            if (!plan_.request.squares.bins) continue;
            double* const squares = counter.squares(column);
            merge<double>({&squares, 1}, plan_.request.squares, group.slice(column), false, 1);
          }
        }
      });
    });
  }

  void split_each_group() {
    const Layout& layout = plan_.layout;
    const size_t parts = plan_.schedule.parts;
    const size_t round = Counter<Tally>::weighted ? layout.length() : values_per_round;
    std::vector<std::unique_ptr<Counter<Tally>>> counters(parts);
    GroupLocators locators(plan_.request, isa_, layout.width());
    for (size_t index = 0; index < layout.groups() && !team_.cancelled(); ++index) {
      const Group group = layout.group(index);
      locators.prepare(group, team_);
      for (size_t start = 0; start < layout.length(); start += round) {
        Chunks chunks(team_, std::min(round, layout.length() - start), plan_.schedule.chunk, parts,
                      plan_.schedule.repeatable);
        team_.run(parts, [&](size_t part) {
          std::unique_ptr<Counter<Tally>>& counter = counters[part];
          chunks.for_each(part, [&](size_t begin, size_t end) {
            // By the thread that uses it, so that the memory is near; and only if it finds work.
            if (!counter) counter = std::make_unique<Counter<Tally>>(plan_);
            counter->add(group, locators, start + begin, start + end);
          });
          if (counter) counter->settle(group, locators);
        });
        merge_parts(counters, group, start > 0);
      }
    }
  }

  void merge_parts(const std::vector<std::unique_ptr<Counter<Tally>>>& counters, const Group& group,
                   bool accumulate) {
    for (size_t column = 0; column < group.width; ++column) {
      std::vector<Cell*> cells;
      std::vector<double*> squares;
      for (const auto& counter : counters) {
        if (counter) cells.push_back(counter->cells(column));
        if (counter && plan_.request.squares.bins) squares.push_back(counter->squares(column));
      }
      const size_t slice = group.slice(column);
      merge<Cell>(cells, plan_.request.totals, slice, accumulate, counters.size());
      if (!squares.empty())
        merge<double>(squares, plan_.request.squares, slice, accumulate, counters.size());
    }
  }

  template <class Source>
  void merge(std::span<Source* const> sources, const Totals& totals, size_t slice, bool accumulate,
             size_t parts) {
    Merge<Source>(sources, totals, slice, plan_.bins, accumulate).run(team_, parts);
  }

  const Plan plan_;
  const Isa& isa_;
  Team& team_;
};

}  // namespace

void count(const Count& request, const Isa& isa, Team& team) {
  const std::optional<Operand>& weights = request.input.weights;
  if (!weights) return Counting<CountTally>(request, isa, team).run();
  if (is_float(weights->type)) return Counting<FloatTally>(request, isa, team).run();
  Counting<IntegerTally>(request, isa, team).run();
}

}  // namespace truebin
