add_executable(test_ref test_ref.c)
target_link_libraries(test_ref PRIVATE test_support)
mesh_add_test(ref test_ref LABELS sanitize)
