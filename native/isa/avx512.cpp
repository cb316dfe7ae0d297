// The kernels in AVX-512 F, BW, DQ and VL, which every processor since Skylake-X that has AVX-512
// offers.
#include <immintrin.h>

#include "kernels/prelude.hpp"

namespace truebin::avx512 {
namespace {

#include "isa/avx512_vectors.hpp"
#include "isa/x86_four.hpp"
#include "kernels/table.hpp"

}  // namespace

extern const Kernels kernels = make_kernels();

}  // namespace truebin::avx512
