// One thread's share of a count: blocks go through load and locate into its tallies.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "engine/plan.hpp"
#include "engine/slot_reader.hpp"
#include "engine/summariser.hpp"
#include "engine/tallies.hpp"

namespace truebin {

template <class Tally>
class Counter {
 public:
  static constexpr bool weighted = !std::is_same_v<Tally, CountTally>;

  Counter(const Plan& plan, Checkpoint checkpoint)
      : plan_(plan), reader_(plan.request.input, plan.layout, plan.kernels, plan.request.flow) {
    const std::optional<Operand>& weights = plan.request.input.weights;
    const bool striped = stripe_weights(plan.slots, plan.values_per_tally);
    if (weights) weights_.emplace(*weights, plan.layout, plan.kernels);
    if (plan.request.input.summarised) summariser_ = std::make_unique<Summariser>(plan, checkpoint);
    tallies_.reserve(plan.layout.width());
    for (std::size_t column = 0; column < plan.layout.width(); ++column) {
      if constexpr (std::is_same_v<Tally, CountTally>) {
        tallies_.emplace_back(plan.slots, plan.strategy, info(reader_.first_values().type()).size,
                              plan.kernels, checkpoint);
      } else if constexpr (std::is_same_v<Tally, FloatTally>) {
        tallies_.emplace_back(plan.slots, striped, checkpoint);
      } else {
        tallies_.emplace_back(plan.slots, weights->type == Type::uint64, plan.kernels, checkpoint);
      }
      if (plan.request.squares) squares_.emplace_back(plan.slots, striped, checkpoint);
    }
  }

  void add(const Group& group, const GroupLocators& locators, std::size_t begin, std::size_t end) {
    std::size_t length = block_size;
    if constexpr (!weighted) {
      // Patterns counted in place need no buffer, and are too quick for short blocks.
      Reader& values = reader_.first_values();
      if (tallies_[0].takes_patterns() && values.always_spaced()) {
        length *= 8;
        const auto [first, step] = values.read_spaced({group, 0, begin, end - begin});
        if (tallies_[0].takes_channels() && step > 1 && step == group.width &&
            plan_.layout.column_stride(plan_.request.input.values[0]) == 1) {
          return CountTally::add_channels({tallies_.data(), step}, first, end - begin);
        }
      }
    }
    for (; begin < end; begin += length) {
      for (std::size_t column = 0; column < group.width; ++column) {
        add({group, column, begin, std::min(length, end - begin)}, locators.of(column));
      }
    }
  }

  void settle(const Group& group, const GroupLocators& locators) {
    reader_.catch_up();
    for (std::size_t column = 0; column < group.width; ++column) {
      if constexpr (std::is_same_v<Tally, CountTally>)
        tallies_[column].settle(locators.of(column)[0]);
      if constexpr (std::is_same_v<Tally, FloatTally>) tallies_[column].settle();
      if (!squares_.empty()) squares_[column].settle();
      if (summariser_) summariser_->settle(column);
    }
  }

  typename Tally::Cell* cells(std::size_t column) { return tallies_[column].cells(); }
  double* squares(std::size_t column) { return squares_[column].cells(); }
  Summariser& summariser() { return *summariser_; }

 private:
  void add(const Block& block, std::span<const Locator> locators) {
    Tally& tally = tallies_[block.column];
    if constexpr (!weighted) {
      if (tally.takes_patterns()) {
        const auto [first, step] = reader_.first_values().read_spaced(block);
        return tally.add_patterns(first, step, block.count);
      }
    }
    Slot* slots = reader_.read(block, locators, !weighted);
    const std::byte* weights = weighted ? weights_->read(block) : nullptr;
    if (summariser_) summariser_->load(block, weights, slots);
    if constexpr (!weighted) {
      tally.add(slots, block.count, reader_.first_values().half_ahead(1), reader_.put_off());
    } else if constexpr (std::is_same_v<Tally, FloatTally>) {
      const void* wide = widen(weights, block.count, Working::f64);
      tally.add(wide, block.count, weights_->ahead(), reader_.put_off());
    } else {
      tally.add(slots, widen(weights, block.count, Working::i64), block.count);
    }
    if (summariser_) {
      reader_.catch_up();
      summariser_->add(block, slots, reader_.put_off());
    }
    if (!weighted || squares_.empty()) return;
    reader_.catch_up();  // The squares take the place of the weights.
    plan_.kernels.square(widen(weights, block.count, Working::f64), block.count, widened_);
    squares_[block.column].add(widened_, block.count, weights_->ahead(), reader_.put_off());
  }

  const void* widen(const std::byte* weights, std::size_t count, Working to) {
    const Type type = weights_->type();
    const Kernels::Widen kernel = plan_.kernels.widen[static_cast<int>(to)][static_cast<int>(type)];
    if (!kernel) return weights;
    kernel(weights, count, float8_values(type), widened_);
    return widened_;
  }

  const Plan& plan_;
  SlotReader reader_;
  std::optional<Reader> weights_;
  std::vector<Tally> tallies_;
  std::vector<FloatTally> squares_;
  std::unique_ptr<Summariser> summariser_;
  alignas(cache_line) double widened_[weighted ? block_size : 1];
};

}  // namespace truebin
