/* Made-up input that is the same everywhere, and a digest of the output. */
#include <stdint.h>

int printf(const char *format, ...);

static uint32_t state = 2463534242u, digest = 2166136261u;

static inline uint32_t draw(void)
{
    state = state * 1664525u + 1013904223u;
    return state >> 8;
}

static inline void note(uint32_t value) { digest = (digest ^ value) * 16777619u; }

static inline int finish(void) { return printf("%08x\n", (unsigned)digest) < 0; }
