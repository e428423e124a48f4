add_executable(test_logits test_logits.c)
target_link_libraries(test_logits PRIVATE mesh_harness)

# add_logits_test(MODEL RANKS DEVICES [label...])
function(add_logits_test model ranks devices)
  mesh_add_test(lm.${model}.${ranks}.${devices}
                timeout -k 3 500 ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:test_logits> ${model}
                LABELS ${ARGN} ENVIRONMENT MESH_TEST_DEVICES=${devices})
endfunction()

foreach(model plain ragged)
  add_logits_test(${model} 1 cpu)
  add_logits_test(${model} 2 cpu)
  add_logits_test(${model} 3 cpu sanitize)
  add_logits_test(${model} 4 cpu)
  add_logits_test(${model} 5 cpu)
endforeach()
add_logits_test(wide 2 cpu)
add_logits_test(long 1 cpu)
add_logits_test(ragged 1 opencl)
add_logits_test(ragged 3 cpu,opencl,cpu)

# ctest lists a test as skipped if this machine lacks the instructions.
foreach(isa generic avx2)
  mesh_add_test(lm.ragged.${isa} ${MPIEXEC_EXECUTABLE} -n 1 $<TARGET_FILE:test_logits> ragged
                ENVIRONMENT MESH_TEST_DEVICES=cpu MESH_CPU_ISA=${isa})
  set_tests_properties(lm.ragged.${isa} PROPERTIES SKIP_REGULAR_EXPRESSION "this CPU runs generic up to")
endforeach()

add_executable(run_stages run_stages.c)
target_link_libraries(run_stages PRIVATE meshrt)
mesh_add_test(lm.oclgrind ${PROJECT_SOURCE_DIR}/tests/support/under-oclgrind $<TARGET_FILE:run_stages> opencl
              ENVIRONMENT MESH_CHECK_BOUNDS=1)
