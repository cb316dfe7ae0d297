// Runs the parts of one call on a small, lazily started pool of threads.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <exception>
#include <thread>

namespace truebin {

// Makes the C++ runtime allocate this thread's exception state now, and returns false if there is
// no memory for it. The runtime otherwise allocates the state at the first throw, and glibc ends
// the process if that fails, as it may when the exception is std::bad_alloc.
bool prepare_to_throw() noexcept;

// A Team runs one call's work on the threads that the call may use, and can cancel that work.
class Team {
 public:
  // During long work the calling thread calls `poll` periodically. `poll` cancels the work by
  // throwing.
  explicit Team(std::size_t threads, void (*poll)(void*) = nullptr, void* poll_argument = nullptr)
      : threads_(threads), poll_(poll), poll_argument_(poll_argument) {
    // Short work has no `poll`. It allocates little, and cannot spare the time to prepare.
    if (poll) prepare_to_throw();
  }

  std::size_t threads() const { return threads_; }

  // Calls work(0) ... work(parts - 1), and rethrows the first exception once all parts have ended.
  // The calling thread takes every part that no other thread has claimed, so the work also
  // completes if the pool is busy or cannot start.
  template <class Work>
  void run(std::size_t parts, const Work& work) {
    if (parts == 1) return work(0);
    run_shared(parts, &work, [](const void* erased, std::size_t part) {
      (*static_cast<const Work*>(erased))(part);
    });
  }

  // Returns whether a part has failed. Call this between pieces of work. On the thread that made
  // the team it also runs `poll` when due, and so may throw.
  bool cancelled();

 private:
  friend class Pool;
  using Clock = std::chrono::steady_clock;

  void run_shared(std::size_t parts, const void* work, void (*call)(const void*, std::size_t));
  void fail(std::exception_ptr error);

  std::size_t threads_;
  void (*poll_)(void*);
  void* poll_argument_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point next_poll_{};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
};

// A Checkpoint lets Ctrl-C, or another part's failure, end a long loop that does not use Chunks.
class Checkpoint {
 public:
  Checkpoint() = default;
  explicit Checkpoint(Team& team) : team_(&team) {}

  // Call this on every step of the loop. Once in 4,096 steps it throws if the work is cancelled.
  void pass(std::size_t step) const {
    if ((step + 1) % 4096 == 0) throw_if_cancelled();
  }

  // Calls work(begin, end) for consecutive stretches of [0, total), and checks for cancellation
  // between them. This replaces `pass` in a loop that must vectorise.
  template <class Work>
  void in_stretches(std::size_t total, const Work& work) const {
    constexpr std::size_t stretch = 1 << 16;
    std::size_t begin = 0;
    for (; total - begin > stretch; begin += stretch) {
      work(begin, begin + stretch);
      throw_if_cancelled();
    }
    work(begin, total);
  }

  void throw_if_cancelled() const;

 private:
  Team* team_ = nullptr;
};

// Chunks divides [0, total) into pieces, and hands them out to the parts of a Team::run.
class Chunks {
 public:
  // With `fixed`, each part gets the same chunks on every run. Otherwise each chunk goes to the
  // first part that is free, so a thread that wakes late or is interrupted does not delay the rest.
  Chunks(Team& team, std::size_t total, std::size_t chunk, std::size_t parts, bool fixed = false)
      : team_(team), total_(total), chunk_(chunk), parts_(parts), fixed_(fixed || parts == 1) {}

  template <class Work>
  void for_each(std::size_t part, const Work& work) {
    for (std::size_t turn = 0;; ++turn) {
      const std::size_t index =
          fixed_ ? turn * parts_ + part : next_.fetch_add(1, std::memory_order_relaxed);
      const std::size_t begin = index * chunk_;
      if (begin >= total_ || (turn > 0 && team_.cancelled())) return;
      work(begin, total_ - begin < chunk_ ? total_ : begin + chunk_);
    }
  }

 private:
  Team& team_;
  std::size_t total_, chunk_, parts_;
  bool fixed_;
  alignas(64) std::atomic<std::size_t> next_{0};
};

}  // namespace truebin
