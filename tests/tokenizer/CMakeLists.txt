foreach(subject text files)
  set(program test_tokenizer_${subject})
  add_executable(${program} test_${subject}.c fixture.c)
  target_link_libraries(${program} PRIVATE meshrt PkgConfig::CMOCKA PkgConfig::JANSSON)
  # No MPI or OpenCL runs here, so no leak needs the slow unwinder.
  mesh_add_test(tokenizer.${subject} $<TARGET_FILE:${program}>
                LABELS sanitize ENVIRONMENT ASAN_OPTIONS=fast_unwind_on_malloc=1)
endforeach()
