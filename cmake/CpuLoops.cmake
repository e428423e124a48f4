# Compiles the sources once for each kind of vector and element type: see rt/cpu/variants.h.
function(mesh_add_cpu_variants target)
  set(isas generic)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND isas avx2 avx512)
  endif()
  set(flags_avx2 -mavx2)
  set(flags_avx512 -mavx512f)

  foreach(isa IN LISTS isas)
    foreach(bits 32 64)
      set(variant ${target}_${isa}_${bits})
      add_library(${variant} OBJECT ${ARGN})
      target_compile_options(${variant} PRIVATE -O3 ${flags_${isa}})
      target_compile_definitions(${variant} PRIVATE MESH_REAL_BITS=${bits}
                                                    MESH_CPU_SUFFIX=${isa}_${bits})
      target_link_libraries(${target} PRIVATE ${variant})
    endforeach()
  endforeach()
endfunction()

file(GLOB cpu_loops CONFIGURE_DEPENDS kernels/*/cpu_loops.c)
mesh_add_cpu_variants(meshrt ${cpu_loops})
