/* Calls one routine with sizes from a file of "SIZE SHARE" lines, and prints a digest of what it did. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "routines.h"

enum { CALLS = 1024, LARGEST = 1 << 20, SLACK = 64, BYTES_OF_WORK = 40 << 20, COST_OF_A_CALL = 32 };
static unsigned char source[LARGEST + SLACK], target[LARGEST + SLACK];
static uint32_t sizes[CALLS], state = 1, digest;

static uint32_t draw(void) { return (state = state * 1664525u + 1013904223u) >> 8; }

static void note(uint32_t value) { digest = digest * 31 + value; }

/* Evenly spaced quantiles, shuffled: a sample that is true to the distribution. Returns the largest, or -1. */
static long choose_sizes(const char *path)
{
    FILE *file = fopen(path, "r");
    char line[64], *rest;
    double below = 0;
    unsigned long size = 0;
    int chosen = 0;
    while (file && fgets(line, sizeof line, file) && (size = strtoul(line, &rest, 10)) <= LARGEST)
        for (below += strtod(rest, NULL); chosen < CALLS && chosen + 0.5 < below * CALLS;)
            sizes[chosen++] = size;
    if (!file || fclose(file) || chosen < CALLS)
        return -1;
    size = sizes[CALLS - 1];
    for (int i = CALLS - 1; i > 0; i--) {
        uint32_t other = draw() % (i + 1), kept = sizes[i];
        sizes[i] = sizes[other], sizes[other] = kept;
    }
    return size;
}

static void call(char routine, uint32_t size)
{
    uint32_t luck = draw(), from = luck % 32, to = luck / 32 % 32;
    if (routine == 'm') {
        uint32_t last = from + size - (size > 0);
        target[last] ^= luck >> 12 & 1; /* Half the blocks differ, in their last byte. */
        int order = compare_bytes(target + from, source + from, size);
        target[last] = source[last];
        note((order > 0) - (order < 0));
        return;
    }
    if (routine == 'p')
        copy_bytes(target + to, source + from, size);
    else
        fill_bytes(target + to, luck >> 12, size);
    note(target[to] + target[to + size / 2] + target[to + size]);
}

int main(int argc, char **argv)
{
    if (argc != 3 || (strcmp(argv[1], "memcpy") && strcmp(argv[1], "memset") && strcmp(argv[1], "memcmp"))) {
        fputs("usage: memfunc memcpy|memset|memcmp SIZES\n", stderr);
        return 2;
    }
    long largest = choose_sizes(argv[2]), work = 0;
    if (largest < 0) {
        fprintf(stderr, "%s: cannot read sizes whose shares add up to 1\n", argv[2]);
        return 1;
    }
    for (long i = 0; i < largest + SLACK; i++)
        target[i] = source[i] = draw();
    for (int i = 0; i < CALLS; i++)
        work += sizes[i] + COST_OF_A_CALL;

    const char *asked = getenv("CT_REPEAT_MAIN");
    char routine = argv[1][4]; /* memc(p)y, mems(e)t, memc(m)p */
    for (long repeats = asked ? atol(asked) : 1; repeats > 0; repeats--)
        for (long pass = 0; pass <= BYTES_OF_WORK / work; pass++)
            for (int i = 0; i < CALLS; i++)
                call(routine, sizes[i]);
    for (long i = 0; i < largest + SLACK; i++)
        note(target[i]);
    printf("%08x\n", (unsigned)digest);
    return 0;
}
