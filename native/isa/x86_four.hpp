// Implements `Four` of kernels/records.hpp with AVX, for the AVX2 and AVX-512 instruction sets.

#define TRUEBIN_FOUR
struct Four {
  using Vec = __m256d;

  static Vec load(const double* from) { return _mm256_loadu_pd(from); }
  static void store(double* to, Vec x) { _mm256_storeu_pd(to, x); }
  static Vec of(double a, double b, double c, double d) { return _mm256_setr_pd(a, b, c, d); }
  static Vec broadcast(double x) { return _mm256_set1_pd(x); }
  static double first(Vec x) { return _mm256_cvtsd_f64(x); }

  static void add_to_two(double* sums, double first, double second) {
    _mm_storeu_pd(sums, _mm_add_pd(_mm_setr_pd(first, second), _mm_loadu_pd(sums)));
  }

  static Vec add(Vec a, Vec b) { return _mm256_add_pd(a, b); }
  static Vec subtract(Vec a, Vec b) { return _mm256_sub_pd(a, b); }
  static Vec mul(Vec a, Vec b) { return _mm256_mul_pd(a, b); }
  static Vec max_number(Vec x, Vec number) { return _mm256_max_pd(x, number); }
  template <int lanes>
  static Vec join(Vec front, Vec back) {
    return _mm256_blend_pd(back, front, (1 << lanes) - 1);
  }
};
