// A stand-in for libcuda.so.1, so that the real cuda-core and cuda-bindings run above it.
//
// It has four devices. Its kernel images are the paths of shared libraries. Launches run at once,
// and are refused where the driver's manual says that they would be. It has the version that it is
// given before the bindings load it, and nothing that came later.
#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "machine.hpp"

// Mirrored by `State` in __init__.py.
struct State {
  std::int64_t version = 0, init_status = 0, capturing_stream = -1;
  std::int64_t is_idle = 0;  // Launches and copies do nothing.
  std::int64_t launches = 0, waits = 0;
  std::int64_t last_stream = 0, last_device = 0, last_shared_bytes = 0;
};
extern "C" {
State emulator_state;
}

namespace {

enum Status {
  success = 0,
  invalid_value = 1,
  not_initialized = 3,
  invalid_device = 101,
  invalid_image = 200,
  invalid_context = 201,
  invalid_handle = 400,
  not_found = 500,
  illegal_address = 700,
  not_supported = 801,
  not_while_capturing = 900,
};

constexpr int devices = 4, multiprocessors = 3;
constexpr int architectures[devices] = {90, 80, 86, 75};
constexpr int shared_limits[devices] = {most_shared_bytes, 163 * 1024, 99 * 1024, 64 * 1024};
constexpr unsigned most_threads = 512, shared_bytes_unasked = 48 * 1024;
constexpr int global_capture_mode = 0;
State& state = emulator_state;
bool is_initialized = false;
thread_local int capture_mode = global_capture_mode;

struct Context {
  int device;
} primary_contexts[devices] = {{0}, {1}, {2}, {3}};
thread_local std::vector<Context*> context_stack;

Context* current() { return context_stack.empty() ? nullptr : context_stack.back(); }

// A kernel in one device's context.
struct Function {
  void (*run)(const void*);
  unsigned shared_bytes_asked = 0;
};
struct Kernel {
  void (*run)(const void*);
  Function functions[devices] = {{run}, {run}, {run}, {run}};
};
std::mutex kernels_in_use;
std::vector<Kernel*> kernels;

// Returns null for a function of another context, and for a kernel where none is taken.
Function* function_of(const void* handle, bool takes_kernel) {
  const std::lock_guard lock(kernels_in_use);
  for (Kernel* kernel : kernels) {
    Function* own = &kernel->functions[current()->device];
    if (handle == own || (takes_kernel && handle == kernel)) return own;
  }
  return nullptr;
}

template <class T, class Value>
int answer(T* result, Value value) {
  *result = static_cast<T>(value);
  return success;
}

// The bindings ask for every function that they know, and cuda-core insists on the older ones.
int not_emulated() { return not_supported; }

int cuInit(unsigned) {
  is_initialized = state.init_status == success;
  return static_cast<int>(state.init_status);
}
int cuDriverGetVersion(int* version) { return answer(version, state.version); }
int cuGetErrorName(int, const char** name) { return answer(name, "an emulated error"); }
int cuGetErrorString(int status, const char** text) { return cuGetErrorName(status, text); }
int cuDeviceGetCount(int* count) {
  return is_initialized ? answer(count, devices) : not_initialized;
}
int cuDeviceGet(int* device, int ordinal) {
  if (!is_initialized) return not_initialized;
  return ordinal >= 0 && ordinal < devices ? answer(device, ordinal) : invalid_device;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  switch (attribute) {
    case 16: return answer(value, multiprocessors);
    case 75: return answer(value, architectures[device] / 10);
    case 76: return answer(value, architectures[device] % 10);
    case 97: return answer(value, shared_limits[device]);
    default: return invalid_value;
  }
}

int cuDevicePrimaryCtxRetain(Context** context, int device) {
  return answer(context, &primary_contexts[device]);
}
int cuCtxGetCurrent(Context** context) { return answer(context, current()); }
int cuCtxPushCurrent(Context* context) {
  context_stack.push_back(context);
  return success;
}
int cuCtxPopCurrent(Context** context) {
  if (!current()) return invalid_context;
  if (context) *context = current();
  context_stack.pop_back();
  return success;
}

int cuLibraryLoadData(void** library, const char* path) {
  *library = dlopen(path, RTLD_NOW);
  return *library ? success : invalid_image;
}
int cuLibraryUnload(void*) { return success; }
int cuLibraryGetKernel(Kernel** kernel, void* library, const char* name) {
  void* run = dlsym(library, ("emulated_" + std::string(name)).c_str());
  if (!run) return not_found;
  const std::lock_guard lock(kernels_in_use);
  return answer(kernel,
                kernels.emplace_back(new Kernel{reinterpret_cast<void (*)(const void*)>(run)}));
}

int cuKernelGetFunction(Function** function, Kernel* kernel) {
  return current() ? answer(function, &kernel->functions[current()->device]) : invalid_context;
}

int cuKernelSetAttribute(int attribute, int value, Kernel* kernel, int device) {
  constexpr int most_dynamic_shared_bytes = 8;
  if (attribute != most_dynamic_shared_bytes || value > shared_limits[device]) return invalid_value;
  return answer(&kernel->functions[device].shared_bytes_asked, value);
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* handle, int,
                                                std::size_t shared) {
  if (!current()) return invalid_context;
  if (!function_of(handle, state.version >= 13000)) return invalid_handle;
  return answer(blocks, 2 * static_cast<int>(shared) <= shared_limits[current()->device] ? 2 : 1);
}

int cuLaunchKernel(const void* handle, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                   unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                   std::int64_t stream, void** arguments, void** extra) {
  if (!current()) return invalid_context;
  const Function* function = function_of(handle, true);
  if (!function) return invalid_handle;
  const unsigned allowed = std::max(shared_bytes_unasked, function->shared_bytes_asked);
  if (blocks == 0 || blocks >> 31 || blocks_y * blocks_z * threads_y * threads_z != 1 ||
      threads > most_threads || shared_bytes > allowed || extra) {
    return invalid_value;
  }
  ++state.launches;
  state.last_stream = stream, state.last_device = current()->device;
  state.last_shared_bytes = shared_bytes;
  if (state.is_idle) return success;
  const char* fault = run_grid(function->run, arguments[0], blocks, threads, shared_bytes);
  if (fault) std::fprintf(stderr, "the emulated GPU reports: %s\n", fault);
  return fault ? illegal_address : success;
}

int cuMemcpyDtoDAsync(char* to, const char* from, std::size_t size, std::int64_t stream) {
  if (!current()) return invalid_context;
  state.last_stream = stream;
  if (state.is_idle) return success;
  if (!is_device_memory(to, size) || !is_device_memory(from, size)) return invalid_value;
  std::memcpy(to, from, size);
  return success;
}
int cuMemsetD8Async(char* to, unsigned char value, std::size_t size, std::int64_t stream) {
  if (!current()) return invalid_context;
  state.last_stream = stream;
  if (state.is_idle) return success;
  if (!is_device_memory(to, size)) return invalid_value;
  std::memset(to, value, size);
  return success;
}

int cuStreamIsCapturing(std::int64_t stream, int* status) {
  return current() ? answer(status, stream == state.capturing_stream) : invalid_context;
}
int cuStreamSynchronize(std::int64_t stream) {
  ++state.waits;
  return current() ? answer(&state.last_stream, stream) : invalid_context;
}
int cuCtxSynchronize() {
  ++state.waits;
  return current() ? success : invalid_context;
}
int cuThreadExchangeStreamCaptureMode(int* mode) {
  std::swap(*mode, capture_mode);
  return success;
}

}  // namespace

// What asking about an event would answer: any thread's capture forbids it, unless this one is
// exempt.
extern "C" int emulator_query_event() {
  const bool is_forbidden = state.capturing_stream != -1 && capture_mode == global_capture_mode;
  return is_forbidden ? not_while_capturing : success;
}

// The bindings find every function through this one, each by the version that gave it its form.
extern "C" int cuGetProcAddress_v2(const char* name, void** address, int version, std::uint64_t,
                                   int* status) {
  struct Entry {
    void* function;
    int since, until;  // The versions that mean this form of it.
  };
  constexpr int today = 99990;
#define ENTRY(function, since, until)                              \
  {                                                                \
    #function, { reinterpret_cast<void*>(function), since, until } \
  }
  static const std::map<std::string, Entry> entries = {
      ENTRY(cuCtxGetCurrent, 4000, today),
      ENTRY(cuCtxPopCurrent, 4000, today),
      ENTRY(cuCtxPushCurrent, 4000, today),
      ENTRY(cuCtxSynchronize, 2000, 12990),
      ENTRY(cuDeviceGet, 2000, today),
      ENTRY(cuDeviceGetAttribute, 2000, today),
      ENTRY(cuDeviceGetCount, 2000, today),
      ENTRY(cuDevicePrimaryCtxRetain, 7000, today),
      ENTRY(cuDriverGetVersion, 2020, today),
      ENTRY(cuGetErrorName, 6000, today),
      ENTRY(cuGetErrorString, 6000, today),
      ENTRY(cuInit, 2000, today),
      ENTRY(cuKernelGetFunction, 12000, today),
      ENTRY(cuKernelSetAttribute, 12000, today),
      ENTRY(cuLaunchKernel, 4000, today),
      ENTRY(cuLibraryGetKernel, 12000, today),
      ENTRY(cuLibraryLoadData, 12000, today),
      ENTRY(cuLibraryUnload, 12000, today),
      ENTRY(cuMemcpyDtoDAsync, 3020, today),
      ENTRY(cuMemsetD8Async, 3020, today),
      ENTRY(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050, today),
      ENTRY(cuStreamIsCapturing, 10000, today),
      ENTRY(cuStreamSynchronize, 2000, today),
      ENTRY(cuThreadExchangeStreamCaptureMode, 10010, today),
  };
  *address = nullptr;
  if (version > state.version) return invalid_value;
  const auto found = entries.find(name);
  if (found == entries.end() || version > found->second.until) {
    *address = reinterpret_cast<void*>(not_emulated);
  } else if (version >= found->second.since) {
    *address = found->second.function;
  }
  constexpr int version_too_low = 2;
  if (status) *status = *address ? success : version_too_low;
  return success;
}
