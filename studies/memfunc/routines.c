#include "routines.h"

#include <stdint.h>

typedef uintptr_t __attribute__((may_alias)) word;
typedef uintptr_t __attribute__((may_alias, aligned(1))) loose_word;

/* -fno-builtin alone does not stop -ftree-loop-distribute-patterns from turning a loop into a call to libc.
 * A compiler cannot do that to a loop whose pointer it loses sight of, and this costs no instruction. */
#define HIDE(pointer) __asm__("" : "+r"(pointer))

void copy_bytes(void *restrict to, const void *restrict from, size_t size)
{
    unsigned char *target = to;
    const unsigned char *source = from;
    for (; size && (uintptr_t)target % sizeof(word); size--) {
        HIDE(target);
        *target++ = *source++;
    }
    for (; size >= sizeof(word); size -= sizeof(word), target += sizeof(word), source += sizeof(word)) {
        HIDE(target);
        *(word *)target = *(const loose_word *)source;
    }
    for (; size; size--) {
        HIDE(target);
        *target++ = *source++;
    }
}

void fill_bytes(void *to, int value, size_t size)
{
    unsigned char *target = to;
    word pattern = (word)-1 / 255 * (unsigned char)value;
    for (; size && (uintptr_t)target % sizeof(word); size--) {
        HIDE(target);
        *target++ = value;
    }
    for (; size >= sizeof(word); size -= sizeof(word), target += sizeof(word)) {
        HIDE(target);
        *(word *)target = pattern;
    }
    for (; size; size--) {
        HIDE(target);
        *target++ = value;
    }
}

int compare_bytes(const void *left, const void *right, size_t size)
{
    const unsigned char *a = left, *b = right;
    while (size >= sizeof(word) && *(const loose_word *)a == *(const loose_word *)b)
        size -= sizeof(word), a += sizeof(word), b += sizeof(word);
    for (; size; size--, a++, b++)
        if (*a != *b)
            return *a - *b;
    return 0;
}
