// Turns the arguments of a call, and its arrays, into keys for the caches of calls and of plans.
//
// The arguments cannot serve as keys themselves: Python treats 1, 1.0 and True as equal, and arrays
// have no hash.
#include <string>

#include "bindings/binning.hpp"

namespace truebin {
namespace {

constexpr std::size_t longest_key = std::size_t{1} << 15;
constexpr int deepest_nesting = 8;

// A KeyWriter serialises the types and values of Python objects into bytes. An instance of
// `record_type` is serialised by its attributes.
class KeyWriter {
 public:
  explicit KeyWriter(nb::handle record_type) : record_type_(record_type) { key_.reserve(256); }

  // Appends `object` to the key. Returns false if the object is of an unsupported kind, is nested
  // too deeply, or would make the key too long.
  bool add(PyObject* object, int depth = 0) {
    if (depth > deepest_nesting || key_.size() > longest_key) return false;
    if (object == Py_None || PyBool_Check(object) || is_static_type(object))
      return add_word(object);
    add_word(Py_TYPE(object));
    if (PyLong_CheckExact(object)) {
      int overflow;
      return add_word(PyLong_AsLongLongAndOverflow(object, &overflow)) && !overflow;
    }
    if (PyFloat_CheckExact(object)) return add_word(PyFloat_AsDouble(object));
    if (PyUnicode_CheckExact(object)) {
      Py_ssize_t size;
      const char* text = PyUnicode_AsUTF8AndSize(object, &size);
      if (!text) PyErr_Clear();
      return text && add_bytes(text, static_cast<std::size_t>(size));
    }
    if (const std::optional<nb::tuple> items = items_of(object)) {
      add_word(items->size());
      for (const nb::handle item : *items) {
        if (!add(item.ptr(), depth + 1)) return false;
      }
      return true;
    }
    if (PyArray_DescrCheck(object)) return add_type(reinterpret_cast<PyArray_Descr*>(object));
    if (PyArray_CheckExact(object)) return add_array(as_array(object));
    if (PyArray_CheckAnyScalarExact(object)) {
      const nb::object array = nb::steal(PyArray_FromScalar(object, nullptr));
      if (!array) throw nb::python_error();
      return add_array(as_array(array));
    }
    if (!PyObject_TypeCheck(object, reinterpret_cast<PyTypeObject*>(record_type_.ptr())))
      return false;
    const nb::object members = nb::steal(PyObject_GenericGetDict(object, nullptr));
    if (!members) throw nb::python_error();
    add_word(nb::len(members));
    for (const auto [name, member] : nb::borrow<nb::dict>(members)) {
      if (!add(name.ptr(), depth + 1) || !add(member.ptr(), depth + 1)) return false;
    }
    return true;
  }

  nb::bytes key() const { return nb::bytes(key_.data(), key_.size()); }

 private:
  // A static type, such as np.int32, stays at one address forever, so the address identifies it.
  static bool is_static_type(PyObject* object) {
    return PyType_Check(object) &&
           !PyType_HasFeature(reinterpret_cast<PyTypeObject*>(object), Py_TPFLAGS_HEAPTYPE);
  }

  template <class Word>
  bool add_word(const Word& word) {
    key_.append(reinterpret_cast<const char*>(&word), sizeof word);
    return true;
  }

  bool add_bytes(const void* bytes, std::size_t size) {
    if (size > longest_key) return false;
    add_word(size);
    key_.append(static_cast<const char*>(bytes), size);
    return true;
  }

  bool add_type(PyArray_Descr* type) {
    add_word(type->type_num);
    add_word(type->byteorder);
    if (!PyTypeNum_ISDATETIME(type->type_num)) return PyTypeNum_ISNUMBER(type->type_num);
    const auto* unit =
        reinterpret_cast<PyArray_DatetimeDTypeMetaData*>(PyDataType_C_METADATA(type));
    return add_word(unit->meta.base) && add_word(unit->meta.num);
  }

  bool add_array(PyArrayObject* array) {
    const auto dimensions = static_cast<std::size_t>(PyArray_NDIM(array));
    add_word(dimensions);
    for (std::size_t d = 0; d < dimensions; ++d) add_word(PyArray_DIMS(array)[d]);
    return PyArray_IS_C_CONTIGUOUS(array) && add_type(PyArray_DESCR(array)) &&
           add_bytes(PyArray_DATA(array), static_cast<std::size_t>(PyArray_NBYTES(array)));
  }

  nb::handle record_type_;
  std::string key_;
};

nb::object key_of(nb::handle arguments, nb::type_object record_type) {
  KeyWriter writer(record_type);
  return writer.add(arguments.ptr()) ? nb::object(writer.key()) : nb::none();
}

// Returns (key, shape, coordinates, weights, where), with the arrays as operands of a View. The key
// encodes the arrays' types, and their shape if `with_shape` is set. Returns None unless all arrays
// are plain ndarrays of one shape. A Python float counts as a zero-dimensional array.
nb::object plain_operands(nb::tuple coordinates, nb::handle weights, nb::handle where,
                          bool with_shape) {
  std::string key;
  nb::object first;
  bool are_plain = true;
  const auto operand = [&](nb::handle given) -> nb::object {
    key += '-';
    const nb::object array = PyFloat_CheckExact(given.ptr())
                                 ? nb::steal(PyArray_FROM_O(given.ptr()))
                                 : nb::borrow(given);
    if (!array) throw nb::python_error();
    std::optional<Type> type;
    if (PyArray_CheckExact(array.ptr())) {
      if (!first) first = array;
      type = PyArray_ISBOOL(as_array(array)) ? Type::boolean : builtin_type(as_array(array));
    }
    are_plain = are_plain && type && PyArray_SAMESHAPE(as_array(array), as_array(first));
    if (!are_plain) return nb::none();
    key.back() = static_cast<char>(*type);
    return nb::make_tuple(array, static_cast<int>(*type));
  };
  const nb::tuple operands =
      nb::steal<nb::tuple>(PyTuple_New(static_cast<Py_ssize_t>(coordinates.size())));
  for (std::size_t i = 0; i < coordinates.size(); ++i)
    PyTuple_SetItem(operands.ptr(), static_cast<Py_ssize_t>(i),
                    operand(coordinates[i]).release().ptr());
  const auto optional = [&](nb::handle given) {
    return given.is_none() ? (key += '-', nb::none()) : operand(given);
  };
  const nb::object weights_operand = optional(weights), where_operand = optional(where);
  if (!are_plain || !first) return nb::none();
  const int dimensions = PyArray_NDIM(as_array(first));
  const npy_intp* sizes = PyArray_DIMS(as_array(first));
  if (with_shape)
    key.append(reinterpret_cast<const char*>(sizes),
               static_cast<std::size_t>(dimensions) * sizeof *sizes);
  return nb::make_tuple(nb::bytes(key.data(), key.size()),
                        nb::steal(PyArray_IntTupleFromIntp(dimensions, sizes)), operands,
                        weights_operand, where_operand);
}

}  // namespace

void bind_key(nb::module_& module) {
  module.def("key_of", key_of);
  module.def("plain_operands", plain_operands, nb::arg(), nb::arg().none(), nb::arg().none(),
             nb::arg());
}

}  // namespace truebin
