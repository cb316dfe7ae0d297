// Device memory, and blocks whose threads are coroutines that take turns at each barrier.
//
// Blocks and threads run in a shuffled order, and fresh memory holds rubbish, so that a missing
// barrier or a missing initialisation changes the result.
#include "machine.hpp"

#include <ucontext.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <random>
#include <vector>

#include "device.hpp"

namespace {

using std::size_t;

constexpr size_t fence_bytes = 256, stack_bytes = 64 * 1024, most_threads = 1024;
constexpr size_t most_poisoned_bytes = 1 << 26;  // Larger allocations stay untouched, and so free.
constexpr int rubbish = 0xA5;

struct Thread {
  ucontext_t context;
  bool ended;
};

std::mutex busy;
std::map<const char*, size_t> allocations;
std::mt19937 shuffler;
const char* fault;
size_t shared_size;
ucontext_t scheduler;
Thread threads_of_block[most_threads];
void (*running_kernel)(const void*);
const void* running_argument;

void thread_main() {
  running_kernel(running_argument);
  threads_of_block[threadIdx.x].ended = true;
}

std::vector<unsigned> shuffled(unsigned count) {
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), shuffler);
  return order;
}

void run_block(unsigned threads) {
  static const std::unique_ptr<char[]> stacks(new char[most_threads * stack_bytes]);
  for (unsigned index = 0; index < threads; ++index) {
    Thread& thread = threads_of_block[index];
    thread.ended = false;
    getcontext(&thread.context);
    thread.context.uc_stack = {&stacks[index * stack_bytes], 0, stack_bytes};
    thread.context.uc_link = &scheduler;
    makecontext(&thread.context, thread_main, 0);
  }
  for (unsigned ended = 0; ended == 0;) {
    for (const unsigned index : shuffled(threads)) {
      threadIdx.x = index;
      swapcontext(&scheduler, &threads_of_block[index].context);
      ended += threads_of_block[index].ended;
    }
    if (ended != 0 && ended != threads) fault = "not all threads of a block reach a barrier";
  }
}

bool is_fence(const char* bytes) {
  return std::all_of(bytes, bytes + fence_bytes, [](char one) { return one == char(rubbish); });
}

}  // namespace

Coordinate threadIdx, blockIdx, gridDim;
alignas(16) unsigned long long shared_memory[(most_shared_bytes + fence_bytes) / 8];

void __syncthreads() { swapcontext(&threads_of_block[threadIdx.x].context, &scheduler); }

bool may_access(const void* address, size_t size) {
  const auto lies_in = [&](const void* begin, size_t length) {
    const size_t offset = reinterpret_cast<size_t>(address) - reinterpret_cast<size_t>(begin);
    return offset < length && size <= length - offset;
  };
  if (reinterpret_cast<size_t>(address) % size != 0) {
    fault = "misaligned access";
    return false;
  }
  if (lies_in(shared_memory, shared_size)) return true;
  auto after = allocations.upper_bound(static_cast<const char*>(address));
  if (after != allocations.begin() && (--after, lies_in(after->first, after->second))) return true;
  fault = "access outside device memory";
  return false;
}

bool is_device_memory(const char* begin, size_t size) {
  const std::lock_guard lock(busy);
  auto found = allocations.upper_bound(begin);
  return found != allocations.begin() && (--found, begin + size <= found->first + found->second);
}

const char* run_grid(void (*kernel)(const void*), const void* argument, unsigned blocks,
                     unsigned threads, size_t shared_bytes) {
  const std::lock_guard lock(busy);
  running_kernel = kernel, running_argument = argument, shared_size = shared_bytes;
  gridDim.x = blocks;
  fault = nullptr;
  for (const unsigned block : shuffled(blocks)) {
    blockIdx.x = block;
    std::memset(shared_memory, rubbish, shared_bytes + fence_bytes);
    run_block(threads);
    if (!is_fence(reinterpret_cast<char*>(shared_memory) + shared_bytes))
      fault = "write outside shared memory";
  }
  for (const auto& [begin, size] : allocations) {
    if (!is_fence(begin - fence_bytes) || !is_fence(begin + size))
      fault = "write outside device memory";
  }
  return fault;
}

extern "C" char* emulator_allocate(size_t size) {
  const std::lock_guard lock(busy);
  auto* block =
      static_cast<char*>(std::aligned_alloc(256, (size / 256 + 1) * 256 + 2 * fence_bytes));
  std::memset(block, rubbish, fence_bytes + (size <= most_poisoned_bytes ? size : 0));
  std::memset(block + fence_bytes + size, rubbish, fence_bytes);
  allocations[block + fence_bytes] = size;
  return block + fence_bytes;
}

extern "C" void emulator_free(char* address) {
  const std::lock_guard lock(busy);
  allocations.erase(address);
  std::free(address - fence_bytes);
}
