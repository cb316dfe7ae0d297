// The kernels that select values by rank. Values are first converted to keys, which are signed
// integers that sort in the same order, and only keys are compared.
//
// An instruction set that defines TRUEBIN_KEY_VECTORS provides the vector type `Keys<Key>`. It has
// the members of `SingleKeys`, and also `order`, which does for one vector what `order_lanes` does
// for a row.

// A vector of one key. It handles the keys after the last whole vector, and all keys in an
// instruction set without `Keys` of its own.
template <class Key>
struct SingleKeys {
  using Vec = Key;
  static constexpr size_t lanes = 1;

  static Vec load(const Key* from) { return *from; }
  static Vec broadcast(Key key) { return key; }
  // Returns a mask with one bit for each lane, which is set where a < b.
  static unsigned less(Vec a, Vec b) { return a < b; }
  static size_t count(unsigned mask) { return mask; }
  // Stores the lanes that the mask chooses contiguously at `to`. It writes a whole vector, so it
  // also overwrites the keys that follow them.
  static void store_chosen(Key* to, unsigned, Vec keys) { *to = keys; }
};

#ifndef TRUEBIN_KEY_VECTORS
template <class Key>
using Keys = SingleKeys<Key>;
#endif

template <class T>
using KeyOf = std::conditional_t<sizeof(T) == 8, int64_t, int32_t>;
template <class Key>
constexpr Key highest_key = static_cast<Key>(~std::make_unsigned_t<Key>{0} >> 1);

template <class T>
TRUEBIN_INLINE KeyOf<T> key_at(const void* values, size_t i) {
  using Key = KeyOf<T>;
  if constexpr (std::is_same_v<T, Bool>) {
    return read<uint8_t>(values, i) != 0;
  } else if constexpr (std::is_floating_point_v<T>) {
    const Key bits = read<Key>(values, i);
    return bits ^ (bits >> (8 * sizeof(Key) - 1) & highest_key<Key>);
  } else if constexpr (std::is_unsigned_v<T> && sizeof(T) == sizeof(Key)) {
    return read<Key>(values, i) ^ ~highest_key<Key>;
  } else {
    return read<T>(values, i);
  }
}

template <class T>
size_t make_keys(const void* __restrict values, size_t count, KeyLimits limits,
                 uint8_t* __restrict dropped, void* to) {
  using Key = KeyOf<T>;
  Key* __restrict keys = static_cast<Key*>(to);
  const auto lowest = static_cast<Key>(limits.lowest), highest = static_cast<Key>(limits.highest);
  Key drops = 0;
  if (!dropped) {
    for (size_t i = 0; i < count; ++i) {
      const Key key = keys[i] = key_at<T>(values, i);
      drops += (key < lowest) | (key > highest);
    }
    return static_cast<size_t>(drops);
  }
  for (size_t i = 0; i < count; ++i) {
    const Key key = key_at<T>(values, i);
    const bool is_dropped = (key < lowest) | (key > highest) | (dropped[i] != 0);
    keys[i] = is_dropped ? highest_key<Key> : key;
    dropped[i] = is_dropped;
    drops += is_dropped;
  }
  return static_cast<size_t>(drops);
}

// Calls step(Keys<Key>{}, i) for each whole vector of keys, and then step(SingleKeys<Key>{}, i) for
// each remaining key.
template <class Key, class Step>
TRUEBIN_INLINE void over_keys(size_t count, Step step) {
  size_t i = 0;
  for (; i + Keys<Key>::lanes <= count; i += Keys<Key>::lanes) step(Keys<Key>{}, i);
  for (; i < count; ++i) step(SingleKeys<Key>{}, i);
}

template <class Key, bool keeps_higher>
Sides keep_between(void* from, size_t count, Bracket& bracket, void* to, Ahead ahead) {
  Key* keys = static_cast<Key*>(from);
  Key* kept = static_cast<Key*>(to);
  const auto low = static_cast<Key>(bracket.low), high = static_cast<Key>(bracket.high);
  size_t higher = 0, enclosed = 0;
  over_keys<Key>(count, [&]<class V>(V, size_t i) TRUEBIN_INLINE_LAMBDA {
    if (i % 16 == 0) prefetch_for<16>(ahead, i);
    const auto x = V::load(keys + i);
    const unsigned above = V::less(V::broadcast(high), x);
    const unsigned inside = ((1u << V::lanes) - 1) ^ (above | V::less(x, V::broadcast(low)));
    if constexpr (keeps_higher) V::store_chosen(keys + higher, above, x);
    higher += V::count(above);
    V::store_chosen(kept + enclosed, inside, x);
    enclosed += V::count(inside);
  });
  // Remove the keys that equal `low` or `high` in a second pass, which is cheap as few are left.
  size_t above_low = 0, size = 0;
  over_keys<Key>(enclosed, [&]<class V>(V, size_t i) TRUEBIN_INLINE_LAMBDA {
    const auto x = V::load(kept + i);
    const unsigned past_low = V::less(V::broadcast(low), x);
    const unsigned inside = past_low & V::less(x, V::broadcast(high));
    above_low += V::count(past_low);
    V::store_chosen(kept + size, inside, x);
    size += V::count(inside);
  });
  bracket.from_low += higher + enclosed;
  bracket.above_low += higher + above_low;
  bracket.above_high += higher;
  return {size, higher};
}

template <class Key>
Sides partition_keys(void* from, size_t count, int64_t wide_pivot, void* to) {
  Key *keys = static_cast<Key*>(from), *greater = static_cast<Key*>(to);
  const auto pivot = static_cast<Key>(wide_pivot);
  size_t lower = 0, higher = 0;
  over_keys<Key>(count, [&]<class V>(V, size_t i) TRUEBIN_INLINE_LAMBDA {
    const auto x = V::load(keys + i);
    const unsigned below = V::less(x, V::broadcast(pivot)), above = V::less(V::broadcast(pivot), x);
    V::store_chosen(keys + lower, below, x);
    V::store_chosen(greater + higher, above, x);
    lower += V::count(below);
    higher += V::count(above);
  });
  return {lower, higher};
}

void prefetch_values(Ahead ahead, size_t count) {
  for (size_t i = 0; i < count; i += 16) prefetch_for<16>(ahead, i);
}

template <class Key>
void bucket_keys(const void* from, size_t count, KeyLimits range, int shift, Slot* __restrict slots,
                 Ahead ahead) {
  prefetch_values(ahead, count);
  using Distance = std::make_unsigned_t<Key>;
  const Key* __restrict keys = static_cast<const Key*>(from);
  const auto low = static_cast<Key>(range.lowest), high = static_cast<Key>(range.highest);
  for (size_t i = 0; i < count; ++i) {
    const Key key = keys[i], above_low = key < low ? low : key;
    const Key within = above_low > high ? high : above_low;
    const Distance bucket = (static_cast<Distance>(within) - static_cast<Distance>(low)) >> shift;
    slots[i] = static_cast<Slot>(bucket + (key >= low) + (key > high));
  }
}

// Puts the minimum of each lane of two rows in `first`, and the maximum in `second`.
template <class Key>
TRUEBIN_INLINE void order_lanes(Key* __restrict first, Key* __restrict second) {
  for (size_t lane = 0; lane < lane_bytes / sizeof(Key); ++lane) {
    const Key a = first[lane], b = second[lane];
    first[lane] = a < b ? a : b;
    second[lane] = a < b ? b : a;
  }
}

// Applies a sorting network of `size` comparators to the rows, which sorts each lane independently.
template <class Key>
void sort_lanes(void* rows, const Comparator* network, size_t size) {
  constexpr size_t lanes = lane_bytes / sizeof(Key);
  Key* keys = static_cast<Key*>(rows);
  for (size_t i = 0; i < size; ++i) {
    const Comparator pair = network[i];
#ifdef TRUEBIN_KEY_VECTORS
    for (size_t lane = 0; lane < lanes; lane += Keys<Key>::lanes)
      Keys<Key>::order(keys + pair.first * lanes + lane, keys + pair.second * lanes + lane);
#else
    order_lanes(keys + pair.first * lanes, keys + pair.second * lanes);
#endif
  }
}
