// Runs a file of cases through the core, without Python, and compares with what they expect.
//
//   replay CASES [ISA]
//
// Prints a line for each wrong result and a summary of each instruction set; exits with 1 if any
// result was wrong, and with 2 if the cases could not be run.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <map>

#include "case_file.hpp"
#include "engine/cells.hpp"
#include "engine/count.hpp"
#include "engine/index.hpp"
#include "engine/measure.hpp"
#include "float_mode.hpp"

namespace truebin::replay {
namespace {

using std::size_t;

constexpr const char* working_names[working_count] = {"f32", "f64", "i64"};
constexpr const char* method_names[method_count] = {"direct", "through_zero", "formula", "lookup",
                                                    "scan",   "buckets",      "search"};
constexpr const char* strategy_names[] = {"plain",  "striped",     "pairs",
                                          "sliced", "partitioned", "patterns"};
constexpr size_t thread_counts[] = {1, 2, 5};
constexpr size_t wrong_results_shown = 20;

// Not zero, so that a result which is never written is noticed.
Blob room_for(const Blob& expected) { return Blob(expected.size(), std::byte{0xA5}); }
void* data_or_null(Blob& blob) { return blob.empty() ? nullptr : blob.data(); }

class Replayer {
 public:
  explicit Replayer(const Isa& isa) : isa_(isa) { isa_.tuning.values_per_thread = block_size; }

  void replay(const Case& one) {
    ++cases_;
    const std::vector<Locator> chosen = locators_for(one, -1);
    on_each_team(one, "as tuned", [&](Team& team) {
      check_totals(one, chosen, team);
      check_indices(one, chosen, team);
      check_extents(one, team);
      check_statistics(one, chosen, team);
    });
    for (int method = 0; method < method_count; ++method) replay_method(one, method);
    if (one.input.weights) return;  // Strategies are for counts alone.
    int& strategy = isa_.tuning.forced_strategy;
    for (strategy = 0; strategy < std::ssize(strategy_names); ++strategy) {
      on_each_team(one, strategy_names[strategy],
                   [&](Team& team) { check_totals(one, chosen, team); });
    }
    strategy = -1;
  }

  bool report() const {
    std::printf("ran %s: cases=%zu results=%zu wrong=%zu", isa_.name, cases_, results_, wrong_);
    for (const auto& [kernel, tables] : proven_) std::printf(" %s=%zu", kernel.c_str(), tables);
    std::printf("\n");
    return wrong_ == 0;
  }

 private:
  std::vector<Locator> locators_for(const Case& one, int method) {
    isa_.tuning.forced_method = method;
    std::vector<Locator> locators;
    for (const Table& table : one.tables) locators.emplace_back(table, isa_);
    return locators;
  }

  // A broken kernel fails its proof and is passed over, which no result shows. So the tables for
  // which each one was proven are counted.
  void replay_method(const Case& one, int method) {
    const std::vector<Locator> locators = locators_for(one, method);
    if (locators[0].method() != static_cast<Method>(method)) return;
    const Table& table = one.tables[0];
    ++proven_[std::string(working_names[static_cast<int>(table.working())]) + '.' +
              method_names[method] + (table.closed() == Closed::left ? ".left" : ".right")];
    on_each_team(one, method_names[method], [&](Team& team) {
      check_totals(one, locators, team);
      check_indices(one, locators, team);
      check_statistics(one, locators, team);
    });
  }

  template <class Check>
  void on_each_team(const Case& one, const char* variant, const Check& check) {
    variant_ = variant;
    for (const size_t threads : thread_counts) {
      Team team(threads);
      check(team);
      if (one.size() <= block_size) break;  // One block is never shared.
    }
  }

  void check_totals(const Case& one, std::span<const Locator> locators, Team& team) {
    Blob sums = room_for(one.sums), squares = room_for(one.squares);
    count({one.input, locators, nullptr, true, sums.data(), data_or_null(squares)}, isa_, team);
    compare(one, team, "sums", sums, one.sums);
    compare(one, team, "squares", squares, one.squares);
  }

  // Each is asked for alone, so that it also keeps the count.
  void check_statistics(const Case& one, std::span<const Locator> locators, Team& team) {
    if (!one.input.summarised) return;
    const auto summarise = [&](const Summaries& wanted) {
      Blob sums = room_for(one.sums);
      count({one.input, locators, nullptr, true, sums.data(), nullptr, wanted}, isa_, team);
      compare(one, team, "sums", sums, one.sums);
    };
    Blob value_sums = room_for(one.value_sums), extremes = room_for(one.extremes);
    std::vector<Moments> moments(one.second_moments.size() / sizeof(std::int64_t));
    summarise({.sums = value_sums.data()});
    summarise({.extremes = extremes.data()});
    summarise({.moments = moments.data()});
    std::vector<std::int64_t> about_zero;
    for (const Moments& cell : moments) {
      const double shift = cell.centre * (2 * cell.first + cell.weight * cell.centre);
      about_zero.push_back(std::llround(64 * (cell.second + shift)));
    }
    compare(one, team, "value_sums", value_sums, one.value_sums);
    compare(one, team, "extremes", extremes, one.extremes);
    compare(one, team, "second_moments", std::as_bytes(std::span(about_zero)), one.second_moments);
  }

  void check_indices(const Case& one, std::span<const Locator> locators, Team& team) {
    if (one.index_size == 0) return;
    Blob indices = room_for(one.indices);
    const IndexRange seen =
        write_indices(one.input, locators[0], true, indices.data(), one.index_size, isa_, team);
    const std::int32_t range[] = {seen.lowest, seen.highest, seen.any_missing};
    compare(one, team, "indices", indices, one.indices);
    compare(one, team, "index_range", std::as_bytes(std::span(range)), one.index_range);
  }

  void check_extents(const Case& one, Team& team) {
    if (one.lows.empty()) return;
    Blob lows = room_for(one.lows), highs = room_for(one.highs);
    measure(one.input, {0, 1, false, lows.data(), highs.data()}, isa_, team);
    compare(one, team, "lows", lows, one.lows);
    compare(one, team, "highs", highs, one.highs);
  }

  void compare(const Case& one, const Team& team, const char* what,
               std::span<const std::byte> found, const Blob& expected) {
    if (expected.empty()) return;
    ++results_;
    if (std::memcmp(found.data(), expected.data(), found.size()) == 0) return;
    if (++wrong_ > wrong_results_shown) return;
    std::printf("wrong %s from byte %td: %s, %s, %zu threads, %s\n", what,
                std::ranges::mismatch(found, expected).in1 - found.begin(), isa_.name, variant_,
                team.threads(), one.name.c_str());
  }

  Isa isa_;
  const char* variant_ = "";
  size_t cases_ = 0, results_ = 0, wrong_ = 0;
  std::map<std::string, size_t> proven_;
};

bool replay_file(const std::string& path, const std::string& only_isa) {
  std::vector<Replayer> replayers;
  for (const Isa& isa : available_isas()) {
    if (only_isa.empty() || only_isa == isa.name) replayers.emplace_back(isa);
  }
  if (replayers.empty()) throw std::runtime_error("this processor lacks " + only_isa);
  std::ifstream stream(path, std::ios::binary);
  CaseFile file(stream);
  if (!file.has_more()) throw std::runtime_error("no cases in " + path);

  std::printf("chosen %s\n", current_isa().name);
  const StandardFloatMode mode;
  while (file.has_more()) {
    const Case one(file);
    for (Replayer& replayer : replayers) replayer.replay(one);
  }
  bool right = true;
  for (const Replayer& replayer : replayers) right &= replayer.report();
  return right;
}

}  // namespace
}  // namespace truebin::replay

int main(int argc, char** argv) {
  try {
    if (argc != 2 && argc != 3) throw std::runtime_error("usage: replay CASES [ISA]");
    return truebin::replay::replay_file(argv[1], argc == 3 ? argv[2] : "") ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "replay: %s\n", error.what());
    return 2;
  }
}
