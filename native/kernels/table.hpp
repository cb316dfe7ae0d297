// Fills in the table of kernels for the instruction set that includes this file.

#include "kernels/load.hpp"
#include "kernels/locate.hpp"
#include "kernels/measure.hpp"
#include "kernels/select.hpp"
#include "kernels/tally.hpp"
// These headers depend on the ones above.
#include "kernels/overlap.hpp"
#include "kernels/records.hpp"
#ifdef TRUEBIN_PARTITIONING
#include "kernels/partition.hpp"
#endif

// Adds the kernels that depend only on an element's size, which is the size of the unsigned type T.
template <class T>
constexpr void add_size(Kernels& k, int log_size) {
  k.pack[log_size] = pack<T>;
  k.pack_rows[log_size] = pack_rows<T>;
  k.transpose[log_size] = transpose<T>;
  k.swap_bytes[log_size] = swap_bytes<T>;
  k.drop_sign[static_cast<int>(Sign::top_bit)][log_size] = drop_sign<T, Sign::top_bit>;
  k.drop_sign[static_cast<int>(Sign::top_bit_unless_nan)][log_size] =
      drop_sign<T, Sign::top_bit_unless_nan>;
  k.drop_sign[static_cast<int>(Sign::twos_complement)][log_size] =
      drop_sign<T, Sign::twos_complement>;
  k.store_indices[false][log_size] = store_indices<std::make_signed_t<T>, false>;
  k.store_indices[true][log_size] = store_indices<std::make_signed_t<T>, true>;
}

// Adds the kernels for the number type `type`, whose elements are read as `From`.
template <class From>
constexpr void add_type(Kernels& k, Type type) {
  const int t = static_cast<int>(type);
  constexpr bool is_widened = std::is_class_v<From> && !std::is_same_v<From, Bool>;
  k.make_keys[t] = make_keys<std::conditional_t<is_widened, float, From>>;
  if constexpr (!std::is_floating_point_v<From>) {
    k.widen[static_cast<int>(Working::f32)][t] = widen<float, From>;
  }
  if constexpr (!std::is_same_v<From, double>) {
    k.widen[static_cast<int>(Working::f64)][t] = widen<double, From>;
  }
  if constexpr (std::is_same_v<From, Bool>) {
    k.widen[static_cast<int>(Working::i64)][t] = widen<int64_t, From>;
    k.measure[t] = measure_integers<uint8_t, true>;
    k.measure_near_zero[t] = measure_near_zero<uint8_t, Sign::none>;
  } else if constexpr (std::is_integral_v<From>) {
    if (!std::is_same_v<From, int64_t>)
      k.widen[static_cast<int>(Working::i64)][t] = widen<int64_t, From>;
    k.measure[t] = measure_integers<From>;
    constexpr Sign sign = std::is_signed_v<From> ? Sign::twos_complement : Sign::none;
    k.measure_near_zero[t] = measure_near_zero<std::make_unsigned_t<From>, sign>;
  } else {
    k.measure[t] = sizeof(From) == 8 ? measure_floats<F64> : measure_floats<F32>;
    k.measure_near_zero[t] =
        measure_near_zero<std::conditional_t<sizeof(From) == 8, uint64_t, uint32_t>, Sign::top_bit>;
  }
}

template <class Key>
constexpr void add_keys(Kernels& k) {
  constexpr bool is_long = sizeof(Key) == 8;
  k.partition_keys[is_long] = partition_keys<Key>;
  k.keep_between[is_long][false] = keep_between<Key, false>;
  k.keep_between[is_long][true] = keep_between<Key, true>;
  k.bucket_keys[is_long] = bucket_keys<Key>;
  k.sort_lanes[is_long] = sort_lanes<Key>;
}

// Adds a locate kernel that serves both closed sides.
constexpr void add_method(Kernels& k, Working working, Method method, Kernels::Locate either_side) {
  for (auto& side : k.locate[static_cast<int>(working)][static_cast<int>(method)])
    side = either_side;
}

// Calls `visit` with the Steps type of each kind of increments that overlap.hpp can carry out.
template <class Visit>
constexpr void for_each_overlapping_kind(Visit visit) {
  visit.template operator()<CountSteps>(Increments::counts);
  visit.template operator()<PairSteps>(Increments::pairs);
  visit.template operator()<SumSteps>(Increments::sums);
  visit.template operator()<RecordSteps<AddToSum<true, false>>>(Increments::squares);
  visit.template operator()<RecordSteps<AddToSum<false, true>>>(Increments::value_sums);
  visit.template operator()<RecordSteps<AddToExtremes>>(Increments::extremes);
  visit.template operator()<RecordSteps<AddToMoments<false>>>(Increments::moments);
}

template <class V, Method method, Closed closed>
constexpr void add_arithmetic(Kernels& k, Working working) {
  const int w = static_cast<int>(working), m = static_cast<int>(method),
            c = static_cast<int>(closed);
  k.locate[w][m][c] = locate_in_one_step<V, Arithmetic<V, method, closed>>;
  if constexpr (V::lanes > 1) {
    for_each_overlapping_kind([&]<class Steps>(int kind) {
      k.overlap[w][m][c][kind] = locate_and_increment<V, Arithmetic<V, method, closed>, Steps>;
    });
  }
#ifdef TRUEBIN_PARTITIONING
  k.overlap[w][m][c][Increments::queued] = locate_and_partition<V, method, closed>;
#endif
}

// Adds the overlapped kernels of a method that fetches from a table. They exist only for unweighted
// counts.
template <class V, class SlotsOf>
constexpr void add_fetching_overlap(Kernels& k, Working working, Method method) {
  if constexpr (V::lanes > 1) {
    for (auto& side : k.overlap[static_cast<int>(working)][static_cast<int>(method)]) {
      side[Increments::counts] = locate_and_increment<V, SlotsOf, CountSteps>;
      side[Increments::pairs] = locate_and_increment<V, SlotsOf, PairSteps>;
    }
  }
}

template <class V, Method... arithmetic>
constexpr void add_float_methods(Kernels& k, Working working) {
  (add_arithmetic<V, arithmetic, Closed::left>(k, working), ...);
  (add_arithmetic<V, arithmetic, Closed::right>(k, working), ...);
  add_method(k, working, Method::lookup, locate_in_one_step<V, Lookup<V>>);
  add_fetching_overlap<V, Lookup<V>>(k, working, Method::lookup);
  add_fetching_overlap<V, Buckets<V>>(k, working, Method::buckets);
  add_method(k, working, Method::scan, locate_by_scan<V>);
  add_method(k, working, Method::buckets, locate_by_buckets<V>);
  add_method(k, working, Method::search, locate_by_search<V, V>);
}

// Builds the table at compile time. An initialiser that ran at startup could execute this set's
// instructions on a processor that lacks them.
consteval Kernels make_kernels() {
  Kernels k{};
  add_size<uint8_t>(k, 0);
  add_size<uint16_t>(k, 1);
  add_size<uint32_t>(k, 2);
  add_size<uint64_t>(k, 3);

  add_type<Bool>(k, Type::bit);
  add_type<Bool>(k, Type::boolean);
  add_type<int8_t>(k, Type::int8);
  add_type<int16_t>(k, Type::int16);
  add_type<int32_t>(k, Type::int32);
  add_type<int64_t>(k, Type::int64);
  add_type<uint8_t>(k, Type::uint8);
  add_type<uint16_t>(k, Type::uint16);
  add_type<uint32_t>(k, Type::uint32);
  add_type<uint64_t>(k, Type::uint64);
  add_type<int32_t>(k, Type::time32);
  add_type<int64_t>(k, Type::time64);
  add_type<Float16>(k, Type::float16);
  add_type<BFloat16>(k, Type::bfloat16);
  add_type<float>(k, Type::float32);
  add_type<double>(k, Type::float64);
  for (int t = static_cast<int>(Type::float8_e3m4); t < type_count; ++t)
    add_type<Float8>(k, static_cast<Type>(t));
  k.unpack_bits = unpack_bits;
  k.flag_nat = flag_nat;
  k.merge_flags = merge_flags;

  add_float_methods<F32, Method::direct, Method::through_zero, Method::formula>(k, Working::f32);
  add_float_methods<F64, Method::direct, Method::through_zero, Method::formula>(k, Working::f64);
  add_method(k, Working::i64, Method::lookup, locate_int64_by_lookup);
  add_method(k, Working::i64, Method::search, locate_by_search<I64, F64>);
  k.route = route;
  k.redirect = redirect;
  k.redirect_void[false] = redirect_void<false>;
  k.redirect_void[true] = redirect_void<true>;
  k.nest = nest;

  k.all_equal = all_equal;
  k.slots_repeat = repeats_often<Slot>;
  k.words_repeat = repeats_often<uint16_t>;
  for_each_overlapping_kind([&]<class Steps>(int kind) { k.increment[kind] = increment<Steps>; });
  k.increment[Increments::weighted_sums] = increment<RecordSteps<AddToSum<true, true>>>;
  k.increment[Increments::weighted_moments] = increment<RecordSteps<AddToMoments<true>>>;
  k.settle_pairs = settle_pairs;
  k.tally_sliced = tally_sliced;
  k.settle_sliced = settle_sliced;
  k.tally_bytes = tally_patterns<uint8_t, stripes>;
  k.tally_words = tally_patterns<uint16_t, word_stripes>;
  k.tally_channels = tally_channels<>;
  k.sum_integers = sum_integers;

  add_keys<int32_t>(k);
  add_keys<int64_t>(k);
  k.prefetch = prefetch_values;
#ifdef TRUEBIN_PARTITIONING
  k.increment[Increments::queued] = partition_slots;
  k.partition_bytes = partition_bytes<>;
  k.settle_queue = settle_queue;
#endif
  return k;
}
