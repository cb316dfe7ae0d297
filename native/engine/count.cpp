// Divides the work of a count among threads, and merges their tallies into the results.
#include "engine/count.hpp"

#include <memory>
#include <utility>
#include <vector>

#include "engine/counter.hpp"
#include "engine/measurer.hpp"
#include "engine/merge.hpp"
#include "engine/pattern_counter.hpp"

namespace truebin {
namespace {

using std::size_t;

// The threads' 32-bit counters are merged after at most this many values of a slice, so that
// neither a counter nor the sum over the threads overflows.
constexpr size_t values_per_round = size_t{1} << 31;

// A Worker is the state of one thread. It counts a block, and then finds any requested minima and
// maxima while the block is still in the cache.
template <class Counter>
struct Worker {
  Worker(const Plan& plan, Checkpoint checkpoint) : counter(plan, checkpoint) {
    measurers.reserve(plan.request.measurements.size());
    for (const Measurement& measurement : plan.request.measurements)
      measurers.emplace_back(plan.request.input, measurement, plan.layout, plan.kernels);
  }

  void add(const Group& group, const GroupLocators& locators, size_t begin, size_t end) {
    for (const size_t length = counter.block_length(); begin < end; begin += length) {
      const size_t count = std::min(length, end - begin);
      counter.add(group, locators, begin, count);
      for (Measurer& measurer : measurers) measurer.add(group, begin, begin + count);
    }
  }

  Counter counter;
  std::vector<Measurer> measurers;
};

// Counting runs one count on a team of threads. Either each thread takes whole groups of slices, or
// all threads share one group after another, as the plan's schedule says.
template <class Counter>
class Counting {
 public:
  Counting(const Plan& plan, const Isa& isa, Team& team) : plan_(plan), isa_(isa), team_(team) {}

  void run() { plan_.schedule.split_slices ? split_each_group() : share_out_groups(); }

 private:
  using Workers = std::vector<std::unique_ptr<Worker<Counter>>>;  // Null for an idle thread.

  void share_out_groups() {
    const Layout& layout = plan_.layout;
    Chunks chunks(team_, layout.groups(), plan_.schedule.chunk, plan_.schedule.parts);
    team_.run(plan_.schedule.parts, [&](size_t part) {
      Worker<Counter> worker(plan_, Checkpoint(team_));
      GroupLocators locators(plan_.request, isa_, layout.width());
      chunks.for_each(part, [&](size_t first, size_t last) {
        for (size_t index = first; index < last; ++index) {
          const Group group = layout.group(index);
          locators.prepare(group, Checkpoint(team_));
          Chunks(team_, layout.length(), values_between_polls, 1)
              .for_each(0,
                        [&](size_t begin, size_t end) { worker.add(group, locators, begin, end); });
          worker.counter.settle(group, locators);
          Counter::for_each_table(plan_, [&](const auto& cells_of, const auto&... outputs) {
            for (size_t column = 0; column < group.width; ++column) {
              auto* const cells = cells_of(worker.counter, column);
              merge(group.slice(column), false).run(team_, 1, std::span(&cells, 1), outputs...);
            }
          });
          for (Measurer& measurer : worker.measurers) measurer.finish(group);
        }
      });
    });
  }

  void split_each_group() {
    const Layout& layout = plan_.layout;
    const size_t parts = plan_.schedule.parts;
    const size_t round = plan_.has_short_counters() ? values_per_round : layout.length();
    Workers workers(parts);
    GroupLocators locators(plan_.request, isa_, layout.width());
    for (size_t index = 0; index < layout.groups() && !team_.cancelled(); ++index) {
      const Group group = layout.group(index);
      locators.prepare(group, Checkpoint(team_));
      for (size_t start = 0; start < layout.length(); start += round) {
        Chunks chunks(team_, std::min(round, layout.length() - start), plan_.schedule.chunk, parts,
                      plan_.schedule.repeatable);
        team_.run(parts, [&](size_t part) {
          std::unique_ptr<Worker<Counter>>& worker = workers[part];
          chunks.for_each(part, [&](size_t begin, size_t end) {
            // A thread allocates its own worker, for nearby memory, and only once it has work.
            if (!worker) worker = std::make_unique<Worker<Counter>>(plan_, Checkpoint(team_));
            worker->add(group, locators, start + begin, start + end);
          });
          if (worker) worker->counter.settle(group, locators);
        });
        merge_tables(workers, group, start > 0);
      }
      merge_extents(workers, group);
    }
  }

  void merge_tables(const Workers& workers, const Group& group, bool accumulate) {
    Counter::for_each_table(plan_, [&](const auto& cells_of, const auto&... outputs) {
      for (size_t column = 0; column < group.width; ++column) {
        std::vector<decltype(cells_of(workers[0]->counter, column))> cells;
        for (const auto& worker : workers) {
          if (worker) cells.push_back(cells_of(worker->counter, column));
        }
        merge(group.slice(column), accumulate)
            .run(team_, workers.size(), std::span(std::as_const(cells)), outputs...);
      }
    });
  }

  void merge_extents(const Workers& workers, const Group& group) {
    for (size_t i = 0; i < plan_.request.measurements.size(); ++i) {
      Measurer* first = nullptr;
      for (const auto& worker : workers) {
        if (worker && first) first->take_from(worker->measurers[i]);
        if (worker && !first) first = &worker->measurers[i];
      }
      if (first) first->finish(group);
    }
  }

  Merge merge(size_t slice, bool accumulate) const {
    return Merge(slice, plan_.bins, plan_.request.flow, accumulate);
  }

  const Plan& plan_;
  const Isa& isa_;
  Team& team_;
};

}  // namespace

Strategy count(const Count& request, const Isa& isa, Team& team) {
  const Plan plan(request, isa, team.threads());
  const Input& input = request.input;
  if (input.weights && is_float(input.weights->type)) {
    Counting<Counter<FloatTally<double>>>(plan, isa, team).run();
  } else if (input.weights) {
    Counting<Counter<IntegerTally>>(plan, isa, team).run();
  } else if (plan.strategy != Strategy::patterns) {
    Counting<Counter<CountTally>>(plan, isa, team).run();
  } else if (info(input.values[0].type).size == 1) {
    Counting<PatternCounter<BytePatterns>>(plan, isa, team).run();
  } else {
    Counting<PatternCounter<WordPatterns>>(plan, isa, team).run();
  }
  return plan.strategy;
}

}  // namespace truebin
