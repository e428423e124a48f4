# The build fails on a fused operation: in the library's machine code, or in any kernel's PTX.
add_custom_command(
  TARGET meshrt POST_BUILD
  COMMAND ${PROJECT_SOURCE_DIR}/tools/refuse-fused-host-code ${CMAKE_OBJDUMP} $<TARGET_FILE:meshrt>
  VERBATIM)

add_custom_target(kernels_checked ALL)
if(MESH_WITH_CUDA)
  add_executable(check_kernels tools/check_kernels.c)
  target_link_libraries(check_kernels PRIVATE meshrt)
  # The newest target, and the oldest, which has no asynchronous copies.
  foreach(arch 90 75)
    add_custom_command(
      OUTPUT sm_${arch}.checked
      COMMAND ${CMAKE_COMMAND} -E env MESH_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache
              ASAN_OPTIONS=detect_leaks=0 $<TARGET_FILE:check_kernels> ${arch}
      COMMAND ${CMAKE_COMMAND} -E touch sm_${arch}.checked
      DEPENDS check_kernels meshrt
      COMMENT "Checking every kernel's arithmetic for sm_${arch}"
      VERBATIM)
    target_sources(kernels_checked PRIVATE sm_${arch}.checked)
  endforeach()
endif()
