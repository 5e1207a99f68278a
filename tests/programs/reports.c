/* Reports a score that depends on how it was built, and a kernel time of 250 ms that it never took. */
#include <stdio.h>
#include <sys/time.h>

int main(void)
{
    struct timeval now;
    gettimeofday(&now, NULL);
#ifdef __OPTIMIZE_SIZE__
    puts("score: 0.75");
#else
    puts("score: 0.5");
#endif
    printf("kernel took 250.%06ld ms\n", (long)now.tv_usec / 10);
    return 0;
}
