// What the binding files share: NumPy's C interface, and work done without the GIL.
#pragma once

#include <nanobind/nanobind.h>

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#define NPY_TARGET_VERSION NPY_1_23_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL truebin_numpy_api
#if !defined(TRUEBIN_IMPORTS_NUMPY)
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

#include <chrono>
#include <cstddef>
#include <exception>
#include <optional>
#include <span>
#include <thread>
#include <type_traits>

#include "float_mode.hpp"
#include "pool.hpp"

namespace truebin {

namespace nb = nanobind;

void bind_settings(nb::module_& module);
void bind_binning(nb::module_& module);
void bind_operations(nb::module_& module);
void bind_cells(nb::module_& module);
void bind_quantiles(nb::module_& module);
void bind_key(nb::module_& module);
void bind_plain_call(nb::module_& module);
void bind_xla_handler(nb::module_& module);

// Returns a number that changes whenever the instruction set or its tuning does.
unsigned settings_version();

// Returns the number of threads for a call that specifies none. It is zero until valid settings
// have been read.
std::size_t default_threads();

// Returns the object as a NumPy array, or throws TypeError. The bindings use NumPy's C interface
// because nanobind's ndarray goes through DLPack, which takes longer than a small histogram and
// supports neither times nor other byte orders.
PyArrayObject* as_array(nb::handle object);
nb::object new_array(std::span<const npy_intp> shape, int numpy_type);
template <class T = void>
T* data_of(nb::handle array) {
  return static_cast<T*>(PyArray_DATA(reinterpret_cast<PyArrayObject*>(array.ptr())));
}

// Returns the items of a plain tuple or list. A list is copied, since without the GIL another
// thread could free an item while it is read.
inline std::optional<nb::tuple> items_of(nb::handle object) {
  if (!PyTuple_CheckExact(object.ptr()) && !PyList_CheckExact(object.ptr())) return std::nullopt;
  return nb::tuple(object);
}

template <class T>
bool is_contiguous(PyArrayObject* array) {
  return PyArray_ISCARRAY_RO(array) && PyArray_ITEMSIZE(array) == sizeof(T) &&
         PyArray_DESCR(array)->kind == (std::is_floating_point_v<T> ? 'f' : 'i');
}

// Runs `call`, which calls Python's C interface and may wait for the GIL. At exit, Python before
// 3.14 ends a daemon thread during that wait. With glibc, ending a thread unwinds its stack, which
// would abort the process or release objects without the GIL. Here the thread sleeps forever
// instead, as it does in later versions.
template <class Call>
void without_unwinding(const Call& call) {
  struct Trap {
    bool armed = true;
    ~Trap() {
      while (armed) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } trap;
  call();
  trap.armed = false;
}

// Releases the GIL until the end of the scope.
class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ~ReleasedGil() { acquire(); }
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

  // On the main thread, runs pending signal handlers, and throws what they raise.
  static void check_signals(void* self);

 private:
  void acquire();
  PyThreadState* state_;
};

// Work on at most this many values and bins keeps the GIL. It takes a few microseconds, while
// getting the GIL back can cost a whole switch interval.
inline constexpr std::size_t max_work_with_gil = 4096;

// Calls work(team) in the standard floating-point mode. `size` is the number of values plus bins
// that the work handles. Large work runs without the GIL, and Ctrl-C can interrupt it.
template <class Work>
void run_natively(std::size_t size, std::size_t threads, const Work& work) {
  const StandardFloatMode mode;
  if (size <= max_work_with_gil) {
    Team team(threads);
    return work(team);
  }
  ReleasedGil released;
  Team team(threads, ReleasedGil::check_signals, &released);
  work(team);
}

// The number of elements that can be copied in the time that it takes to count one value.
inline constexpr std::size_t copies_per_count = 16;

// Copies `values` into a new one-dimensional array of `numpy_type`, whose C++ type is `To`.
template <class To, class From>
nb::object copy_of(const From* values, std::size_t size, int numpy_type) {
  const npy_intp shape[] = {static_cast<npy_intp>(size)};
  nb::object array = new_array(shape, numpy_type);
  To* copies = data_of<To>(array);
  run_natively(size / copies_per_count, 1, [&](Team& team) {
    Checkpoint(team).in_stretches(size, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) copies[i] = static_cast<To>(values[i]);
    });
  });
  return array;
}

}  // namespace truebin
