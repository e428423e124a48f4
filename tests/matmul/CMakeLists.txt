# Debian's python3-numpy is for the system's Python, which need not be the first on the path.
find_program(MESH_PYTHON python3 HINTS /usr/bin REQUIRED DOC "A Python 3.10 or later with NumPy")

# add_matmul_test(MODULE[.CLASS] DEVICES [label...]) runs test_MODULE.py.
function(add_matmul_test subject devices)
  mesh_add_test(matmul.${subject}.${devices} ${MESH_PYTHON} -B -m unittest -v test_${subject}
                LABELS ${ARGN}
                ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR} MESH_TEST_DEVICES=${devices}
                            MESH_PROGRAMS=$<TARGET_FILE_DIR:matmul>
                            MESH_EXAMPLE=$<TARGET_FILE:sharded_product>)
endfunction()

add_matmul_test(digests cpu)
add_matmul_test(digests opencl,cpu)
add_matmul_test(npy.Alone cpu sanitize)
add_matmul_test(npy.Together cpu)
add_matmul_test(report cpu)
add_matmul_test(refusals.Alone cpu sanitize)
add_matmul_test(refusals.Together cpu)
add_matmul_test(signals cpu)
add_matmul_test(hosts cpu namespaces)
add_matmul_test(example cpu sanitize)
