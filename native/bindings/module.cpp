// The extension module truebin._core, and the helpers that its parts share.
#define TRUEBIN_IMPORTS_NUMPY
#include <atomic>
#include <optional>
#include <thread>

#if !defined(_WIN32)
#include <pthread.h>
#endif

#include "bindings/python.hpp"

namespace truebin {
namespace {

// The thread that runs Python's signal handlers. It is unknown until just after the import.
std::atomic<std::thread::id> main_thread;

void become_main_thread() { main_thread = std::this_thread::get_id(); }

// Keeps `main_thread` up to date. Python runs a pending call on its main thread, and after a fork
// the thread that forked is the child's main thread.
void follow_main_thread() {
  Py_AddPendingCall([](void*) { return become_main_thread(), 0; }, nullptr);
#if !defined(_WIN32)
  pthread_atfork(nullptr, nullptr, become_main_thread);
#endif
}

}  // namespace

PyArrayObject* as_array(nb::handle object) {
  if (!PyArray_Check(object.ptr())) throw nb::type_error("expected a NumPy array");
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}

nb::object new_array(std::span<const npy_intp> shape, int numpy_type) {
  PyObject* array = PyArray_SimpleNew(static_cast<int>(shape.size()), shape.data(), numpy_type);
  if (!array) throw nb::python_error();
  return nb::steal(array);
}

void ReleasedGil::acquire() {
  without_unwinding([this] { PyEval_RestoreThread(state_); });
}

void ReleasedGil::check_signals(void* self) {
  // Only the main thread may ask for the GIL in the middle of its work. At exit, Python would end
  // any other thread here, and Windows would free that thread's stack while the pool still reads
  // it.
  const std::thread::id main = main_thread;
  if (main != std::thread::id{} && main != std::this_thread::get_id()) return;
  auto& released = *static_cast<ReleasedGil*>(self);
  released.acquire();
  std::optional<nb::python_error> raised;
  if (PyErr_CheckSignals() != 0) raised.emplace();
  released.state_ = PyEval_SaveThread();
  if (raised) throw std::move(*raised);
}

}  // namespace truebin

NB_MODULE(_core, module) {
  if (PyArray_ImportNumPyAPI() < 0) throw nanobind::python_error();
  // Objects that a daemon thread still holds at exit are not leaks, so do not warn the user.
  nanobind::set_leak_warnings(false);
  truebin::follow_main_thread();
  truebin::bind_settings(module);
  truebin::bind_binning(module);
  truebin::bind_operations(module);
  truebin::bind_cells(module);
  truebin::bind_quantiles(module);
  truebin::bind_key(module);
  truebin::bind_plain_call(module);
  truebin::bind_xla_handler(module);
}
