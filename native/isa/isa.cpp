// Detects which instruction sets the processor can run. This file is compiled without any set's
// flags, so that it runs on every processor.
#include "isa/isa.hpp"

#include <atomic>
#include <cstdint>
#include <iterator>

#if defined(TRUEBIN_X86) && defined(_MSC_VER)
#include <intrin.h>
#elif defined(TRUEBIN_X86)
#include <cpuid.h>
#endif

namespace truebin {

namespace scalar {
extern const Kernels kernels;
}
namespace avx2 {
extern const Kernels kernels;
}
namespace avx512 {
extern const Kernels kernels;
}
namespace avx512_vbmi2 {
extern const Kernels kernels;
}
namespace neon {
extern const Kernels kernels;
}

namespace {

#include "tuning_table.hpp"

#if defined(TRUEBIN_X86)
struct Cpuid {
  explicit Cpuid(unsigned leaf) {
#if defined(_MSC_VER)
    int registers[4];
    __cpuidex(registers, static_cast<int>(leaf), 0);
    eax = registers[0], ebx = registers[1], ecx = registers[2], edx = registers[3];
#else
    __cpuid_count(leaf, 0, eax, ebx, ecx, edx);
#endif
  }
  unsigned eax, ebx, ecx, edx;
};

// Returns the bits of XCR0 that tell which vector registers the operating system saves.
std::uint64_t registers_saved_by_system() {
#if defined(_MSC_VER) && !defined(__clang__)
  return _xgetbv(0);
#else
  unsigned low, high;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

bool has_all(std::uint64_t bits, std::uint64_t wanted) { return (bits & wanted) == wanted; }

// Returns how many of scalar, avx2, avx512 and avx512_vbmi2 can run. Each needs all before it.
std::size_t usable_x86_isas() {
  constexpr unsigned fma = 1u << 12, popcnt = 1u << 23, osxsave = 1u << 27, avx = 1u << 28,
                     f16c = 1u << 29;
  constexpr unsigned avx2 = 1u << 5, f = 1u << 16, dq = 1u << 17, bw = 1u << 30, vl = 1u << 31;
  constexpr unsigned vbmi = 1u << 1, vbmi2 = 1u << 6, gfni = 1u << 8, bitalg = 1u << 12;
  constexpr unsigned ymm_state = 0x06, zmm_state = 0xE6;
  if (Cpuid(0).eax < 7 || !has_all(Cpuid(1).ecx, fma | popcnt | osxsave | avx | f16c)) return 1;
  const unsigned features = Cpuid(7).ebx;
  const std::uint64_t state = registers_saved_by_system();
  if (!has_all(features, avx2) || !has_all(state, ymm_state)) return 1;
  if (!has_all(features, f | dq | bw | vl) || !has_all(state, zmm_state)) return 2;
  return has_all(Cpuid(7).ecx, vbmi | vbmi2 | gfni | bitalg) ? 4 : 3;
}
#endif

std::atomic<Isa*>& chosen() {
  static std::atomic<Isa*> isa{&available_isas().back()};
  return isa;
}

}  // namespace

std::span<Isa> available_isas() {
  static Isa compiled[] = {
      {"scalar", scalar::kernels, scalar_tuning},
#if defined(TRUEBIN_X86)
      {"avx2", avx2::kernels, avx2_tuning},
      {"avx512", avx512::kernels, avx512_tuning},
      {"avx512_vbmi2", avx512_vbmi2::kernels, avx512_vbmi2_tuning},
#elif defined(TRUEBIN_ARM)
      {"neon", neon::kernels, neon_tuning},
#endif
  };
#if defined(TRUEBIN_X86)
  static const std::size_t usable = usable_x86_isas();
#else
  const std::size_t usable = std::size(compiled);
#endif
  return {compiled, usable};
}

Isa& current_isa() { return *chosen().load(); }

bool use_isa(std::string_view name) {
  for (Isa& isa : available_isas()) {
    if (name == isa.name) return chosen() = &isa, true;
  }
  return false;
}

}  // namespace truebin
