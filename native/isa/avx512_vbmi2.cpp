// Compiles the kernels for AVX-512 with VBMI, VBMI2, BITALG and GFNI, as on Ice Lake, Zen 4 and
// later. These extensions add the partitioned tally of kernels/partition.hpp.
#include <immintrin.h>

#include "kernels/prelude.hpp"

#define TRUEBIN_PARTITIONING

namespace truebin::avx512_vbmi2 {
namespace {

#include "isa/avx512_vectors.hpp"
#include "isa/x86_four.hpp"
#include "kernels/table.hpp"

}  // namespace

extern const Kernels kernels = make_kernels();

}  // namespace truebin::avx512_vbmi2
