// Compiles the kernels for AVX-512 F, BW, DQ and VL. Since Skylake-X, every processor with AVX-512
// has these four extensions.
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
