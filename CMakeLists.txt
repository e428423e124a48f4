cmake_minimum_required(VERSION 3.22)
project(meshrt VERSION 0.1.0 LANGUAGES C)

option(MESH_CUDA "Build the cuda back end if the CUDA toolkit is found" ON)
option(MESH_TESTS "Build the tests" OFF)
option(MESH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(MESH_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
include(GNUInstallDirs)

# These follow the user's CFLAGS, so the arithmetic's flags win.
add_compile_options(-fno-fast-math -ffp-contract=off -fno-math-errno -fno-semantic-interposition
                    -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
add_compile_definitions(_GNU_SOURCE)
include_directories(${PROJECT_SOURCE_DIR})
if(MESH_WERROR)
  add_compile_options(-Werror)
endif()
if(MESH_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(MPI REQUIRED COMPONENTS C)
find_package(OpenCL REQUIRED)
find_package(OpenMP REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)

add_library(meshrt SHARED)
set_target_properties(meshrt PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_compile_definitions(meshrt PRIVATE MESH_VERSION="${PROJECT_VERSION}")
target_link_libraries(meshrt PUBLIC MPI::MPI_C m
                      PRIVATE OpenCL::OpenCL OpenMP::OpenMP_C OpenSSL::Crypto Threads::Threads
                              PkgConfig::JANSSON PkgConfig::PCRE2 ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS ref/*.c rt/*.c rt/cpu/*.c rt/opencl/*.c kernels/*/*.c mesh/*.c
     mesh/io/*.c mesh/lm/*.c)
list(FILTER sources EXCLUDE REGEX "(\\.kernel|/cpu_loops)\\.c$")
target_sources(meshrt PRIVATE ${sources})

include(cmake/Cuda.cmake)
include(cmake/CpuLoops.cmake)
include(cmake/DeviceCode.cmake)
include(cmake/RefuseFusion.cmake)

install(TARGETS meshrt)
add_subdirectory(programs)
if(MESH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
