pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr)

add_library(function_accuracy STATIC accuracy.c)
target_compile_options(function_accuracy PRIVATE -O3) # so that the vector loops are the ones judged
target_link_libraries(function_accuracy PUBLIC PkgConfig::MPFR m)

add_executable(check_functions ${PROJECT_SOURCE_DIR}/tools/check_functions.c)
target_link_libraries(check_functions PRIVATE function_accuracy OpenMP::OpenMP_C)

add_executable(test_function_accuracy test_accuracy.c sample.c)
target_link_libraries(test_function_accuracy PRIVATE function_accuracy test_support)

# Without MPFR, which a GPU machine may lack.
add_executable(test_function_bits test_bits.c sample.c)
target_link_libraries(test_function_bits PRIVATE test_support)
mesh_embed(test_function_bits function_kernels functions.kernel.c)

mesh_add_test(functions.accuracy test_function_accuracy LABELS sanitize)
mesh_add_test(functions.bits.opencl test_function_bits opencl)
