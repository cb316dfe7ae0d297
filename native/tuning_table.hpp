// One row of tuning constants for each instruction set. `python -m benchmarks.tune` measures and
// rewrites the rows that the machine can run; the columns are the fields of Tuning.

// clang-format off
constexpr Tuning scalar_tuning{0, 0, 32772, 32768, 0, 8192};  // AMD EPYC, family 25 model 1
constexpr Tuning avx2_tuning{16, 164, 65540, 262144, 32, 32768};  // AMD EPYC, family 25 model 1
constexpr Tuning avx512_tuning{112, 164, 65540, 262144, 64, 65536};  // estimated
constexpr Tuning neon_tuning{32, 164, 65540, 262144, 16, 65536};  // estimated
// clang-format on
