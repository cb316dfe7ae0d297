cmake_minimum_required(VERSION 3.26)
project(truebin LANGUAGES CXX)

option(TRUEBIN_WERROR "Treat warnings as errors" OFF)
set(TRUEBIN_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
find_package(Threads REQUIRED)

if(TRUEBIN_SANITIZE)
  add_compile_options(-fsanitize=${TRUEBIN_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${TRUEBIN_SANITIZE})
endif()

add_subdirectory(native)

if(SKBUILD)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
    ${SKBUILD_SABI_COMPONENT} NumPy)
  find_package(nanobind CONFIG REQUIRED)
  # nanobind drops STABLE_ABI before Python 3.12 and without the GIL, and FREE_THREADED with it.
  nanobind_add_module(_core STABLE_ABI FREE_THREADED NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN truebin
    native/bindings/binning.cpp
    native/bindings/cells.cpp
    native/bindings/key.cpp
    native/bindings/module.cpp
    native/bindings/operations.cpp
    native/bindings/plain_call.cpp
    native/bindings/quantiles.cpp
    native/bindings/settings.cpp
    native/bindings/view.cpp
    native/bindings/xla_handler.cpp)
  target_link_libraries(_core PRIVATE truebin_native)
  # The target Python::NumPy would link the library of one Python on Windows, not the stable ABI's.
  target_include_directories(_core SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
  target_compile_definitions(_core PRIVATE TRUEBIN_VERSION="${SKBUILD_PROJECT_VERSION_FULL}")
  install(TARGETS _core LIBRARY DESTINATION truebin)
else()
  # Without Python: the program that runs the kernels on other processors and under sanitizers.
  add_executable(replay tests/native/replay.cpp)
  target_link_libraries(replay PRIVATE truebin_native)
endif()
