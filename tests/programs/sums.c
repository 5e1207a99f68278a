/* Quick to compile, with loops that flags do change. Its defines make it misbehave. */
int printf(const char *, ...);
int atoi(const char *);
int fork(void);
char *getenv(const char *);

static unsigned table[256];

static unsigned mix(unsigned value, int round) { return (value >> 3) + table[value & 255] * (round | 1); }

int main(int argc, char **argv)
{
    unsigned total = 0;
    int rounds = argc > 1 ? atoi(argv[1]) : 40, repeats = getenv("REPEAT") ? atoi(getenv("REPEAT")) : 1;
#ifdef SLOW
    rounds *= SLOW;
#endif
    for (int i = 0; i < 256; i++)
        table[i] = i * 2654435761u;
    for (volatile int repeat = 0; repeat < repeats; repeat++) {
        total = 0;
        for (int round = 0; round < rounds; round++)
            for (int i = 0; i < 256; i++)
                total += mix(table[i] + round, round);
    }
#if defined CRASH
    *(volatile int *)0 = 0;
#elif defined HANG
    fork();
    for (volatile int forever = 1; forever;)
        ;
#elif defined BABBLE
    for (;;)
        printf("%65000d\n", 1);
#elif defined WRONG || (defined WRONG_WHEN_SMALL && defined __OPTIMIZE_SIZE__)
    total++;
#elif defined FAIL
    return 3;
#endif
#ifdef SLOW
    return printf("done\n") + (total == 1) != 5;
#endif
    printf("%u\n", total);
    return 0;
}
