// Schoolbook arithmetic on 32-bit limbs, which needs no 128-bit type from the compiler.
#include "edges/big_int.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace truebin {

using std::int64_t;
using std::uint32_t;
using std::uint64_t;

BigInt BigInt::from_unsigned(uint64_t value) {
  BigInt result;
  result.limbs_[0] = static_cast<uint32_t>(value);
  result.limbs_[1] = static_cast<uint32_t>(value >> 32);
  result.size_ = 2;
  result.trim();
  return result;
}

BigInt::BigInt(int64_t value) {
  const auto bits = static_cast<uint64_t>(value);
  *this = from_unsigned(value < 0 ? 0 - bits : bits);
  negative_ = value < 0;
}

void BigInt::grow(int size) {
  if (size > capacity) throw std::overflow_error("a bound is too large for exact arithmetic");
  while (size_ < size) limbs_[size_++] = 0;
}

void BigInt::trim() {
  while (size_ > 0 && limbs_[size_ - 1] == 0) --size_;
  if (size_ == 0) negative_ = false;
}

int BigInt::bit_length() const {
  return size_ == 0 ? 0 : 32 * size_ - std::countl_zero(limbs_[size_ - 1]);
}

uint64_t BigInt::bits_from(int position) const {
  if (negative_) return ~(-*this - 1).bits_from(position);
  const int first = position / 32, shift = position % 32;
  const uint64_t low = limb(first) | uint64_t{limb(first + 1)} << 32;
  return shift == 0 ? low : low >> shift | uint64_t{limb(first + 2)} << (64 - shift);
}

bool BigInt::smaller_in_magnitude(const BigInt& other) const {
  if (size_ != other.size_) return size_ < other.size_;
  for (int i = size_ - 1; i >= 0; --i) {
    if (limbs_[i] != other.limbs_[i]) return limbs_[i] < other.limbs_[i];
  }
  return false;
}

BigInt BigInt::operator-() const {
  BigInt result = *this;
  result.negative_ = size_ != 0 && !negative_;
  return result;
}

BigInt& BigInt::operator+=(const BigInt& other) {
  const bool subtract = negative_ != other.negative_;
  const bool reverse = subtract && smaller_in_magnitude(other);
  grow(std::max(size_, other.size_) + 1);
  int64_t carry = 0;
  for (int i = 0; i < size_; ++i) {
    const int64_t mine = limbs_[i], theirs = other.limb(i);
    carry += !subtract ? mine + theirs : reverse ? theirs - mine : mine - theirs;
    limbs_[i] = static_cast<uint32_t>(carry);
    carry >>= 32;
  }
  negative_ ^= reverse;
  trim();
  return *this;
}

BigInt& BigInt::operator*=(uint32_t factor) {
  grow(size_ + 1);
  uint64_t carry = 0;
  for (int i = 0; i < size_; ++i) {
    carry += uint64_t{limbs_[i]} * factor;
    limbs_[i] = static_cast<uint32_t>(carry);
    carry >>= 32;
  }
  trim();
  return *this;
}

BigInt& BigInt::operator<<=(int shift) {
  if (size_ == 0 || shift == 0) return *this;
  const int whole = shift / 32, part = shift % 32;
  grow(size_ + whole + 1);
  for (int i = size_ - 1; i >= 0; --i) {
    const uint64_t upper = i >= whole ? limbs_[i - whole] : 0;
    const uint64_t lower = i > whole ? limbs_[i - whole - 1] : 0;
    limbs_[i] = static_cast<uint32_t>((upper << 32 | lower) >> (32 - part));
  }
  trim();
  return *this;
}

void BigInt::multiply_by_power_of_five(int exponent) {
  while (exponent > 0) {
    uint32_t factor = 1;
    for (int i = 0; i < 13 && exponent > 0; ++i, --exponent) factor *= 5;  // 5**13 < 2**32
    *this *= factor;
  }
}

// Divides the absolute values by long division (Knuth, TAOCP 4.3.1). Each digit of the quotient is
// estimated from the top limbs and then corrected.
BigInt::Division BigInt::divide_magnitude(const BigInt& divisor) const {
  Division result;
  BigInt& rest = result.remainder;
  rest = *this;
  rest.negative_ = false;
  if (smaller_in_magnitude(divisor)) return result;

  const int length = divisor.size_;
  const int shift = std::countl_zero(divisor.limbs_[length - 1]);
  const BigInt scaled = divisor << shift;
  rest <<= shift;
  rest.grow(size_ + 1);
  result.quotient.grow(size_ - length + 1);
  for (int place = size_ - length; place >= 0; --place) {
    uint32_t* window = rest.limbs_ + place;
    const uint64_t top = uint64_t{window[length]} << 32 | window[length - 1];
    uint64_t digit = std::min<uint64_t>(top / scaled.limbs_[length - 1], UINT32_MAX);
    uint64_t product = 0;
    int64_t borrow = 0;
    for (int i = 0; i <= length; ++i) {
      product += digit * scaled.limb(i);
      borrow += int64_t{window[i]} - static_cast<uint32_t>(product);
      window[i] = static_cast<uint32_t>(borrow);
      product >>= 32;
      borrow >>= 32;
    }
    for (; borrow < 0; --digit) {  // The estimate is at most 2 too large.
      int64_t carry = 0;
      for (int i = 0; i <= length; ++i) {
        carry += int64_t{window[i]} + scaled.limb(i);
        window[i] = static_cast<uint32_t>(carry);
        carry >>= 32;
      }
      borrow += carry;
    }
    result.quotient.limbs_[place] = static_cast<uint32_t>(digit);
  }
  for (int i = 0; i < length; ++i) {
    rest.limbs_[i] =
        static_cast<uint32_t>((uint64_t{rest.limbs_[i + 1]} << 32 | rest.limbs_[i]) >> shift);
  }
  rest.trim();
  result.quotient.trim();
  return result;
}

BigInt::Division BigInt::divide(const BigInt& divisor) const {
  Division result = divide_magnitude(divisor);
  if (negative_) {
    if (result.remainder.sign() != 0) {
      result.quotient += 1;
      result.remainder = divisor - result.remainder;
    }
    result.quotient = -result.quotient;
  }
  return result;
}

}  // namespace truebin
