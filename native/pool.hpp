// Runs the parts of one call on a small, lazily started pool of threads.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <exception>
#include <thread>

namespace truebin {

// The C++ library allocates a thread's record of exceptions on its first throw, and glibc ends the
// process if that fails, as it may when the exception is std::bad_alloc. This has the record
// allocated now, and returns false if there is no room for it.
bool prepare_to_throw() noexcept;

// The threads that one call may use, and the means to stop them early.
class Team {
 public:
  // During long work the calling thread calls `poll` now and then, which throws to cancel.
  explicit Team(std::size_t threads, void (*poll)(void*) = nullptr, void* poll_argument = nullptr)
      : threads_(threads), poll_(poll), poll_argument_(poll_argument) {
    if (poll) prepare_to_throw();  // Short work allocates little, and cannot spare the time.
  }

  std::size_t threads() const { return threads_; }

  // Calls work(0) ... work(parts - 1), and rethrows the first exception once all have ended. The
  // calling thread takes every part that no other has, so this also works with a pool that is
  // busy or cannot start.
  template <class Work>
  void run(std::size_t parts, const Work& work) {
    if (parts == 1) return work(0);
    run_shared(parts, &work, [](const void* erased, std::size_t part) {
      (*static_cast<const Work*>(erased))(part);
    });
  }

  // To be asked between pieces of work.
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

// Lets Ctrl-C, or another part's failure, end a long loop that is not made of chunks.
class Checkpoint {
 public:
  Checkpoint() = default;
  explicit Checkpoint(Team& team) : team_(&team) {}

  // To be called on every step of the loop. Throws if the call is cancelled.
  void pass(std::size_t step) const {
    if ((step + 1) % 4096 == 0) throw_if_cancelled();
  }

  // The same for a loop that must vectorise: calls work(begin, end) for stretches of [0, total).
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

// Hands out [0, total) in chunks to the parts of a run.
class Chunks {
 public:
  // With `fixed`, each part gets the same share on every run. Otherwise chunks go to whoever is
  // free, so that a thread which wakes late or is interrupted holds nobody up.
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
