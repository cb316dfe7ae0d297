// A stand-in for libcuda.so.1, so that the real cuda-core and cuda-bindings run above it.
//
// It has four devices. Its kernel images are the paths of shared libraries. Launches run at once,
// and are refused where the driver's manual says that they would be.
#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "machine.hpp"

// Mirrored by `State` in __init__.py.
struct State {
  std::int64_t init_status = 0, capturing_stream = -1;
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
  invalid_device = 101,
  invalid_image = 200,
  invalid_context = 201,
  not_found = 500,
  illegal_address = 700,
  not_supported = 801,
};

constexpr int devices = 4, multiprocessors = 3;
constexpr int architectures[devices] = {90, 80, 86, 75};
constexpr int shared_limits[devices] = {most_shared_bytes, 163 * 1024, 99 * 1024, 64 * 1024};
constexpr unsigned most_threads = 512, shared_bytes_unasked = 48 * 1024;
State& state = emulator_state;

struct Context {
  int device;
} primary_contexts[devices] = {{0}, {1}, {2}, {3}};
thread_local std::vector<Context*> context_stack;

Context* current() { return context_stack.empty() ? nullptr : context_stack.back(); }

struct Kernel {
  void (*run)(const void*);
  unsigned shared_bytes_asked[devices] = {};
};

template <class T, class Value>
int answer(T* result, Value value) {
  *result = static_cast<T>(value);
  return success;
}

// cuda-core insists on finding many functions that it does not call here.
int not_emulated() { return not_supported; }

int cuInit(unsigned) { return static_cast<int>(state.init_status); }
int cuDriverGetVersion(int* version) { return answer(version, 13990); }
int cuGetErrorName(int, const char** name) { return answer(name, "an emulated error"); }
int cuGetErrorString(int status, const char** text) { return cuGetErrorName(status, text); }
int cuDeviceGetCount(int* count) { return answer(count, devices); }
int cuDeviceGet(int* device, int ordinal) {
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
  return run ? answer(kernel, new Kernel{reinterpret_cast<void (*)(const void*)>(run)}) : not_found;
}

int cuKernelSetAttribute(int attribute, int value, Kernel* kernel, int device) {
  constexpr int most_dynamic_shared_bytes = 8;
  if (attribute != most_dynamic_shared_bytes || value > shared_limits[device]) return invalid_value;
  return answer(&kernel->shared_bytes_asked[device], value);
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel*, int, std::size_t shared) {
  if (!current()) return invalid_context;
  return answer(blocks, 2 * static_cast<int>(shared) <= shared_limits[current()->device] ? 2 : 1);
}

int cuLaunchKernel(Kernel* kernel, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                   unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                   std::int64_t stream, void** arguments, void** extra) {
  if (!current()) return invalid_context;
  const unsigned allowed =
      std::max(shared_bytes_unasked, kernel->shared_bytes_asked[current()->device]);
  if (blocks == 0 || blocks >> 31 || blocks_y * blocks_z * threads_y * threads_z != 1 ||
      threads > most_threads || shared_bytes > allowed || extra) {
    return invalid_value;
  }
  ++state.launches;
  state.last_stream = stream, state.last_device = current()->device;
  state.last_shared_bytes = shared_bytes;
  const char* fault = run_grid(kernel->run, arguments[0], blocks, threads, shared_bytes);
  if (fault) std::fprintf(stderr, "the emulated GPU reports: %s\n", fault);
  return fault ? illegal_address : success;
}

int cuStreamIsCapturing(std::int64_t stream, int* status) {
  return current() ? answer(status, stream == state.capturing_stream) : invalid_context;
}
int cuStreamSynchronize(std::int64_t stream) {
  ++state.waits;
  return current() ? answer(&state.last_stream, stream) : invalid_context;
}

}  // namespace

// The bindings find every function through this one.
extern "C" int cuGetProcAddress_v2(const char* name, void** address, int, std::uint64_t,
                                   int* status) {
#define ENTRY(function)                          \
  {                                              \
    #function, reinterpret_cast<void*>(function) \
  }
  static const std::map<std::string, void*> functions = {
      ENTRY(cuCtxGetCurrent),
      ENTRY(cuCtxPopCurrent),
      ENTRY(cuCtxPushCurrent),
      ENTRY(cuDeviceGet),
      ENTRY(cuDeviceGetAttribute),
      ENTRY(cuDeviceGetCount),
      ENTRY(cuDevicePrimaryCtxRetain),
      ENTRY(cuDriverGetVersion),
      ENTRY(cuGetErrorName),
      ENTRY(cuGetErrorString),
      ENTRY(cuInit),
      ENTRY(cuKernelSetAttribute),
      ENTRY(cuLaunchKernel),
      ENTRY(cuLibraryGetKernel),
      ENTRY(cuLibraryLoadData),
      ENTRY(cuLibraryUnload),
      ENTRY(cuOccupancyMaxActiveBlocksPerMultiprocessor),
      ENTRY(cuStreamIsCapturing),
      ENTRY(cuStreamSynchronize),
  };
  const auto found = functions.find(name);
  *address = found == functions.end() ? reinterpret_cast<void*>(not_emulated) : found->second;
  if (status) *status = 0;
  return success;
}
