// The kernel that gathers the distinct integers in a hash table with open addressing.

template <class Layout, class Values, class Mask>
struct Distinct {
  static constexpr int most_probes = 64;
  static constexpr bool is_light = Layout::is_light;

  Layout layout;
  u64 place_bits;  // The table has 2**place_bits places. Zero marks an empty one.
  u64* table;      // Two flags follow it: whether zero occurs, and whether the table overflowed.

  void run() const {
    bool any_zero = false, has_room = true;
    layout.for_each_task([&](const Assignment& own) {
      if (!own.is_active) return;
      layout.sweep(own, [&](const auto& batch) {
#pragma unroll
        for (int i = 0; i < batch.count; ++i) {
          if (!Mask::at(batch, i)) continue;
          const auto key = static_cast<u64>(Values::at(batch, i));
          any_zero |= key == 0;
          has_room = has_room && (key == 0 || insert(key));
        }
      });
    });
    u64* const flags = table + (1ull << place_bits);
    if (any_zero) flags[0] = 1;
    if (!has_room) flags[1] = 1;
  }

 private:
  // Returns false if the key finds no room. A place is written only once, so a stale read can only
  // show it empty, and the atomic operation then finds out what it holds.
  bool insert(u64 key) const {
    constexpr u64 golden_ratio = 0x9e3779b97f4a7c15;
    const u64 mixed = key * golden_ratio;
    u64 place = (mixed ^ mixed >> 32) * golden_ratio >> (64 - place_bits);
#pragma unroll 1
    for (int probe = 0; probe < most_probes; ++probe) {
      u64 held = table[place];
      if (held == 0) held = atomicCAS(table + place, 0ull, key);
      if (held == 0 || held == key) return true;
      place = (place + 1) & ((1ull << place_bits) - 1);
    }
    return false;
  }
};
