mesh_add_python_test(digests cpu)
mesh_add_python_test(splits cpu)
mesh_add_python_test(folders cpu sanitize)
mesh_add_python_test(commands cpu sanitize)
mesh_add_python_test(refusals.Alone cpu sanitize)
mesh_add_python_test(refusals.Together cpu)

# Neither starts MPI or PoCL, so the sanitizer may use its quick unwinder.
set(options LABELS sanitize ENVIRONMENT ASAN_OPTIONS=fast_unwind_on_malloc=1)

add_executable(test_sample test_sample.c)
target_link_libraries(test_sample PRIVATE test_support m)
mesh_add_test(gpt2x.sample test_sample ${options})

add_executable(fuzz_config fuzz_config.c ../fuzz/mutate.c)
target_link_libraries(fuzz_config PRIVATE meshrt)
mesh_add_test(gpt2x.fuzz_config fuzz_config ${CMAKE_CURRENT_SOURCE_DIR}/fuzz_seed.json ${options})

# From here on, and in this folder only, Python is the one that has transformers.
set(MESH_PYTHON ${CMAKE_CURRENT_SOURCE_DIR}/with-transformers ${PROJECT_BINARY_DIR})
mesh_add_python_test(real cpu download)
