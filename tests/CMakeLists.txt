pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

set(test_environment
    MESH_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache
    POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl-cache
    # Tests run more ranks than there are cores, and often as root in a container.
    OMPI_ALLOW_RUN_AS_ROOT=1
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1
    OMPI_MCA_mpi_yield_when_idle=1
    OMPI_MCA_hwloc_base_binding_policy=none
    # Open MPI and PoCL leak. Only the slow unwinder sees that the leaks are theirs.
    ASAN_OPTIONS=fast_unwind_on_malloc=0
    LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp:print_suppressions=0)

# mesh_add_test(NAME COMMAND... [LABELS label...] [ENVIRONMENT VARIABLE=value...])
# A sanitized build runs the tests labelled "sanitize".
function(mesh_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "LABELS;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${test_UNPARSED_ARGUMENTS})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 LABELS "${test_LABELS}"
                       ENVIRONMENT "${test_environment};${test_ENVIRONMENT}")
endfunction()

# Debian's python3-numpy is for the system's Python, which need not be the first on the path.
find_program(MESH_PYTHON python3 HINTS /usr/bin REQUIRED DOC "A Python 3.10 or later with NumPy")

# mesh_add_python_test(MODULE[.CLASS] DEVICES [label...]) runs the folder's test_MODULE.py.
function(mesh_add_python_test subject devices)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  mesh_add_test(${folder}.${subject}.${devices} ${MESH_PYTHON} -B -m unittest -v test_${subject}
                LABELS ${ARGN}
                ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}:${PROJECT_SOURCE_DIR}/tests/support
                            MESH_TEST_DEVICES=${devices} MESH_PROGRAMS=$<TARGET_FILE_DIR:matmul>
                            MESH_EXAMPLE=$<TARGET_FILE:sharded_product>)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
