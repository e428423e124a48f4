file(GLOB common_sources CONFIGURE_DEPENDS common/*.c)
add_library(program_common STATIC ${common_sources})
target_link_libraries(program_common PUBLIC meshrt PkgConfig::JANSSON Threads::Threads)

# Each folder is one program, built as programs/NAME and installed as mesh-NAME.
foreach(name matmul gpt2x bench)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  list(FILTER sources EXCLUDE REGEX "(\\.kernel|/cpu_limits)\\.c$")
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE program_common)
  add_dependencies(${name} kernels_checked)
  install(PROGRAMS $<TARGET_FILE:${name}> TYPE BIN RENAME mesh-${name})
  # The installed copy is not relinked, so one search path serves both places.
  set_target_properties(${name} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                        INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR};$ORIGIN/..")
endforeach()

target_link_libraries(bench PRIVATE OpenMP::OpenMP_C)
mesh_add_cpu_variants(bench bench/cpu_limits.c 32 64)
mesh_embed(bench bench_device_code bench/limits.kernel.c)
