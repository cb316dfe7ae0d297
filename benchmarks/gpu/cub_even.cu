// CUB's HistogramEven for float32, which no Python library offers.
#include <cub/device/device_histogram.cuh>

// With null `scratch`, only says how much of it is needed.
extern "C" int histogram_even(void* scratch, size_t* scratch_bytes, const float* values, int size,
                              unsigned* counts, int bins, float lo, float hi) {
  return cub::DeviceHistogram::HistogramEven(scratch, *scratch_bytes, values, counts, bins + 1, lo,
                                             hi, size);
}
