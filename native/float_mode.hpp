// A scope guard that puts the floating-point unit in its standard mode.
#pragma once

#include <cstdint>

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#elif defined(_M_ARM64)
#include <intrin.h>
#elif !defined(__aarch64__)
#include <cfenv>
#endif

namespace truebin {

// Sets the standard mode until the end of the scope. Another library may have left this thread
// flushing subnormals to zero or rounding another way, and either would move values across edges.
class StandardFloatMode {
 public:
  StandardFloatMode() : saved_(read()) {
    if (standard(saved_) != saved_) write(standard(saved_));
  }
  ~StandardFloatMode() {
    if (standard(saved_) != saved_) write(saved_);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
#if defined(__x86_64__) || defined(_M_X64)
  using Mode = unsigned;
  static Mode read() { return _mm_getcsr(); }
  static void write(Mode mode) { _mm_setcsr(mode); }
  static Mode standard(Mode mode) { return (mode & 0x3F) | 0x1F80; }  // Keeps the sticky flags.
#elif defined(_M_ARM64)
  using Mode = std::int64_t;
  static Mode read() { return _ReadStatusReg(ARM64_FPCR); }
  static void write(Mode mode) { _WriteStatusReg(ARM64_FPCR, mode); }
  static Mode standard(Mode) { return 0; }
#elif defined(__aarch64__)
  using Mode = std::uint64_t;
  static Mode read() {
    Mode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(Mode mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
  static Mode standard(Mode) { return 0; }
#else
  using Mode = int;
  static Mode read() { return std::fegetround(); }
  static void write(Mode mode) { std::fesetround(mode); }
  static Mode standard(Mode) { return FE_TONEAREST; }
#endif
  Mode saved_;
};

}  // namespace truebin
