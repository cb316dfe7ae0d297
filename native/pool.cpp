// The thread pool: detached threads that sleep until a call has unclaimed parts.
#include "pool.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <stdexcept>
#include <vector>

#if !defined(_WIN32)
#include <pthread.h>
#endif

#include "float_mode.hpp"

namespace truebin {

using namespace std::chrono_literals;

namespace {

constexpr auto poll_interval = 100ms;

// How long a thread spins before it sleeps, which is about as long as waking it would take.
// Spinning bridges the gaps between the passes of one call, and between calls in a loop.
constexpr auto patience = 50us;

template <class Condition>
void wait_briefly(const Condition& condition) {
  const auto end = std::chrono::steady_clock::now() + patience;
  while (!condition() && std::chrono::steady_clock::now() < end) std::this_thread::yield();
}

}  // namespace

bool prepare_to_throw() noexcept {
  // Check that there is memory for the exception state and for the table of thread-local storage,
  // which grows as libraries are loaded. Without `volatile`, the compiler would drop both calls.
  void* volatile room = std::malloc(8192);
  if (!room) return false;
  std::free(room);
  [[maybe_unused]] const volatile int in_flight = std::uncaught_exceptions();
  return true;
}

class Pool {
 public:
  struct Job {
    Team& team;
    const void* work;
    void (*call)(const void*, std::size_t);
    std::size_t parts;
    std::atomic<std::size_t> unfinished;
    std::size_t claimed = 0;
  };

  // Returns the process's pool. It is never destroyed, since its threads may outlive every static
  // object. After a fork the child has none of the threads and perhaps a held lock, so the child
  // abandons the pool for a new one.
  static Pool& instance() {
    Pool* pool = instance_.load();
    if (pool) return *pool;
#if !defined(_WIN32)
    pthread_atfork(nullptr, nullptr, [] { instance_ = nullptr; });
#endif
    Pool* fresh = new Pool;
    if (instance_.compare_exchange_strong(pool, fresh)) return *fresh;
    delete fresh;
    return *pool;
  }

  void run(Job& job) {
    std::unique_lock lock(mutex_);
    start_threads(job.parts - 1);
    // Wait for new threads, or a running part could use up the memory that one of them has just
    // found in `prepare_to_throw`.
    threads_started_.wait(lock, [this] { return starting_ == 0; });
    jobs_.push_back(&job);
    has_jobs_ = true;
    for (std::size_t i = 1; i < job.parts; ++i) job_posted_.notify_one();
    while (job.claimed < job.parts) {
      const std::size_t part = claim(job);
      lock.unlock();
      perform(job, part);
      --job.unfinished;
      refuse_if_forked();
      lock.lock();
    }
    lock.unlock();

    const auto finished = [&job] { return job.unfinished == 0; };
    wait_briefly(finished);
    while (!finished()) {
      lock.lock();
      job_finished_.wait_for(lock, poll_interval, finished);
      lock.unlock();
      guarded(job.team, [&job] { job.team.cancelled(); });
      refuse_if_forked();
    }
  }

 private:
  void start_threads(std::size_t wanted) {
    try {
      for (; threads_ < wanted; ++threads_, ++starting_) std::thread([this] { live(); }).detach();
    } catch (const std::exception&) {
      // No more threads can be started. The calling thread runs their parts.
    }
  }

  // The body of a pool thread. A thread that has no memory to throw could not report a failure, so
  // it ends without taking work, and a later call replaces it.
  void live() {
    std::unique_lock lock(mutex_);
    const bool prepared = prepare_to_throw();
    if (--starting_ == 0) threads_started_.notify_all();
    if (prepared) {
      lock.unlock();
      serve();
      lock.lock();
    }
    --threads_;
  }

  void serve() {
    const StandardFloatMode mode;
    while (true) {
      wait_briefly([this] { return has_jobs_.load(); });
      std::unique_lock lock(mutex_);
      job_posted_.wait(lock, [this] { return !jobs_.empty(); });
      if (!prepare_to_throw()) return;
      Job& job = *jobs_.front();
      const std::size_t part = claim(job);
      lock.unlock();
      perform(job, part);
      if (--job.unfinished == 0) {  // From here on the job may be gone.
        lock.lock();
        job_finished_.notify_all();
      }
    }
  }

  std::size_t claim(Job& job) {
    if (job.claimed + 1 == job.parts) {
      std::erase(jobs_, &job);
      has_jobs_ = !jobs_.empty();
    }
    return job.claimed++;
  }

  template <class Action>
  static void guarded(Team& team, const Action& action) {
    try {
      action();
    } catch (const std::exception&) {
      team.fail(std::current_exception());
    }
  }

  static void perform(Job& job, std::size_t part) {
    if (!job.team.failed_) guarded(job.team, [&] { job.call(job.work, part); });
  }

  // Throws in a child that was forked during this call. That can happen because polling runs signal
  // handlers, and a handler may fork.
  void refuse_if_forked() const {
    if (instance_.load() != this)
      throw std::runtime_error("the process forked in the middle of this call");
  }

  static inline std::atomic<Pool*> instance_{nullptr};
  std::mutex mutex_;
  std::condition_variable threads_started_, job_posted_, job_finished_;
  std::vector<Job*> jobs_;  // The jobs that have unclaimed parts.
  std::atomic<bool> has_jobs_{false};
  std::size_t threads_ = 0, starting_ = 0;
};

void Team::run_shared(std::size_t parts, const void* work, void (*call)(const void*, std::size_t)) {
  Pool::Job job{*this, work, call, parts, parts};
  Pool::instance().run(job);
  if (failed_) std::rethrow_exception(error_);
}

void Team::fail(std::exception_ptr error) {
  if (!failed_.exchange(true)) error_ = error;
}

bool Team::cancelled() {
  if (failed_.load(std::memory_order_relaxed)) return true;
  if (poll_ && std::this_thread::get_id() == caller_) {
    const Clock::time_point now = Clock::now();
    if (now >= next_poll_) {
      const bool first = next_poll_ == Clock::time_point{};
      next_poll_ = now + poll_interval;
      if (!first) poll_(poll_argument_);
    }
  }
  return false;
}

// The message is never shown, because the team already holds the failure that the caller will see.
void Checkpoint::throw_if_cancelled() const {
  if (team_ && team_->cancelled()) throw std::runtime_error("cancelled");
}

}  // namespace truebin
