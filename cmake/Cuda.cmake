# Only the toolkit's headers are needed here: its libraries are opened at run time.
if(MESH_CUDA)
  find_package(CUDAToolkit 12.0 QUIET)
endif()

if(MESH_CUDA AND CUDAToolkit_FOUND AND TARGET CUDA::nvrtc)
  set(MESH_WITH_CUDA 1)
  message(STATUS "meshrt: the cuda back end uses CUDA ${CUDAToolkit_VERSION}")
  file(GLOB cuda_sources CONFIGURE_DEPENDS rt/cuda/*.c)
  target_sources(meshrt PRIVATE ${cuda_sources})
  include_directories(SYSTEM ${CUDAToolkit_INCLUDE_DIRS})
  add_compile_definitions(MESH_CUDA_MAJOR="${CUDAToolkit_VERSION_MAJOR}")
  set_target_properties(meshrt PROPERTIES BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR}
                                          INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
else()
  set(MESH_WITH_CUDA 0)
  message(NOTICE "meshrt: the cuda back end is left out. It needs the CUDA toolkit, 12 or later.")
endif()
add_compile_definitions(MESH_WITH_CUDA=${MESH_WITH_CUDA})
