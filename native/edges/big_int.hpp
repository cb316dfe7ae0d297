// Signed integers wide enough to hold any two bounds over a common denominator.
#pragma once

#include <cstdint>

namespace truebin {

// Lives on the stack and touches only the limbs in use, so that the usual two or three cost
// nanoseconds.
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
  // 64 bits from `position` up, of the number in two's complement.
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
  // Rounds the quotient down, so that the remainder is never negative. The divisor is positive.
  Division divide(const BigInt& divisor) const;

 private:
  // float64 spans 2098 bits; a typed decimal's 5**338 adds 785, the bins 29, a quotient 104.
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
