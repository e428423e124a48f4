set(example ../../examples/own_kernel)

add_library(rt_kernels STATIC kernels.c)
target_link_libraries(rt_kernels PUBLIC test_support)
mesh_embed(rt_kernels test_kernels block.kernel.c echo.kernel.c halves.kernel.c poke.kernel.c
           race.kernel.c ${example}.kernel.c)
foreach(name run_race test_block test_cache test_compiler test_device test_kernel
             test_known_answers test_own_tile)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE rt_kernels)
endforeach()

add_executable(own_kernel ${example}.c)
target_link_libraries(own_kernel PRIVATE meshrt)
mesh_embed(own_kernel own_kernel_files ${example}.kernel.c)

mesh_add_test(rt.cache test_cache LABELS sanitize)
mesh_add_test(rt.device.cpu test_device cpu LABELS sanitize)
mesh_add_test(rt.device.opencl test_device opencl LABELS sanitize)
mesh_add_test(rt.known_answers test_known_answers ENVIRONMENT OCL_ICD_VENDORS=pocl.icd)
mesh_add_test(rt.kernel.opencl test_kernel opencl LABELS sanitize)
mesh_add_test(rt.compiler.opencl test_compiler opencl)
if(MESH_WITH_CUDA)
  mesh_add_test(rt.compiler.nvrtc test_compiler sm_90)
endif()
mesh_add_test(rt.block.opencl test_block opencl)
mesh_add_test(rt.block.oclgrind under_oclgrind $<TARGET_FILE:test_block> opencl
              ENVIRONMENT MESH_CHECK_BOUNDS=1)
mesh_add_test(rt.own_tile.oclgrind under_oclgrind $<TARGET_FILE:test_own_tile> opencl
              ENVIRONMENT MESH_CHECK_BOUNDS=1)
mesh_add_test(rt.example.opencl own_kernel opencl)

mesh_add_test(rt.race.oclgrind under_oclgrind $<TARGET_FILE:run_race> opencl)
set_tests_properties(rt.race.oclgrind PROPERTIES PASS_REGULAR_EXPRESSION
                                                 "Oclgrind objects:.*data race")
