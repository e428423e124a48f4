# Device code is compiled at run time, so the library carries its text.
set(device_code
    ref/activation.h
    ref/functions.h
    ref/scalar.h
    rt/block.h
    rt/ctx.h
    rt/cuda/prelude.h
    rt/handover.h
    rt/known_answers.h
    rt/known_answers.kernel.c
    rt/launch_record.h
    rt/opencl/prelude.h
    rt/real.h
    rt/shared.h
    kernels/gemm/gemm.kernel.c
    kernels/gemm/pipeline.h
    kernels/gemm/scale.h
    kernels/gemm/slab.h
    kernels/gemm/tile.h
    kernels/lm/attend.kernel.c
    kernels/lm/attention.h
    kernels/lm/decode.kernel.c
    kernels/lm/elements.kernel.c
    kernels/lm/formulas.h
    kernels/lm/normalize.kernel.c
    kernels/lm/rows.h
    kernels/lm/stage.h
    kernels/lm/step.h
    kernels/lm/stream.h)

# Gives `target` a table named `symbol` of {path, text}, ending with a null path.
function(mesh_embed target symbol)
  set(table ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  set(script ${PROJECT_SOURCE_DIR}/cmake/WriteEmbedded.cmake)
  add_custom_command(
    OUTPUT ${table}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${table} -DSYMBOL=${symbol} "-DFILES=${ARGN}" -P ${script}
    DEPENDS ${ARGN} ${script}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    VERBATIM)
  target_sources(${target} PRIVATE ${table})
endfunction()

mesh_embed(meshrt mesh_embedded_files ${device_code})
