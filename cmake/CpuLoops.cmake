# Compiles a source once for each kind of vector and each element size after it.
# See rt/cpu/variants.h.
function(mesh_add_cpu_variants target source)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME family)
  set(isas generic)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND isas avx2 avx512)
  endif()
  set(flags_avx2 -mavx2)
  set(flags_avx512 -mavx512f)

  foreach(isa IN LISTS isas)
    foreach(bits IN LISTS ARGN)
      set(variant ${family}_${isa}_${bits})
      add_library(${variant} OBJECT ${source})
      target_compile_options(${variant} PRIVATE -O3 ${flags_${isa}})
      target_compile_definitions(${variant} PRIVATE MESH_REAL_BITS=${bits}
                                                    MESH_CPU_SUFFIX=${isa}_${bits})
      target_link_libraries(${target} PRIVATE ${variant})
    endforeach()
  endforeach()
endfunction()

mesh_add_cpu_variants(meshrt kernels/gemm/cpu_loops.c 32 64)
mesh_add_cpu_variants(meshrt kernels/lm/cpu_loops.c 32)
