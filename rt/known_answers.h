/* The questions that a device answers when it opens. Valid as host C and as device code. */
#ifndef MESH_RT_KNOWN_ANSWERS_H
#define MESH_RT_KNOWN_ANSWERS_H

enum { MESH_QUESTIONS = 6, MESH_QUESTION_INPUTS = 3 };

/* Overwrites the inputs. They come from memory, so the device computes and not its compiler. */
#define MESH_ANSWER(root, x)               \
    do {                                   \
        (x)[0] = (x)[0] * (x)[1] + (x)[2]; \
        (x)[1] = (x)[3] * (x)[4];          \
        (x)[2] = (x)[6] + (x)[7];          \
        (x)[3] = (x)[9] + (x)[10];         \
        (x)[4] = (x)[12] / (x)[13];        \
        (x)[5] = root((x)[15]);            \
    } while (0)

#endif
