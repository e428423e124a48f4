set(configure ${CMAKE_COMMAND} -G ${CMAKE_GENERATOR} -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER})
if(MESH_WITH_CUDA)
  mesh_add_test(build.refuses_fusion ${CMAKE_CURRENT_SOURCE_DIR}/plant-fusion host-and-device
                ${configure} -DCUDAToolkit_ROOT=${CUDAToolkit_BIN_DIR}/..)
else()
  mesh_add_test(build.refuses_host_fusion ${CMAKE_CURRENT_SOURCE_DIR}/plant-fusion host
                ${configure} -DMESH_CUDA=OFF)
endif()
