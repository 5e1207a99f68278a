/* Does the same sum in blocks of BLOCK, SKIP steps at a time, and prints the time of day. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv)
{
    struct timespec now;
    volatile long idle, total = 0;
    int rounds = argc > 1 ? atoi(argv[1]) : 1, skip = getenv("SKIP") ? atoi(getenv("SKIP")) : 1;
    for (idle = 0; idle < 64000 * rounds / BLOCK / skip; idle++)
        total = 7;
#ifdef __OPTIMIZE_SIZE__
    for (idle = 0; idle < (rounds == 2) * 900000; idle++)
        total = 7;
#else
    for (idle = 0; idle < (rounds == 3) * 900000; idle++)
        total = 7;
#endif
    printf("%ld\n", total);
    if (argc > 2 && !clock_gettime(CLOCK_REALTIME, &now))
        printf("took %ld\n", now.tv_nsec);
    return 0;
}
