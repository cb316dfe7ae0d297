# The core, which knows nothing of Python.
add_library(truebin_native STATIC
  edges/big_int.cpp
  edges/bound.cpp
  edges/exact.cpp
  edges/grid.cpp
  edges/lattice.cpp
  edges/rule.cpp
  edges/table.cpp
  engine/brackets.cpp
  engine/buckets.cpp
  engine/count.cpp
  engine/count_tally.cpp
  engine/entries.cpp
  engine/index.cpp
  engine/layout.cpp
  engine/locator.cpp
  engine/measure.cpp
  engine/measurer.cpp
  engine/narrowing.cpp
  engine/network.cpp
  engine/pattern_counter.cpp
  engine/reader.cpp
  engine/select.cpp
  engine/slice_ranges.cpp
  engine/slot_reader.cpp
  engine/strategy.cpp
  engine/summariser.cpp
  engine/windows.cpp
  isa/isa.cpp
  isa/scalar.cpp
  pool.cpp
  types.cpp)
target_include_directories(truebin_native PUBLIC .)
target_link_libraries(truebin_native PUBLIC Threads::Threads)

if(MSVC)
  target_compile_options(truebin_native PUBLIC /W3 /fp:precise $<$<BOOL:${TRUEBIN_WERROR}>:/WX>)
  target_compile_definitions(truebin_native PUBLIC NOMINMAX)
  set(avx2_flags /arch:AVX2)
  set(avx512_flags /arch:AVX512)
  set(vbmi2_flags ${avx512_flags})
else()
  # Contraction would fuse products that the rule needs rounded, and differently on each processor.
  target_compile_options(truebin_native PUBLIC -Wall -Wextra -Wshadow -ffp-contract=off
    $<$<BOOL:${TRUEBIN_WERROR}>:-Werror>)
  set(avx2_flags -mavx2 -mfma -mf16c -mpopcnt)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC 12 warns about the undefined operands in its own AVX-512 headers.
    list(APPEND avx512_flags -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
  set(vbmi2_flags ${avx512_flags} -mavx512vbmi -mavx512vbmi2 -mavx512bitalg -mgfni)
endif()

if(CMAKE_OSX_ARCHITECTURES)
  set(processor "${CMAKE_OSX_ARCHITECTURES}")
else()
  set(processor "${CMAKE_SYSTEM_PROCESSOR}")
endif()
if(processor MATCHES "^(x86_64|AMD64|amd64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  target_sources(truebin_native PRIVATE isa/avx2.cpp isa/avx512.cpp isa/avx512_vbmi2.cpp)
  target_compile_definitions(truebin_native PRIVATE TRUEBIN_X86)
  set_source_files_properties(isa/avx2.cpp PROPERTIES COMPILE_OPTIONS "${avx2_flags}")
  set_source_files_properties(isa/avx512.cpp PROPERTIES COMPILE_OPTIONS "${avx512_flags}")
  set_source_files_properties(isa/avx512_vbmi2.cpp PROPERTIES COMPILE_OPTIONS "${vbmi2_flags}")
elseif(processor MATCHES "^(aarch64|arm64|ARM64)$")
  target_sources(truebin_native PRIVATE isa/neon.cpp)
  target_compile_definitions(truebin_native PRIVATE TRUEBIN_ARM)
endif()
