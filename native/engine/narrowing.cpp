// Selects any number of ranks in any number of cells, in linear time and little memory.
//
// The first pass counts each cell's keys in buckets. A bucket that holds a wanted rank becomes a
// window. Each further pass copies the keys of the small windows, to select among them in memory,
// and counts the keys of the large windows in narrower buckets.
#include <atomic>
#include <bit>

#include "engine/long_slice.hpp"

namespace truebin {
namespace {

using std::size_t;

constexpr size_t first_buckets = size_t{1} << 16, further_buckets = size_t{1} << 17;
constexpr size_t small_window = 4096;

template <class Key>
class Narrowing {
 public:
  Narrowing(const LongSlice<Key>& slice, const std::vector<Key>& sample)
      : slice_(slice), bins_(slice.request.ranked.bins()) {
    const size_t affordable = std::min(2 * first_buckets, slice.layout.length() / 8) / bins_;
    if (sample.empty() || affordable < 4 || slice.request.table.counts.empty()) return;
    const auto [low, high] = std::ranges::minmax(sample);
    first_ = Buckets::of(low, high, std::min(affordable, first_buckets));
    per_bin_ = first_.size + 2;  // Two more buckets, for keys below and above the sample.
  }

  void run() {
    count_all();
    while (!windows_.empty()) narrow();
  }

 private:
  using Distance = std::make_unsigned_t<Key>;
  using Limits = std::numeric_limits<Key>;
  using Wants = std::span<const Want<Key>>;

  // Buckets divides the keys from `low` to `high` into `size` buckets of 2**shift keys each.
  struct Buckets {
    Key low, high;
    int shift;
    size_t size;

    static Buckets of(Key low, Key high, size_t most) {
      const Distance span = static_cast<Distance>(high) - static_cast<Distance>(low);
      const int shift = std::max(
          0, static_cast<int>(std::bit_width(span)) - static_cast<int>(std::bit_width(most) - 1));
      return {low, high, shift, static_cast<size_t>(span >> shift) + 1};
    }
    size_t index(Key key) const {
      return (static_cast<Distance>(key) - static_cast<Distance>(low)) >> shift;
    }
    Key first(size_t bucket) const {
      return static_cast<Key>(static_cast<Distance>(low) +
                              (static_cast<Distance>(bucket) << shift));
    }
    Key last(size_t bucket) const {
      return bucket + 1 == size ? high : static_cast<Key>(first(bucket + 1) - 1);
    }
  };

  // A Window is a range of one cell's keys, from `low` to `high`, that holds wanted ranks. It has
  // `count` keys, of which the lowest has the rank `first`.
  struct Window {
    // The bucket of the first pass in which the window lies, numbered across all the slice's cells.
    size_t origin;
    Key low, high;
    size_t first, count;
    Wants wants;
  };

  // A Job says what one pass does with a window's keys: count them in buckets, or keep them.
  struct Job {
    Buckets buckets;     // If its size is zero, the keys are kept.
    size_t window;       // An index into `windows_`.
    size_t end;          // One past the last job with the same origin.
    size_t place, room;  // The job's offset and length in the kept keys, or in the counters.
    size_t extent;       // The job's index in Counted::extents, if it counts.
  };

  // Counted holds one thread's results of a further pass: the counts of the buckets, and the lowest
  // and highest key of each window that was counted.
  struct Counted {
    std::vector<size_t> counters;
    std::vector<std::pair<Key, Key>> extents;
  };

  // Calls visit(points, origins) for each block. origins[i] is point i's bucket of the first pass.
  template <class Blocks, class Visit>
  void for_each_located(KeyReader<Key>& reader, const Blocks& blocks, const Visit& visit) const {
    alignas(cache_line) Slot origins[block_size + block_slack] = {};
    blocks([&](const Block& block) {
      const auto points = reader.read_points(block);
      if (per_bin_ > 1) {
        slice_.kernels.bucket_keys[reader.is_long](points.keys, points.count,
                                                   {first_.low, first_.high}, first_.shift, origins,
                                                   reader.ahead());
      }
      if (per_bin_ == 1) return visit(points, points.bins ? points.bins : origins);
      const auto per_bin = static_cast<Slot>(per_bin_);
      for (size_t i = 0, size = points.bins ? points.count : 0; i < size; ++i)
        origins[i] += points.bins[i] * per_bin;
      visit(points, origins);
    });
  }

  // Makes the first pass, writes each cell's count, and opens the first windows.
  void count_all() {
    std::vector<std::vector<size_t>> counters(slice_.parts);
    slice_.pass([&](size_t part, KeyReader<Key>& reader, const auto& blocks) {
      counters[part].resize(bins_ * per_bin_);
      size_t* own = counters[part].data();
      for_each_located(reader, blocks, [&](const auto& points, const Slot* origins) {
        const size_t count = points.count;
        if (count == block_size && origins[0] == origins[count - 1] &&
            slice_.kernels.all_equal(origins, count, reader.ahead())) {
          own[origins[0]] += count;
          return;
        }
        for (size_t i = 0; i < count; ++i) ++own[origins[i]];
      });
    });
    std::vector<size_t>& counts = counters[0];
    for (const auto& other : std::span(counters).subspan(1))
      std::ranges::transform(counts, other, counts.begin(), std::plus{});

    const Select& request = slice_.request;
    const size_t first_cell = slice_.group.slice(0) * bins_;
    std::vector<size_t> starts{0};
    for (size_t bin = 0; bin < bins_; ++bin) {
      Checkpoint(slice_.team).pass(bin);
      const size_t* own = &counts[bin * per_bin_];
      request.counts[first_cell + bin] =
          static_cast<std::int64_t>(std::reduce(own, own + per_bin_));
      append_wants(request, first_cell + bin, slice_.layout.slices() * bins_, wants_);
      starts.push_back(wants_.size());
    }
    for (size_t bin = 0; bin < bins_; ++bin) {
      Wants wants = Wants(wants_).subspan(starts[bin], starts[bin + 1] - starts[bin]);
      for (size_t bucket = 0, rank = 0; !wants.empty(); ++bucket) {
        const size_t origin = bin * per_bin_ + bucket,
                     first = std::exchange(rank, rank + counts[origin]);
        if (wants[0].rank >= rank) continue;
        const bool is_lowest = bucket == 0, is_highest = bucket + 1 == per_bin_;
        const Key low = is_lowest    ? Limits::min()
                        : is_highest ? static_cast<Key>(first_.high + 1)
                                     : first_.first(bucket - 1);
        const Key high = is_highest  ? Limits::max()
                         : is_lowest ? static_cast<Key>(first_.low - 1)
                                     : first_.last(bucket - 1);
        open({origin, low, high, first, counts[origin], take_below(wants, rank)}, windows_);
      }
    }
  }

  // Appends a window to `windows`, or answers its ranks at once if it spans a single key.
  static void open(const Window& window, std::vector<Window>& windows) {
    if (window.low == window.high) return answer(window.wants, window.low);
    windows.push_back(window);
  }

  struct Pass {
    std::vector<Job> jobs;  // In the order of the windows. A window without a job must wait.
    size_t keys = 0, counters = 0, extents = 0;
  };

  // Plans the next pass. Large windows are counted, and small ones are kept as far as memory
  // allows.
  Pass plan_pass() const {
    size_t total = 0;
    for (const Window& window : windows_) total += window.count;
    const bool keeps_all = total <= std::min(slice_.capacity, slice_.layout.length() / 8);
    const auto is_large = [&](const Window& window) {
      return !keeps_all && window.count > std::min(small_window, slice_.capacity);
    };
    const auto large = static_cast<size_t>(std::ranges::count_if(windows_, is_large));
    const size_t buckets = std::max<size_t>(further_buckets / (large + 1), 16);
    Pass pass;
    for (size_t i = 0; i < windows_.size(); ++i) {
      const Window& window = windows_[i];
      if (is_large(window)) {
        const Buckets own =
            Buckets::of(window.low, window.high, std::min(buckets, window.count + 16));
        pass.jobs.push_back({own, i, 0, std::exchange(pass.counters, pass.counters + own.size),
                             own.size, pass.extents++});
      } else if (pass.keys + window.count <= slice_.capacity) {
        pass.jobs.push_back({{window.low, window.high, 0, 0},
                             i,
                             0,
                             std::exchange(pass.keys, pass.keys + window.count),
                             window.count,
                             0});
      }
    }
    return pass;
  }

  // Makes one further pass. It answers the ranks of the windows whose keys it keeps, and replaces
  // each window that it counts by narrower ones.
  void narrow() {
    Pass pass = plan_pass();
    std::vector<Job>& jobs = pass.jobs;
    // For each origin, the index of its first job plus one, or zero if it has no job.
    std::vector<std::uint32_t> first_jobs(bins_ * per_bin_);
    for (size_t i = jobs.size(); i-- > 0;) {
      std::uint32_t& first = first_jobs[windows_[jobs[i].window].origin];
      jobs[i].end = first ? jobs[i + 1].end : i + 1;
      first = static_cast<std::uint32_t>(i + 1);
    }
    Buffer<Key> kept(pass.keys);
    std::vector<std::atomic<size_t>> sizes(jobs.size());
    std::vector<Counted> counted(slice_.parts);
    slice_.pass([&](size_t part, KeyReader<Key>& reader, const auto& blocks) {
      Counted& own = counted[part] = {std::vector<size_t>(pass.counters),
                                      {pass.extents, {Limits::max(), Limits::min()}}};
      const auto take = [&](Key key, size_t index) {
        if (const size_t end = jobs[index].end; end > index + 1) {
          const auto found = std::partition_point(
              &jobs[index], &jobs[end - 1], [&](const Job& job) { return job.buckets.high < key; });
          index = static_cast<size_t>(found - jobs.data());
        }
        const Job& job = jobs[index];
        if (key < job.buckets.low || key > job.buckets.high) return;
        if (job.buckets.size == 0) {
          const size_t place = sizes[index].fetch_add(1, std::memory_order_relaxed);
          if (place < job.room) kept[job.place + place] = key;
          return;
        }
        ++own.counters[job.place + job.buckets.index(key)];
        auto& [lowest, highest] = own.extents[job.extent];
        if (key < lowest) [[unlikely]]
          lowest = key;
        if (key > highest) [[unlikely]]
          highest = key;
      };
      for_each_located(reader, blocks, [&](const auto& points, const Slot* origins) {
        const std::uint32_t* firsts = first_jobs.data();
        std::uint16_t wanted[block_size];
        size_t count = 0;
        for (size_t i = 0, size = points.count; i < size; ++i) {
          wanted[count] = static_cast<std::uint16_t>(i);
          count += firsts[origins[i]] != 0;
        }
        for (const size_t i : std::span(wanted, count))
          take(points.keys[i], firsts[origins[i]] - 1);
      });
    });

    Chunks chunks(slice_.team, jobs.size(), jobs.size() / 256 + 1, slice_.parts);
    slice_.team.run(slice_.parts, [&](size_t part) {
      Picker<Key> picker(slice_.kernels, Checkpoint(slice_.team));
      chunks.for_each(part, [&](size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i) {
          const Window& window = windows_[jobs[i].window];
          if (jobs[i].buckets.size > 0) continue;
          require_unchanged(sizes[i] == window.count);
          picker.pick(kept.data() + jobs[i].place, window.count, window.first, window.wants);
        }
      });
    });
    std::vector<Window> next;
    auto job = jobs.begin();
    for (size_t i = 0; i < windows_.size(); ++i) {
      if (job == jobs.end() || job->window != i) {
        next.push_back(windows_[i]);
      } else if (const Job& own = *job++; own.buckets.size > 0) {
        split(own, counted, next);
      }
    }
    windows_ = std::move(next);
  }

  // Opens a window on each of the job's buckets that holds a wanted rank. The new windows are
  // clipped to the lowest and highest key seen, so a window of equal keys needs no further pass.
  void split(const Job& job, const std::vector<Counted>& counted, std::vector<Window>& next) const {
    const Window& window = windows_[job.window];
    Key lowest = Limits::max(), highest = Limits::min();
    for (const Counted& own : counted) {
      lowest = std::min(lowest, own.extents[job.extent].first);
      highest = std::max(highest, own.extents[job.extent].second);
    }
    Wants wants = window.wants;
    for (size_t bucket = 0, rank = window.first; !wants.empty(); ++bucket) {
      require_unchanged(bucket < job.room);
      const size_t first = rank;
      for (const Counted& own : counted) rank += own.counters[job.place + bucket];
      if (wants[0].rank >= rank) continue;
      const Key low = std::max(lowest, job.buckets.first(bucket)),
                high = std::min(highest, job.buckets.last(bucket));
      open({window.origin, low, high, first, rank - first, take_below(wants, rank)}, next);
    }
  }

  static void require_unchanged(bool holds) {
    if (!holds)
      throw std::runtime_error("the values changed while their quantiles were being found");
  }

  const LongSlice<Key>& slice_;
  size_t bins_, per_bin_ = 1;
  Buckets first_{};
  std::vector<Want<Key>> wants_;
  std::vector<Window> windows_;  // Sorted by origin, and then by key.
};

}  // namespace

template <class Key>
void select_by_buckets(const LongSlice<Key>& slice, const std::vector<Key>& sample) {
  Narrowing<Key>(slice, sample).run();
}

template void select_by_buckets(const LongSlice<std::int32_t>&, const std::vector<std::int32_t>&);
template void select_by_buckets(const LongSlice<std::int64_t>&, const std::vector<std::int64_t>&);

}  // namespace truebin
