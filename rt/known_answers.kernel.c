#include "rt/known_answers.h"

MESH_KERNEL void known_answers(mesh_launch launch, MESH_GLOBAL mesh_real *numbers)
{
    MESH_ANSWER(mesh_sqrt, numbers);
}
