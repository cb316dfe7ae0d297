// The locate stage finds the slot of each value of a block, without a branch that depends on a
// single value. V is one of the vector types that isa/scalar.cpp describes.
//
// A method that guesses need not be right for every table of thresholds. It only has to be monotone
// in the value, which lets engine/locator.cpp prove or reject it by trying it at each threshold.

// Calls `slots_of` on each vector of values, and stores the slots with `Out`. A last, partial
// vector is padded, so that nothing is read past the last value.
template <class V, class Out, class SlotsOf>
TRUEBIN_INLINE void for_each_vector(const void* values, size_t count, Slot* slots, Ahead ahead,
                                    const SlotsOf& slots_of) {
  constexpr size_t size = sizeof(typename V::Value);
  const byte* from = static_cast<const byte*>(values);
  size_t i = 0;
  for (constexpr size_t run = 32; i + run <= count; i += run) {
    prefetch_for<run>(ahead, i);
    TRUEBIN_UNROLL
    for (size_t k = 0; k < run; k += V::lanes)
      Out::store_slots(slots + i + k, slots_of(V::load(from + (i + k) * size)));
  }
  for (; i + V::lanes <= count; i += V::lanes)
    Out::store_slots(slots + i, slots_of(V::load(from + i * size)));
  if (i < count) {
    typename V::Value padded[V::lanes] = {};
    for (size_t k = 0; k < V::lanes && i + k < count; ++k)
      padded[k] = read<typename V::Value>(from, i + k);
    Out::store_slots(slots + i, slots_of(V::load(padded)));
  }
}

template <class V>
TRUEBIN_INLINE typename V::Vec constant(double value) {
  return V::broadcast(static_cast<typename V::Value>(value));
}

// A guess for each lane, both as a whole float from which the edge can be recomputed and as a slot.
template <class V>
struct Guess {
  typename V::Vec edge_number;
  typename V::Slots slot;
};

// Computes the guess floor(x * scale + offset), clamped to the table.
template <class V>
struct Guesser {
  using Vec = typename V::Vec;
  TRUEBIN_INLINE explicit Guesser(const LocateParameters& p)
      : scale(constant<V>(p.scale)),
        offset(constant<V>(p.offset)),
        lowest(constant<V>(p.lowest_guess)),
        highest(constant<V>(p.highest_guess)),
        base(V::broadcast_slot(p.base)) {}

  // For NaN, the guess stays NaN and the slot is the missing slot. NaN fails every later
  // comparison, so it keeps that slot.
  TRUEBIN_INLINE Guess<V> operator()(Vec x) const {
    const Vec guess = V::floor(V::clamp(V::fma(x, scale, offset), lowest, highest));
    return {guess, V::to_slots(guess, base)};
  }

  Vec scale, offset, lowest, highest;
  typename V::Slots base;
};

// Replaces `Guesser` where zero is an edge. The guess is then x * scale rounded to a whole number,
// which takes fewer instructions. Floats from `whole` to twice `whole` are one apart, so adding
// `whole` does the rounding and leaves the integer in the sum's low bits.
template <class V>
struct Rounder {
  using Value = typename V::Value;
  using Vec = typename V::Vec;
  static constexpr double whole = sizeof(Value) == 4 ? 0x1p23 : 0x1p52;
  // Read as an integer, the bits of this number are the negative of the bits of `whole`.
  static constexpr double less_whole = sizeof(Value) == 4 ? -0x1p-21 : -0x1p-50;

  TRUEBIN_INLINE explicit Rounder(const LocateParameters& p)
      : scale(constant<V>(p.scale)),
        shift(constant<V>(whole + p.base)),
        unshift(constant<V>(-whole - p.base)),
        lowest(constant<V>(whole + p.base + p.lowest_guess)),
        highest(constant<V>(whole + p.base + p.highest_guess)) {}

  TRUEBIN_INLINE Guess<V> operator()(Vec x) const {
    const Vec shifted = V::clamp(V::fma(x, scale, shift), lowest, highest);
    const Vec number = V::max_number(shifted, constant<V>(whole));
    return {V::add(shifted, unshift), V::top_bits(V::add_bits(number, constant<V>(less_whole)), 0)};
  }

  Vec scale, shift, unshift, lowest, highest;
};

// Finds slots by the methods that read no thresholds: `direct`, `through_zero` and `formula`.
template <class V, Method method, Closed closed>
struct Arithmetic {
  using Vec = typename V::Vec;

  TRUEBIN_INLINE explicit Arithmetic(const LocateParameters& p)
      : guesser(p),
        origin_high(constant<V>(p.origin_high)),
        origin_low(constant<V>(p.origin_low)),
        step_high(constant<V>(p.step_high)),
        step_low(constant<V>(p.step_low)),
        closed_end(constant<V>(p.closed_end)) {}

  TRUEBIN_INLINE typename V::Slots operator()(Vec x) const {
    auto [guess, slot] = guesser(x);
    if constexpr (method != Method::direct) {
      const auto edge =
          method == Method::through_zero
              ? V::fma(guess, step_high, V::mul(guess, step_low))
              : V::add(V::fma(guess, step_high, origin_high), V::fma(guess, step_low, origin_low));
      slot = V::increment_if(closed == Closed::left ? V::ge(x, edge) : V::gt(x, edge), slot);
    }
    const auto on_end = V::eq(x, closed_end);
    return closed == Closed::left ? V::decrement_if(on_end, slot) : V::increment_if(on_end, slot);
  }

  std::conditional_t<method == Method::through_zero, Rounder<V>, Guesser<V>> guesser;
  Vec origin_high, origin_low, step_high, step_low, closed_end;
};

// Finds slots by Method::lookup: guesses the nearest threshold, fetches it and compares with it.
template <class V>
struct Lookup {
  TRUEBIN_INLINE explicit Lookup(const LocateParameters& p)
      : guesser(p), end_of_slot(static_cast<const typename V::Value*>(p.thresholds) - below_slot) {}

  TRUEBIN_INLINE typename V::Slots operator()(typename V::Vec x) const {
    const auto slot = guesser(x).slot;
    return V::increment_if(V::ge(x, V::gather(end_of_slot, slot)), slot);
  }

  Guesser<V> guesser;
  const typename V::Value* end_of_slot;  // For each slot, the threshold at which it ends.
};

template <class V, class SlotsOf>
void locate_in_one_step(const LocateParameters& p, const void* values, size_t count, Slot* slots,
                        Ahead ahead) {
  for_each_vector<V, V>(values, count, slots, ahead, SlotsOf(p));
}

// Implements Method::lookup for int64. The guess is computed in float64, from the value's distance
// above the anchor, and the comparison in exact integers.
void locate_int64_by_lookup(const LocateParameters& p, const void* values, size_t count,
                            Slot* slots, Ahead ahead) {
  const Guesser<F64> guesser(p);
  const auto* end_of_slot = static_cast<const int64_t*>(p.thresholds) - below_slot;
  const I64::Vec anchor = I64::broadcast(p.anchor);
  for_each_vector<I64, F64>(values, count, slots, ahead, [&](I64::Vec x) {
    const auto slot = guesser(I64::to_double<false>(I64::excess_over(x, anchor))).slot;
    return F64::increment_if(I64::ge(x, I64::gather(end_of_slot, slot)), slot);
  });
}

template <class V>
void locate_by_scan(const LocateParameters& p, const void* values, size_t count, Slot* slots,
                    Ahead ahead) {
  const auto* thresholds = static_cast<const typename V::Value*>(p.thresholds);
  const size_t size = p.size;
  for_each_vector<V, V>(values, count, slots, ahead, [&](typename V::Vec x) {
    auto slot = V::increment_if(V::eq(x, x), V::broadcast_slot(missing_slot));
    for (size_t k = 0; k < size; ++k)
      slot = V::increment_if(V::ge(x, V::broadcast(thresholds[k])), slot);
    return slot;
  });
}

// Finds each value's slot by bisecting `window` thresholds, beginning at the slot that `start`
// returns for the value. Several vectors are searched in step, so that their loads overlap. `Out`
// is the vector type that provides the operations on slots: V itself, or F64 for I64.
template <class V, class Out, class Start>
TRUEBIN_INLINE void bisect(const LocateParameters& p, size_t window, const void* values,
                           size_t count, Slot* slots, Ahead ahead, const Start& start) {
  constexpr size_t size = sizeof(typename V::Value), ways = block_slack / V::lanes;
  const auto* end_of_slot = static_cast<const typename V::Value*>(p.thresholds) - below_slot;
  for (size_t i = 0; i < count; i += block_slack) {
    const byte* from = static_cast<const byte*>(values) + i * size;
    prefetch_for<32>(ahead, i);
    prefetch_for<32>(ahead, i + 32);
    byte padded[block_slack * size];
    if (count - i < block_slack) {
      std::memset(padded, 0, sizeof padded);
      from = static_cast<const byte*>(std::memcpy(padded, from, (count - i) * size));
    }
    typename Out::Slots found[ways];
    for (size_t k = 0; k < ways; ++k) found[k] = start(V::load(from + k * V::lanes * size));
    for (size_t left = window; left > 0; left /= 2) {
      const size_t half = (left + 1) / 2;
      const auto stride = Out::broadcast_slot(static_cast<int32_t>(half));
      for (size_t k = 0; k < ways; ++k) {
        const auto probe = V::gather(end_of_slot + (half - 1), found[k]);
        found[k] = Out::add_if(V::ge(V::load(from + k * V::lanes * size), probe), found[k], stride);
      }
    }
    for (size_t k = 0; k < ways; ++k) Out::store_slots(slots + i + k * V::lanes, found[k]);
  }
}

template <class V, class Out>
void locate_by_search(const LocateParameters& p, const void* values, size_t count, Slot* slots,
                      Ahead ahead) {
  bisect<V, Out>(p, p.size, values, count, slots, ahead, [](typename V::Vec x) {
    return Out::increment_if(V::ge(x, x), Out::broadcast_slot(missing_slot));
  });
}

// Finds slots by Method::buckets; see BucketParameters. Keys and entries are integers, which are
// held in the bits of float vectors. The slot is the top bits of key + entry. Each entry is chosen
// so that this sum carries into the slot exactly when the key has reached the bucket's threshold.
template <class V>
struct Buckets {
  using Value = typename V::Value;
  using Vec = typename V::Vec;
  using Bits = std::conditional_t<sizeof(Value) == 4, uint32_t, uint64_t>;

  TRUEBIN_INLINE explicit Buckets(const LocateParameters& p)
      : lowest(constant<V>(p.buckets.lowest)),
        highest(constant<V>(p.buckets.highest)),
        pivot(constant<V>(p.buckets.pivot)),
        least_size(constant<V>(p.buckets.least_size)),
        less_least(with_bits(0 - bits_of(static_cast<Value>(p.buckets.least_size)))),
        bias(with_bits(static_cast<Bits>(p.buckets.bias))),
        shift(p.buckets.shift),
        final_entries(p.buckets.final_entries) {}

  TRUEBIN_INLINE typename V::Slots operator()(Vec x) const { return fetched(final_entries, x); }

  TRUEBIN_INLINE typename V::Slots fetched(const void* table, Vec x) const {
    const auto* entries = static_cast<const Value*>(table);
    const auto within = V::min_number(V::max_number(x, lowest), highest);
    const auto distance = V::add_bits(V::max_number(V::abs(within), least_size), less_least);
    const auto key = V::add_bits(V::invert_if(V::gt(pivot, within), distance), bias);
    const auto sum = V::add_bits(key, V::gather(entries, V::top_bits(key, shift)));
    return V::add_if(V::eq(x, x), V::broadcast_slot(missing_slot), V::top_bits(sum, shift));
  }

  static TRUEBIN_INLINE Bits bits_of(Value number) { return read<Bits>(&number); }
  static TRUEBIN_INLINE Vec with_bits(Bits bits) { return V::broadcast(read<Value>(&bits)); }

  Vec lowest, highest, pivot, least_size, less_least, bias;
  int shift;
  const void* final_entries;
};

template <class V>
void locate_by_buckets(const LocateParameters& p, const void* values, size_t count, Slot* slots,
                       Ahead ahead) {
  using Value = typename V::Value;
  const BucketParameters& b = p.buckets;
  const void *final_entries = b.final_entries, *window_entries = b.window_entries;
  const Buckets<V> settled(p);
  const auto start = [&](typename V::Vec x) { return settled.fetched(window_entries, x); };
  if (!window_entries) return for_each_vector<V, V>(values, count, slots, ahead, settled);
  if (!final_entries) return bisect<V, V>(p, b.window, values, count, slots, ahead, start);

  // The bisection is long, as for a ladder's edges among subnormal numbers. So try the final
  // entries first, and bisect only the runs of values in which a slot is still missing.
  const auto zero_slot = V::broadcast_slot(b.zero_slot);
  for_each_vector<V, V>(values, count, slots, ahead, [&](typename V::Vec x) {
    return V::add_if(V::eq(x, V::broadcast(0)), settled(x), zero_slot);
  });
  for (size_t i = 0; i < count; i += block_slack) {
    const size_t run = count - i < block_slack ? count - i : block_slack;
    Slot is_open = 0, found[block_slack];
    for (size_t k = 0; k < run; ++k) is_open |= slots[i + k] == missing_slot;
    if (!is_open) continue;
    const byte* from = static_cast<const byte*>(values) + i * sizeof(Value);
    bisect<V, V>(p, b.window, from, run, found, {}, start);
    for (size_t k = 0; k < run; ++k)
      slots[i + k] = slots[i + k] == missing_slot ? found[k] : slots[i + k];
  }
}

// Replaces each slot with routes[slot]. It uses scalar loads, because the gather instruction is
// several times slower on processors with the fix for Gather Data Sampling.
void route(const Slot* routes, size_t count, Slot* slots) {
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    TRUEBIN_UNROLL
    for (size_t k = i; k < i + 4; ++k) slots[k] = routes[slots[k]];
  }
  for (; i < count; ++i) slots[i] = routes[slots[i]];
}

// Sets the slot of each value whose flag equals `when` to `to`.
void redirect(const uint8_t* __restrict flags, bool when, Slot to, size_t count,
              Slot* __restrict slots) {
  const Slot inverted = when ? 0 : ~Slot{0};
  for (size_t i = 0; i < count; ++i) {
    const Slot chosen = (0 - Slot{flags[i] != 0}) ^ inverted;
    slots[i] = (slots[i] & ~chosen) | (to & chosen);
  }
}

// Returns false only if a whole block of float64 has no NaN. NaN propagates through a sum, which is
// the quickest way to find it. Infinities of both signs also make the sum NaN.
TRUEBIN_INLINE bool may_have_nan(const void* numbers) {
  constexpr size_t ways = 8;
  F64::Vec sums[ways];
  for (size_t k = 0; k < ways; ++k) sums[k] = F64::broadcast(0);
  for (size_t i = 0; i < block_size; i += ways * F64::lanes) {
    TRUEBIN_UNROLL
    for (size_t k = 0; k < ways; ++k) {
      const byte* from = static_cast<const byte*>(numbers) + (i + k * F64::lanes) * sizeof(double);
      sums[k] = F64::add(sums[k], F64::load(from));
    }
  }
  for (size_t k = 1; k < ways; ++k) sums[0] = F64::add(sums[0], sums[k]);
  double lanes[F64::lanes], sum = 0;
  F64::store(lanes, sums[0]);
  for (const double lane : lanes) sum += lane;
  return sum != sum;
}

// Sets the slot of each point to `to` if its float64 in `numbers` is NaN or, with `zero_too`, zero.
// Points in the slot `skipped` stay there.
template <bool zero_too>
void redirect_void(const void* __restrict numbers, Slot skipped, Slot to, size_t count,
                   Slot* __restrict slots) {
  if (!zero_too && count == block_size && !may_have_nan(numbers)) return;
  for (size_t i = 0; i < count; ++i) {
    const double x = read<double>(numbers, i);
    const bool is_void = (x != x) | (zero_too & (x == 0));
    const Slot chosen = 0 - Slot{static_cast<Slot>(is_void & (slots[i] != skipped))};
    slots[i] = (slots[i] & ~chosen) | (to & chosen);
  }
}

// Combines the slots of two dimensions into row-major slots, in `outer`. The dimensions have
// `outer_cells` and `inner_cells` cells, which begin at the slot `first`, as the combined cells do.
// A point outside the cells of either dimension gets the missing slot.
void nest(const Slot* __restrict inner, Slot first, Slot outer_cells, Slot inner_cells,
          size_t count, Slot* __restrict outer) {
  for (size_t i = 0; i < count; ++i) {
    const Slot row = outer[i] - first, column = inner[i] - first;
    const Slot inside = 0 - Slot{static_cast<Slot>((row < outer_cells) & (column < inner_cells))};
    outer[i] = (row * inner_cells + inner[i]) & inside;
  }
}

// Converts slots to bin indices, and updates `seen`. Missing and skipped values get -1. Values
// outside the range get the nearest bin with `clamps`, and else -1 too.
template <class Index, bool clamps>
void store_indices(const Slot* __restrict slots, size_t count, Slot bins, void* to,
                   IndexRange& seen) {
  Index* __restrict out = static_cast<Index*>(to);
  const auto last = static_cast<int32_t>(bins) - 1;
  const auto skipped = static_cast<int32_t>(bins + extra_slots) - 1;
  int32_t lowest = seen.lowest, highest = seen.highest, any_missing = seen.any_missing;
  for (size_t i = 0; i < count; ++i) {
    const auto slot = static_cast<int32_t>(slots[i]);
    const int32_t missing = -int32_t{slot == missing_slot};
    int32_t index = slot - int32_t{first_bin_slot};
    if constexpr (clamps) {
      index = index < 0 ? 0 : index;
      index = index > last ? last : index;
      index |= missing | -int32_t{slot == skipped};
    } else {
      index |= -int32_t{static_cast<Slot>(index) >= bins};
    }
    any_missing |= missing;
    lowest = index < lowest ? index : lowest;
    highest = index > highest ? index : highest;
    out[i] = static_cast<Index>(index);
  }
  seen = {lowest, highest, any_missing != 0};
}
