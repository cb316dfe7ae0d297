// The part of XLA's foreign function interface that our handler touches. It is a versioned C ABI,
// so describing its layout here lets truebin be built without jaxlib. The tests compare it with
// jaxlib's own header.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace truebin::xla {

// The layout in this file holds for ABI versions 0.1 (jaxlib 0.6) to 0.6 (jaxlib 0.12).
inline constexpr int major_version = 0, oldest_minor_version = 1, newest_minor_version = 6;
inline constexpr int metadata_extension = 1, string_attribute = 4, invalid_argument = 3;

// Most of XLA's structures begin with this header. XLA adds new fields only at a structure's end.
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

// XLA attaches this extension to a call that only asks which ABI version the handler implements.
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

// Returns the minor version that the handler reports. XLA refuses a version above its own, and may
// drop an old one after a year, so the highest version that both sides know lasts longest. Runtimes
// of version 0.1 pass no `api` when they ask, and accept only version 0.1.
constexpr int minor_version_for(const Api* api) {
  return api ? std::min(api->version.minor, newest_minor_version) : oldest_minor_version;
}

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

// The size of an element in bytes, indexed by XLA's type code. It is zero for a type that cannot be
// binned.
inline constexpr std::uint8_t element_sizes[] = {
    0, 1, 1, 2, 4, 8, 1, 2, 4, 8,  // none, bool, the signed and the unsigned integers
    2, 4, 8, 0, 0, 0, 2, 0, 0,     // float16 to float64; bfloat16 at 16
    1, 1, 0, 0, 1, 1, 1, 0, 0,     // the float8 types, among narrower ones
    1, 1, 0, 0, 0, 1};

}  // namespace truebin::xla
