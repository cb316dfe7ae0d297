// Reads the cases that replay_format.py writes: 64-bit words, and blobs that follow their length.
#pragma once

#include <bit>
#include <deque>
#include <istream>
#include <stdexcept>
#include <string>
#include <vector>

#include "edges/rule.hpp"
#include "engine/input.hpp"

namespace truebin::replay {

using Blob = std::vector<std::byte>;

class CaseFile {
 public:
  explicit CaseFile(std::istream& stream) : stream_(stream) {}

  bool has_more() { return stream_.peek() != std::istream::traits_type::eof(); }

  std::size_t word() {
    std::uint64_t value;
    read(&value, sizeof value);
    return value;
  }

  // Of exactly its size, so that a sanitizer sees any read past the end.
  template <class T = std::byte>
  std::vector<T> blob() {
    std::vector<T> items(word() / sizeof(T));
    read(items.data(), items.size() * sizeof(T));
    return items;
  }

  std::string text() {
    const std::vector<char> letters = blob<char>();
    return {letters.begin(), letters.end()};
  }

  Type type() {
    const std::string name = text();
    for (int code = 0; code < type_count; ++code) {
      if (name == info(static_cast<Type>(code)).name) return static_cast<Type>(code);
    }
    throw std::runtime_error("unknown type " + name);
  }

  Bound bound() {
    if (word()) return Bound(std::bit_cast<double>(word()));
    const bool negative = word();
    BigInt magnitude;
    for (const int digit : blob<std::uint8_t>()) magnitude = (magnitude << 8) + digit;
    return Bound(Exact{negative ? -magnitude : magnitude});
  }

 private:
  void read(void* to, std::size_t bytes) {
    if (!stream_.read(static_cast<char*>(to), static_cast<std::streamsize>(bytes)))
      throw std::runtime_error("the file of cases is cut short");
  }

  std::istream& stream_;
};

// One input, with a table for each dimension and the results that the reference expects.
class Case {
 public:
  explicit Case(CaseFile& file) : name(file.text()), shape_(file.blob<std::ptrdiff_t>()) {
    input.shape = shape_;
    input.kept = file.word();
    tables.resize(file.word());
    for (Table& table : tables) {
      values_.push_back(operand(file));
      const Bound lo = file.bound(), hi = file.bound();
      const std::size_t bins = file.word();
      const Closed closed = file.word() ? Closed::right : Closed::left;
      Edges edges;
      apply_rule(values_.back().type, lo, hi, bins, closed, edges, table);
    }
    input.values = values_;
    for (std::size_t left = file.word(); left > 0; --left)
      masks_.push_back({operand(file), file.word() != 0, file.word() != 0});
    input.masks = masks_;
    if (file.word()) input.weights = operand(file);
    if (file.word()) input.summarised = operand(file);
    index_size = file.word();
    for (Blob* expected : {&sums, &squares, &indices, &index_range, &lows, &highs, &value_sums,
                           &extremes, &second_moments})
      *expected = file.blob();
  }
  Case(const Case&) = delete;
  Case& operator=(const Case&) = delete;

  std::size_t size() const {
    std::size_t product = 1;
    for (const std::ptrdiff_t extent : shape_) product *= static_cast<std::size_t>(extent);
    return product;
  }

  std::string name;
  Input input;
  std::vector<Table> tables;
  std::size_t index_size;  // Zero if no indices are expected.
  Blob sums, squares, indices, index_range, lows, highs;
  Blob value_sums, extremes, second_moments;

 private:
  Operand operand(CaseFile& file) {
    const Type type = file.type();
    const bool swapped = file.word();
    const auto first = static_cast<std::ptrdiff_t>(file.word());
    const std::ptrdiff_t* strides = strides_.emplace_back(file.blob<std::ptrdiff_t>()).data();
    const std::byte* memory = memory_.emplace_back(file.blob()).data();
    if (type == Type::bit) return {memory, strides, type, false, first};
    return {memory + first, strides, type, swapped};
  }

  std::vector<std::ptrdiff_t> shape_;
  std::deque<std::vector<std::ptrdiff_t>> strides_;
  std::deque<Blob> memory_;
  std::vector<Operand> values_;
  std::vector<Mask> masks_;
};

}  // namespace truebin::replay
