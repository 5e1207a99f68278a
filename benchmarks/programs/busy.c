/* Keeps a board busy for a quarter of a second without using this machine's cores, and logs when. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    double start = now();
    int total = 0;
    for (int i = 0; i < 100 * argc; i++)
        total += i * i % 13;
    usleep(250000);
    FILE *log = fopen(argv[1], "a");
    fprintf(log, "%f %f\n", start, now());
    printf("%d\n", total);
    return fclose(log);
}
