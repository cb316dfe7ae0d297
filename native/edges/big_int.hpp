// Signed integers wide enough to hold both bounds of any range over a common denominator.
#pragma once

#include <cstdint>

namespace truebin {

// A BigInt stores its 32-bit limbs inline and touches only the limbs in use, so arithmetic on the
// usual two or three limbs takes nanoseconds. Exceeding the capacity throws std::overflow_error.
class BigInt {
 public:
  BigInt() {}
  BigInt(std::int64_t value);
  static BigInt from_unsigned(std::uint64_t value);
  BigInt(const BigInt& other) { *this = other; }
  BigInt& operator=(const BigInt& other) {
    negative_ = other.negative_;
    size_ = other.size_;
    for (int i = 0; i < size_; ++i) limbs_[i] = other.limbs_[i];
    return *this;
  }

  int sign() const { return size_ == 0 ? 0 : negative_ ? -1 : 1; }
  int bit_length() const;
  // Returns 64 bits of the number's two's complement form, from bit `position` upward.
  std::uint64_t bits_from(int position) const;

  BigInt operator-() const;
  BigInt& operator+=(const BigInt& other);
  BigInt& operator*=(std::uint32_t factor);
  BigInt& operator<<=(int shift);
  void multiply_by_power_of_five(int exponent);

  friend BigInt operator+(BigInt a, const BigInt& b) { return a += b; }
  friend BigInt operator-(BigInt a, const BigInt& b) { return a += -b; }
  friend BigInt operator*(BigInt a, std::uint32_t factor) { return a *= factor; }
  friend BigInt operator<<(BigInt a, int shift) { return a <<= shift; }

  struct Division;
  // Divides by a positive `divisor`. The quotient is rounded down, so the remainder is never
  // negative.
  Division divide(const BigInt& divisor) const;

 private:
  // The number of limbs. float64's range spans 2098 bits. A decimal bound's factor of up to 5**338
  // adds 785 bits, the number of bins adds 29, and a fixed-point quotient adds 104.
  static constexpr int capacity = 100;

  std::uint32_t limb(int i) const { return i < size_ ? limbs_[i] : 0; }
  bool smaller_in_magnitude(const BigInt& other) const;
  Division divide_magnitude(const BigInt& divisor) const;
  void grow(int size);
  void trim();

  bool negative_ = false;
  int size_ = 0;
  std::uint32_t limbs_[capacity];
};

struct BigInt::Division {
  BigInt quotient;
  BigInt remainder;
};

}  // namespace truebin
