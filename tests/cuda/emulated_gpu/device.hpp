// What CUDA gives a kernel, for the host's compiler. It is put before the kernel's own source.
// No header is included, which keeps each of the many compilations short.
#pragma once

#define __global__
#define __shared__
#define __launch_bounds__(threads, blocks)

struct Coordinate {
  unsigned x;
};
struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

extern Coordinate threadIdx, blockIdx, gridDim;

void __syncthreads();

// Notes a fault unless the bytes are aligned, and lie in one allocation or in the block's memory.
bool may_access(const void* address, unsigned long size);

template <class T>
T __ldg(const T* address) {
  return may_access(address, sizeof(T)) ? *address : T{};
}

// Threads take turns only at barriers, so nothing can come between the read and the write.
template <class T>
T atomicAdd(T* address, T value) {
  if (!may_access(address, sizeof(T))) return {};
  const T before = *address;
  *address = before + value;
  return before;
}

template <class T>
T atomicMax(T* address, T value) {
  if (!may_access(address, sizeof(T))) return {};
  const T before = *address;
  *address = value > before ? value : before;
  return before;
}

template <class T>
T atomicCAS(T* address, T expected, T value) {
  if (!may_access(address, sizeof(T))) return {};
  const T before = *address;
  if (before == expected) *address = value;
  return before;
}

#ifdef __CUDA_ARCH__
#define memcpy __builtin_memcpy
inline float fabs(float x) { return __builtin_fabsf(x); }
inline double fabs(double x) { return __builtin_fabs(x); }
inline float fmin(float a, float b) { return a < b || b != b ? a : b; }
inline double fmin(double a, double b) { return a < b || b != b ? a : b; }
inline float fmax(float a, float b) { return a > b || b != b ? a : b; }
inline double fmax(double a, double b) { return a > b || b != b ? a : b; }
inline float rint(float x) { return __builtin_rintf(x); }
inline double rint(double x) { return __builtin_rint(x); }
#endif
