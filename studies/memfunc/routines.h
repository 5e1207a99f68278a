#ifndef ROUTINES_H
#define ROUTINES_H

#include <stddef.h>

/* As memcpy, memset and memcmp, except that the first two return nothing. */
void copy_bytes(void *restrict to, const void *restrict from, size_t size);
void fill_bytes(void *to, int value, size_t size);
int compare_bytes(const void *left, const void *right, size_t size);

#endif
