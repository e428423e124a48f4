add_executable(sharded_product ${PROJECT_SOURCE_DIR}/examples/sharded_product.c)
target_link_libraries(sharded_product PRIVATE meshrt)

add_library(mesh_harness STATIC harness.c)
target_link_libraries(mesh_harness PUBLIC meshrt PkgConfig::CMOCKA OpenSSL::Crypto)

foreach(subject gemm matrix check files)
  set(program test_mesh_${subject})
  add_executable(${program} test_${subject}.c)
  target_link_libraries(${program} PRIVATE mesh_harness)

  # RANKS:DEVICES. An opencl rank stages its messages through the host, as a GPU does.
  foreach(job 1:cpu 2:cpu 3:cpu 4:cpu 7:cpu 4:cpu,opencl,opencl)
    string(REGEX MATCH "(.*):(.*)" job ${job})
    set(ranks ${CMAKE_MATCH_1})
    set(devices ${CMAKE_MATCH_2})
    set(labels "")
    if(job STREQUAL 3:cpu)
      set(labels sanitize)
    endif()
    mesh_add_test(mesh.${subject}.${ranks}.${devices}
                  timeout -k 3 300 ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:${program}>
                  LABELS ${labels} ENVIRONMENT MESH_TEST_DEVICES=${devices})
  endforeach()
endforeach()
