// Process-wide settings: the instruction set, the thread count and the tuning constants.
#include <algorithm>
#include <atomic>
#include <string_view>

#include "bindings/python.hpp"
#include "edges/table.hpp"
#include "isa/isa.hpp"

namespace truebin {
namespace {

std::atomic<std::size_t> thread_count{0};
std::atomic<unsigned> version{0};

template <class Visit>
void for_each_field(Tuning& tuning, Visit visit) {
  visit("sliced_max_slots", tuning.sliced_max_slots);
  visit("partitioned_max_slots", tuning.partitioned_max_slots);
  visit("pairs_max_slots", tuning.pairs_max_slots);
  visit("striped_max_slots", tuning.striped_max_slots);
  visit("word_patterns_min_values", tuning.word_patterns_min_values);
  visit("scan_max_thresholds", tuning.scan_max_thresholds);
  visit("values_per_thread", tuning.values_per_thread);
  visit("selection_bytes", tuning.selection_bytes);
  visit("forced_selection", tuning.forced_selection);
  visit("forced_method", tuning.forced_method);
  visit("forced_strategy", tuning.forced_strategy);
}

}  // namespace

std::size_t default_threads() { return thread_count; }
unsigned settings_version() { return version; }

void bind_settings(nb::module_& module) {
  nb::list types;
  for (int type = 0; type < type_count; ++type) types.append(info(static_cast<Type>(type)).name);
  module.attr("TYPES") = nb::tuple(types);
  module.attr("METHODS") =
      nb::make_tuple("direct", "through_zero", "formula", "lookup", "scan", "buckets", "search");
  module.attr("STRATEGIES") =
      nb::make_tuple("plain", "striped", "pairs", "sliced", "partitioned", "patterns");
  module.attr("MAX_BINS") = max_bins;
  module.attr("VERSION") = TRUEBIN_VERSION;

  module.def("isas", [] {
    nb::list names;
    for (const Isa& isa : available_isas()) names.append(isa.name);
    return names;
  });
  module.def("isa", [] { return current_isa().name; });
  module.def("use_isa", [](const char* name) {
    const bool is_known = use_isa(name);
    ++version;
    return is_known;
  });
  module.def("threads", default_threads);
  module.def("set_threads",
             [](std::size_t threads) { thread_count = std::max<std::size_t>(threads, 1); });

  module.def("in_standard_float_mode", [](nb::handle work, nb::tuple arguments, nb::dict keywords) {
    const StandardFloatMode mode;
    PyObject* result;
    without_unwinding([&] { result = PyObject_Call(work.ptr(), arguments.ptr(), keywords.ptr()); });
    if (!result) throw nb::python_error();
    return nb::steal(result);
  });

  module.def("tuning", [] {
    nb::dict fields;
    for_each_field(current_isa().tuning,
                   [&](const char* name, auto value) { fields[name] = value; });
    return fields;
  });
  module.def("tune", [](nb::dict fields) {
    for_each_field(current_isa().tuning, [&]<class T>(const char* name, T& value) {
      if (fields.contains(name)) value = nb::cast<T>(fields[name]);
    });
    ++version;
  });
}

}  // namespace truebin

// threadpoolctl recognises the library by these symbols, and limits its threads through them.
extern "C" {
NB_EXPORT int truebin_get_num_threads() { return static_cast<int>(truebin::thread_count); }
NB_EXPORT void truebin_set_num_threads(int threads) {
  truebin::thread_count = static_cast<std::size_t>(std::max(threads, 1));
}
}
