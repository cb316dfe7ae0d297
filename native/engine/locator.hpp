// Finds the slots of values, by the fastest method that is proven right for their table of
// thresholds.
#pragma once

#include <memory>

#include "edges/table.hpp"
#include "isa/isa.hpp"

namespace truebin {

// A Locator holds the chosen kernel and its parameters. It points into the table, which must
// outlive it and must not change.
class Locator {
 public:
  Locator() = default;
  Locator(const Table& table, const Isa& isa, Checkpoint checkpoint = {});

  // Writes the slots of `count` contiguous values of the table's type, in native byte order.
  // `scratch` must have room for a block of float64, and `slots` for count + block_slack slots.
  void locate(const std::byte* values, std::size_t count, void* scratch, Slot* slots,
              Ahead ahead = {}) const {
    if (widen_) widen_(values, count, float8_, scratch);
    locate_(parameters_, widen_ ? scratch : static_cast<const void*>(values), count, slots, ahead);
    if (routes_) route_(routes_, count, slots);
  }

  // Returns whether `overlap` supports this kind of increments.
  bool can_overlap(Increments::Kind kind) const { return overlap_ && overlap_[kind]; }
  // Locates a whole block, as `locate` does. In the same loop it carries out the `increments` of
  // the previous block, whose slots are in `slots` until they are overwritten.
  void overlap(const std::byte* values, void* scratch, Slot* slots, Ahead ahead,
               const Increments& increments) const {
    if (widen_) widen_(values, block_size, float8_, scratch);
    overlap_[increments.kind](parameters_, widen_ ? scratch : static_cast<const void*>(values),
                              slots, ahead, increments);
    if (routes_) route_(routes_, block_size, slots);
  }

  Method method() const { return method_; }
  Type type() const { return type_; }
  Slot bins() const { return bins_; }

 private:
  Type type_ = Type::float64;
  Slot bins_ = 0;
  Method method_ = Method::search;
  const float* float8_ = nullptr;
  const Slot* routes_ = nullptr;
  decltype(Kernels::route) route_ = nullptr;
  Kernels::Widen widen_ = nullptr;
  Kernels::Locate locate_ = nullptr;
  const Kernels::Overlap* overlap_ = nullptr;
  LocateParameters parameters_{};
  std::shared_ptr<const void> entries_;  // Owns the bucket table that `parameters_` points to.
};

}  // namespace truebin
