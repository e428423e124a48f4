add_library(gemm_trial STATIC trial.c)
target_link_libraries(gemm_trial PUBLIC test_support)
foreach(name tiles products far_index)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE gemm_trial)
endforeach()

# ctest lists a test as skipped if this machine lacks the instructions or the memory for it.
foreach(isa generic avx2 avx512)
  set(cpu ENVIRONMENT MESH_CPU_ISA=${isa} OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive)
  mesh_add_test(gemm.tiles.${isa} test_tiles cpu all ${cpu})
  mesh_add_test(gemm.products.${isa} test_products cpu ${cpu} LABELS sanitize)
  set_tests_properties(gemm.tiles.${isa} gemm.products.${isa}
                       PROPERTIES SKIP_REGULAR_EXPRESSION "this CPU runs generic up to")
endforeach()
mesh_add_test(gemm.tiles.cpu test_tiles cpu turns LABELS sanitize)
mesh_add_test(gemm.far_index.cpu test_far_index cpu)
set_tests_properties(gemm.far_index.cpu PROPERTIES SKIP_REGULAR_EXPRESSION "too little host memory")

mesh_add_test(gemm.products.opencl test_products opencl)
foreach(share 0 1)
  mesh_add_test(gemm.tiles.opencl.${share} test_tiles opencl turns ${share}/2)
endforeach()
mesh_add_test(gemm.tiles.oclgrind under_oclgrind $<TARGET_FILE:test_tiles> opencl small)
mesh_add_test(gemm.tiles.bounds under_oclgrind $<TARGET_FILE:test_tiles> opencl small 0/3
              ENVIRONMENT MESH_CHECK_BOUNDS=1)
