/* Stands in for libFuzzer: gives a target the same mutations of the named files on every run. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/target.h"

enum { ROOM = 4096, MUTANTS_PER_FILE = 100000, MOST_CHANGES = 4 };

typedef struct input {
    size_t size;
    uint8_t bytes[ROOM];
} input;

static size_t below(size_t limit)
{
    return (size_t)lrand48() % limit;
}

static void change(input *x)
{
    size_t at = below(x->size), rest = x->size - at, run = 1 + below(rest < 20 ? rest : 20);
    uint8_t *place = x->bytes + at;
    switch (below(8)) {
    case 0:
        x->size = at + 1;
        break;
    case 1:
        *place = (uint8_t)below(256);
        break;
    case 2:
        *place ^= 1 << below(8);
        break;
    case 3: /* drops a run, and keeps the size, which a header may state */
        memmove(place, place + run, rest - run);
        break;
    case 4: /* repeats a byte, which makes numbers huge */
        memmove(place + run, place, rest - run);
        memset(place, *place, run);
        break;
    default: /* the file's own bytes are the likeliest to mean something */
        memmove(place, x->bytes + below(x->size - run + 1), run);
    }
}

/* The copy has the input's exact size, so that a sanitizer sees a read past its end. */
static void feed(const input *x)
{
    uint8_t *copy = malloc(x->size);
    if (!copy) abort();
    LLVMFuzzerTestOneInput(memcpy(copy, x->bytes, x->size), x->size);
    free(copy);
}

int main(int count, char **paths)
{
    srand48(1);
    for (int i = 1; i < count; i++) {
        FILE *file = fopen(paths[i], "rb");
        input seed = {0};
        if (file) seed.size = fread(seed.bytes, 1, ROOM, file);
        if (!file || fclose(file) != 0 || seed.size == 0) {
            fprintf(stderr, "cannot read %s\n", paths[i]);
            return EXIT_FAILURE;
        }
        for (int mutant = 0; mutant < MUTANTS_PER_FILE; mutant++) {
            input x = seed;
            for (int changes = mutant % (MOST_CHANGES + 1); changes > 0; changes--)
                change(&x);
            feed(&x);
        }
    }
    return count > 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
