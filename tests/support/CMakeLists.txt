add_library(test_support STATIC float_mode.c harness.c numbers.c)
target_link_libraries(test_support PUBLIC meshrt PkgConfig::CMOCKA
                      PRIVATE OpenMP::OpenMP_C OpenSSL::Crypto)

add_executable(under_oclgrind IMPORTED GLOBAL)
set_target_properties(under_oclgrind PROPERTIES IMPORTED_LOCATION
                                                ${CMAKE_CURRENT_SOURCE_DIR}/under-oclgrind)
