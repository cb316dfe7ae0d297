// Lets a program that XLA has compiled for the CPU call truebin on its own buffers.
//
// JAX's own callbacks copy every argument first, which takes several times as long as counting.
#include <atomic>
#include <chrono>
#include <span>
#include <thread>

#include "bindings/python.hpp"
#include "bindings/xla_abi.hpp"

namespace truebin {
namespace {

// The Python function that handles each call, as serve(description, arguments, results). Each
// buffer is passed as a memoryview.
PyObject* serve = nullptr;
std::atomic<bool> closed{false};
std::atomic<int> running{0};

xla::Error* error_for(const xla::CallFrame& frame, const char* message) {
  xla::ErrorRequest request{{sizeof request, nullptr}, message, xla::invalid_argument};
  return frame.api->create_error(&request);
}

nb::list views_of(const xla::Buffers& buffers, int access) {
  nb::list views;
  for (const xla::Buffer* buffer : std::span(buffers.items, buffers.items + buffers.count)) {
    const auto type = static_cast<std::size_t>(buffer->element_type);
    Py_ssize_t bytes = type < std::size(xla::element_sizes) ? xla::element_sizes[type] : 0;
    for (std::int64_t axis = 0; axis < buffer->rank; ++axis) bytes *= buffer->shape[axis];
    static char nothing;
    char* data = bytes > 0 ? static_cast<char*>(buffer->data) : &nothing;
    PyObject* view = PyMemoryView_FromMemory(data, bytes, access);
    if (!view) throw nb::python_error();
    views.append(nb::steal(view));
  }
  return views;
}

xla::Error* call_python(const xla::CallFrame& frame) {
  if (frame.attributes.count != 1 || frame.attributes.kinds[0] != xla::string_attribute) {
    return error_for(frame, "truebin's handler takes one attribute, a string");
  }
  const auto& description = *static_cast<const xla::Text*>(frame.attributes.values[0]);
  const StandardFloatMode mode;  // XLA's threads flush subnormals.
  const nb::gil_scoped_acquire gil;
  try {
    nb::borrow(serve)(nb::bytes(description.data, description.size),
                      views_of(frame.arguments, PyBUF_READ), views_of(frame.results, PyBUF_WRITE));
    return nullptr;
  } catch (const nb::python_error& error) {
    // Leave out the traceback, whose frames refer to buffers that are about to be freed.
    const nb::object message = nb::str("{}: {}").format(nb::type_name(error.type()), error.value());
    return error_for(frame, nb::str(message).c_str());
  } catch (const std::exception& error) {
    return error_for(frame, error.what());
  }
}

xla::Error* handle(xla::CallFrame* frame) noexcept {
  xla::Extension* extension = frame->header.extensions;
  if (extension && extension->kind == xla::metadata_extension) {
    xla::Metadata& metadata = *reinterpret_cast<xla::MetadataRequest*>(extension)->metadata;
    const int minor = xla::minor_version_for(frame->api);
    metadata.version = {{sizeof metadata.version, nullptr}, xla::major_version, minor};
    metadata.traits = 0;
    return nullptr;
  }
  ++running;
  xla::Error* error = closed ? error_for(*frame, "Python is shutting down") : call_python(*frame);
  --running;
  return error;
}

nb::capsule open_handler(nb::callable function) {
  serve = function.release().ptr();  // Never released, since XLA never unregisters a handler.
  return nb::capsule(reinterpret_cast<void*>(&handle));
}

// Makes further calls fail, and waits for the running ones. This must happen before Python exits:
// JAX runs programs in the background, and a thread that asks for the GIL at exit never returns.
void close_handler() {
  closed = true;
  const ReleasedGil released;
  while (running > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

void bind_xla_handler(nb::module_& module) {
  module.def("open_xla_handler", open_handler);
  module.def("close_xla_handler", close_handler);
}

}  // namespace truebin
