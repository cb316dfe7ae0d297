// Shares the slices of a count out among threads, and merges what they have tallied.
#include "engine/count.hpp"

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "engine/counter.hpp"
#include "engine/merge.hpp"

namespace truebin {
namespace {

using std::size_t;

// 32-bit counters are merged before they can have seen this many values together.
constexpr size_t values_per_round = size_t{1} << 31;

template <class Tally>
class Counting {
 public:
  Counting(const Count& request, const Isa& isa, Team& team)
      : plan_(request, isa, team.threads(), sizeof(Cell)), isa_(isa), team_(team) {}

  Strategy run() {
    plan_.schedule.split_slices ? split_each_group() : share_out_groups();
    return Counter<Tally>::weighted ? Strategy::plain : plan_.strategy;
  }

 private:
  using Cell = typename Tally::Cell;

  void share_out_groups() {
    const Layout& layout = plan_.layout;
    Chunks chunks(team_, layout.groups(), plan_.schedule.chunk, plan_.schedule.parts);
    team_.run(plan_.schedule.parts, [&](size_t part) {
      Counter<Tally> counter(plan_, Checkpoint(team_));
      GroupLocators locators(plan_.request, isa_, layout.width());
      chunks.for_each(part, [&](size_t first, size_t last) {
        for (size_t index = first; index < last; ++index) {
          const Group group = layout.group(index);
          locators.prepare(group, Checkpoint(team_));
          Chunks(team_, layout.length(), values_between_polls, 1)
              .for_each(
                  0, [&](size_t begin, size_t end) { counter.add(group, locators, begin, end); });
          counter.settle(group, locators);
          for_each_table([&](void* totals, const auto& cells_of) {
            for (size_t column = 0; column < group.width; ++column) {
              auto* const cells = cells_of(counter, column);
              merge(std::span(&cells, 1), totals, group.slice(column), false, 1);
            }
          });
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
      locators.prepare(group, Checkpoint(team_));
      for (size_t start = 0; start < layout.length(); start += round) {
        Chunks chunks(team_, std::min(round, layout.length() - start), plan_.schedule.chunk, parts,
                      plan_.schedule.repeatable);
        team_.run(parts, [&](size_t part) {
          std::unique_ptr<Counter<Tally>>& counter = counters[part];
          chunks.for_each(part, [&](size_t begin, size_t end) {
            // By the thread that uses it, so that the memory is near; and only if it finds work.
            if (!counter) counter = std::make_unique<Counter<Tally>>(plan_, Checkpoint(team_));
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
    for_each_table([&](void* totals, const auto& cells_of) {
      for (size_t column = 0; column < group.width; ++column) {
        std::vector<decltype(cells_of(*counters[0], column))> cells;
        for (const auto& counter : counters) {
          if (counter) cells.push_back(cells_of(*counter, column));
        }
        merge(std::span(std::as_const(cells)), totals, group.slice(column), accumulate,
              counters.size());
      }
    });
  }

  // Visits each result that is wanted, with what finds a thread's cells for it.
  template <class Visit>
  void for_each_table(const Visit& visit) const {
    const auto offer = [&](void* totals, const auto& cells_of) {
      if (totals) visit(totals, cells_of);
    };
    using Own = Counter<Tally>;
    const Summaries& summaries = plan_.request.summaries;
    offer(plan_.request.sums, [](Own& own, size_t i) { return own.cells(i); });
    offer(plan_.request.squares, [](Own& own, size_t i) { return own.squares(i); });
    offer(summaries.sums, [](Own& own, size_t i) { return own.summariser().sums(i); });
    offer(summaries.integer_sums,
          [](Own& own, size_t i) { return own.summariser().integer_sums(i); });
    offer(summaries.scaled_sums,
          [](Own& own, size_t i) { return own.summariser().scaled_sums(i); });
    offer(summaries.exact_extremes,
          [](Own& own, size_t i) { return own.summariser().exact_extremes(i); });
    offer(summaries.moments, [](Own& own, size_t i) { return own.summariser().moments(i); });
    offer(summaries.extremes, [](Own& own, size_t i) { return own.summariser().extremes(i); });
  }

  template <class Source>
  void merge(std::span<Source* const> sources, void* totals, size_t slice, bool accumulate,
             size_t parts) {
    Merge<Source>(sources, totals, slice, plan_.bins, plan_.request.flow, accumulate)
        .run(team_, parts);
  }

  const Plan plan_;
  const Isa& isa_;
  Team& team_;
};

}  // namespace

Strategy count(const Count& request, const Isa& isa, Team& team) {
  const std::optional<Operand>& weights = request.input.weights;
  if (!weights) return Counting<CountTally>(request, isa, team).run();
  if (is_float(weights->type)) return Counting<FloatTally>(request, isa, team).run();
  return Counting<IntegerTally>(request, isa, team).run();
}

}  // namespace truebin
