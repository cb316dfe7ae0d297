// One row of tuning constants for each instruction set. `python -m benchmarks.tune` measures and
// rewrites the rows that the machine can run; the columns are the fields of Tuning.

// clang-format off
constexpr Tuning scalar_tuning{0, 0, 0, 32772, 32768, 0, 8192};  // AMD EPYC, family 25 model 1
constexpr Tuning avx2_tuning{16, 0, 164, 65540, 262144, 8, 32768};  // AMD EPYC, family 25 model 1; scan on the Xeon below
constexpr Tuning avx512_tuning{112, 0, 228, 8196, 131072, 12, 65536};  // Intel Xeon, family 6 model 85
constexpr Tuning avx512_vbmi2_tuning{56, 512, 228, 65540, 131072, 12, 131072};  // AMD EPYC, family 25 model 17; slicing ties from 32 to 64
constexpr Tuning neon_tuning{32, 0, 164, 65540, 262144, 16, 65536};  // estimated
// clang-format on
