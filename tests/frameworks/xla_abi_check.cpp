// Compiles only if bindings/xla_abi.hpp agrees with the header of the installed jaxlib.
#include <type_traits>

#include "bindings/xla_abi.hpp"
#include "xla/ffi/api/c_api.h"

using namespace truebin::xla;

// The size of a value, and of each thing that its pointers lead to as far as they are plain.
template <class Ours, class Theirs>
constexpr bool alike() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using Target = std::remove_pointer_t<Ours>;
    if constexpr (std::is_scalar_v<Target>) return alike<Target, std::remove_pointer_t<Theirs>>();
    return true;
  } else {
    return std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> &&
           (std::is_class_v<Ours> || sizeof(Ours) == sizeof(Theirs));
  }
}

#define SAME(Ours, ours, Theirs, theirs)                           \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs)); \
  static_assert(alike<decltype(Ours::ours), decltype(Theirs::theirs)>())

SAME(Header, size, XLA_FFI_CallFrame, struct_size);
SAME(Header, extensions, XLA_FFI_CallFrame, extension_start);
SAME(CallFrame, api, XLA_FFI_CallFrame, api);
SAME(CallFrame, arguments, XLA_FFI_CallFrame, args);
SAME(CallFrame, results, XLA_FFI_CallFrame, rets);
SAME(CallFrame, attributes, XLA_FFI_CallFrame, attrs);

using TheirExtension = decltype(XLA_FFI_Metadata_Extension::extension_base);  // Its name varies.
SAME(Extension, kind, TheirExtension, type);
SAME(MetadataRequest, extension, XLA_FFI_Metadata_Extension, extension_base);
SAME(MetadataRequest, metadata, XLA_FFI_Metadata_Extension, metadata);
SAME(Metadata, version, XLA_FFI_Metadata, api_version);
SAME(Metadata, traits, XLA_FFI_Metadata, traits);
SAME(Version, major, XLA_FFI_Api_Version, major_version);
SAME(Version, minor, XLA_FFI_Api_Version, minor_version);

SAME(Api, version, XLA_FFI_Api, api_version);
SAME(Api, create_error, XLA_FFI_Api, XLA_FFI_Error_Create);
SAME(ErrorRequest, message, XLA_FFI_Error_Create_Args, message);
SAME(ErrorRequest, code, XLA_FFI_Error_Create_Args, errc);

SAME(Buffers, count, XLA_FFI_Args, size);
SAME(Buffers, items, XLA_FFI_Args, args);
SAME(Buffers, count, XLA_FFI_Rets, size);
SAME(Buffers, items, XLA_FFI_Rets, rets);
SAME(Buffer, element_type, XLA_FFI_Buffer, dtype);
SAME(Buffer, data, XLA_FFI_Buffer, data);
SAME(Buffer, rank, XLA_FFI_Buffer, rank);
SAME(Buffer, shape, XLA_FFI_Buffer, dims);

SAME(Attributes, count, XLA_FFI_Attrs, size);
SAME(Attributes, kinds, XLA_FFI_Attrs, types);
SAME(Attributes, values, XLA_FFI_Attrs, attrs);
SAME(Text, data, XLA_FFI_ByteSpan, ptr);
SAME(Text, size, XLA_FFI_ByteSpan, len);

// The handler fills in these two, and states their size.
static_assert(sizeof(Version) == sizeof(XLA_FFI_Api_Version));
static_assert(sizeof(ErrorRequest) == sizeof(XLA_FFI_Error_Create_Args));

static_assert(metadata_extension == XLA_FFI_Extension_Metadata);
static_assert(string_attribute == XLA_FFI_AttrType_STRING);
static_assert(invalid_argument == XLA_FFI_Error_Code_INVALID_ARGUMENT);
static_assert(major_version == XLA_FFI_API_MAJOR && oldest_minor_version <= XLA_FFI_API_MINOR);

constexpr int announced_to(int minor) {
  const Api api{{}, {{}, 0, minor}, nullptr, nullptr};
  return minor_version_for(&api);
}
static_assert(minor_version_for(nullptr) == 1 && announced_to(2) == 2 && announced_to(3) == 3);
static_assert(announced_to(newest_minor_version + 1) == newest_minor_version);

#define SIZE(type) element_sizes[XLA_FFI_DataType_##type]
static_assert(SIZE(PRED) == 1 && SIZE(S8) == 1 && SIZE(U8) == 1);
static_assert(SIZE(S16) == 2 && SIZE(U16) == 2 && SIZE(F16) == 2 && SIZE(BF16) == 2);
static_assert(SIZE(S32) == 4 && SIZE(U32) == 4 && SIZE(F32) == 4);
static_assert(SIZE(S64) == 8 && SIZE(U64) == 8 && SIZE(F64) == 8);
static_assert(SIZE(F8E3M4) == 1 && SIZE(F8E4M3) == 1 && SIZE(F8E4M3B11FNUZ) == 1);
static_assert(SIZE(F8E4M3FN) == 1 && SIZE(F8E4M3FNUZ) == 1 && SIZE(F8E5M2) == 1);
static_assert(SIZE(F8E5M2FNUZ) == 1 && SIZE(F8E8M0FNU) == 1);
static_assert(SIZE(C64) == 0 && SIZE(C128) == 0 && SIZE(TOKEN) == 0 && SIZE(F4E2M1FN) == 0);
