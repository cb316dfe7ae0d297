// The part of XLA's foreign function interface that our handler touches. It is a versioned C ABI,
// so describing its layout here lets truebin be built without jaxlib.
#pragma once

#include <cstddef>
#include <cstdint>

namespace truebin::xla {

inline constexpr int major_version = 0, minor_version = 3;  // That of jaxlib 0.10.
inline constexpr int metadata_extension = 1, string_attribute = 4, invalid_argument = 3;

// Most structures begin so. XLA adds fields only at their ends.
struct Header {
  std::size_t size;
  struct Extension* extensions;
};

struct Extension {
  std::size_t size;
  int kind;
  Extension* next;
};

struct Version {
  Header header;
  int major, minor;
};

struct Metadata {
  std::size_t size;
  Version version;
  std::uint32_t traits;
};

// Comes with a call that only asks which version the handler speaks.
struct MetadataRequest {
  Extension extension;
  Metadata* metadata;
};

struct Error;

struct ErrorRequest {
  Header header;
  const char* message;
  int code;
};

struct Api {
  Header header;
  Version version;
  const void* internal;
  Error* (*create_error)(ErrorRequest*);
};

struct Buffer {
  Header header;
  int element_type;
  void* data;
  std::int64_t rank;
  const std::int64_t* shape;
};

struct Buffers {
  Header header;
  std::int64_t count;
  const int* kinds;
  Buffer* const* items;
};

struct Text {
  const char* data;
  std::size_t size;
};

struct Attributes {
  Header header;
  std::int64_t count;
  const int* kinds;
  Text* const* names;
  void* const* values;
};

struct CallFrame {
  Header header;
  const Api* api;
  void* context;
  int stage;
  Buffers arguments, results;
  Attributes attributes;
};

// In bytes, indexed by XLA's code for the type; zero for one that cannot be binned.
inline constexpr std::uint8_t element_sizes[] = {
    0, 1, 1, 2, 4, 8, 1, 2, 4, 8,  // none, bool, the signed and the unsigned integers
    2, 4, 8, 0, 0, 0, 2, 0, 0,     // float16 to float64; bfloat16 at 16
    1, 1, 0, 0, 1, 1, 1, 0, 0,     // the float8 types, among narrower ones
    1, 1, 0, 0, 0, 1};

}  // namespace truebin::xla
