// CUB's HistogramEven, which no Python library offers.
#include <cuda_bf16.h>

#include <cub/device/device_histogram.cuh>

// With null `scratch`, each only says how much of it is needed.
#define HISTOGRAM_EVEN(name, Value, Bound)                                                        \
  extern "C" int name(void* scratch, size_t* scratch_bytes, const Value* values, int size,        \
                      unsigned* counts, int bins, float lo, float hi) {                           \
    return cub::DeviceHistogram::HistogramEven(scratch, *scratch_bytes, values, counts, bins + 1, \
                                               Bound(lo), Bound(hi), size);                       \
  }

HISTOGRAM_EVEN(histogram_float32, float, float)
HISTOGRAM_EVEN(histogram_bfloat16, __nv_bfloat16, __nv_bfloat16)
HISTOGRAM_EVEN(histogram_uint8, unsigned char, int)
