// One row of tuning constants for each instruction set. `python -m benchmarks.tune` measures and
// rewrites the rows that the machine can run; the columns are the fields of Tuning.

// clang-format off
constexpr Tuning scalar_tuning{0, 0, 131072, 1099511627776, 262144, 2, 65536};  // estimated
constexpr Tuning avx2_tuning{40, 132, 131072, 1099511627776, 262144, 32, 131072};  // estimated
constexpr Tuning avx512_tuning{112, 132, 131072, 1099511627776, 262144, 64, 262144};  // estimated
constexpr Tuning neon_tuning{32, 132, 131072, 1099511627776, 262144, 16, 131072};  // estimated
// clang-format on
