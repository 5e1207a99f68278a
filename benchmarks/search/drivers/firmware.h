/* printf would be most of a Cortex-M program's size. */
#include <unistd.h>

#include "common.h"

static inline int finish_small(void) { return write(1, &digest, sizeof digest) < 0; }
