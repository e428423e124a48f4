add_executable(fuzz_npy_header npy_header.c mutate.c)
target_link_libraries(fuzz_npy_header PRIVATE meshrt)
file(GLOB seeds CONFIGURE_DEPENDS npy/*.npy)
mesh_add_test(fuzz.npy_header $<TARGET_FILE:fuzz_npy_header> ${seeds} LABELS sanitize)
