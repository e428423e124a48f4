# Nothing here starts MPI or PoCL, so the sanitizer may use its quick unwinder.
set(options LABELS sanitize ENVIRONMENT ASAN_OPTIONS=fast_unwind_on_malloc=1)

foreach(name reading refusals)
  add_executable(test_safetensors_${name} test_${name}.c folder.c)
  target_link_libraries(test_safetensors_${name} PRIVATE test_support OpenMP::OpenMP_C)
  mesh_add_test(safetensors.${name} test_safetensors_${name} ${options})
endforeach()

add_executable(fuzz_safetensors fuzz.c ../fuzz/mutate.c)
target_link_libraries(fuzz_safetensors PRIVATE meshrt PkgConfig::JANSSON)
file(GLOB seeds CONFIGURE_DEPENDS seeds/*.safetensors)
mesh_add_test(safetensors.fuzz fuzz_safetensors ${seeds} ${options})
