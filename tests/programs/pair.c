/* Quicker with ALONE, and much quicker with both LEFT and RIGHT. It is wrong with WRONG and LEFT, and it overflows. */
#include <stdio.h>

#if defined LEFT && defined RIGHT
enum { STEPS = 50000 };
#else
enum { STEPS = 200000 };
#endif
#ifdef ALONE
enum { SAVED = 20000 };
#else
enum { SAVED = 0 };
#endif
#ifdef SLIGHT
enum { TRIMMED = 90 };
#else
enum { TRIMMED = 0 };
#endif

__attribute__((noinline)) void spin(void)
{
    for (volatile int i = 0; i < STEPS - SAVED - TRIMMED; i++) {
    }
}

int main(int argc, char **argv)
{
    volatile int big = 2147483647;
    spin();
#if defined WRONG && defined LEFT
    puts("wrong");
#endif
    return puts(argv[0][0] && big + argc ? "done" : "") < 0;
}
