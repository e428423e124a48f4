add_executable(test_logits test_logits.c)
target_link_libraries(test_logits PRIVATE mesh_harness)

# add_logits_test(MODEL RANKS DEVICES [LAUNCHER word...] [LABELS label...] [ENVIRONMENT ...])
function(add_logits_test model ranks devices)
  cmake_parse_arguments(PARSE_ARGV 3 test "" "SUFFIX" "LAUNCHER")
  mesh_add_test(lm.${model}.${ranks}.${devices}${test_SUFFIX}
                timeout -k 3 500 ${MPIEXEC_EXECUTABLE} -n ${ranks} ${test_LAUNCHER}
                $<TARGET_FILE:test_logits> ${model} ${test_UNPARSED_ARGUMENTS}
                ENVIRONMENT MESH_TEST_DEVICES=${devices})
endfunction()
