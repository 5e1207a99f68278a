/* Two threads that work apart, or that get in each other's way as the argument says. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *way;
static volatile int ready;
static volatile unsigned shared;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int is(const char *name) { return !strcmp(way, name); }

static void *work(void *result)
{
    unsigned value = 1, first = *(unsigned *)result, locks = is("lock");
    if (is("spin") && !first)
        while (!ready)
            continue;
    if (is("sleep") && !first)
        while (!ready)
            usleep(1000);
    for (unsigned i = 0; i < 1000000; i++) {
        value = value * 1664525 + 1013904223;
        if (locks && i % 8 == 0) {
            pthread_mutex_lock(&lock);
            shared += value;
            pthread_mutex_unlock(&lock);
        }
    }
    ready = 1;
    *(unsigned *)result = value;
    return 0;
}

int main(int argc, char **argv)
{
    pthread_t threads[2];
    unsigned results[2] = {0, 1};
    way = argv[1];
    if (is("map")) {
        mmap(0, 4096, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        unsigned warm = 1;
        work(&warm); /* So that its code is translated before any thread starts. */
    }
    for (int i = 0; i < 2; i++)
        is("alone") ? (void)work(&results[i]) : (void)pthread_create(&threads[i], 0, work, &results[i]);
    for (int i = 0; i < 2 && !is("alone"); i++)
        pthread_join(threads[i], 0);
    printf("%u\n", results[0] + results[1]);
}
