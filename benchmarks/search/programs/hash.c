/* xxHash, from libxxhash-dev, over keys of many lengths. */
#define XXH_INLINE_ALL
#define XXH_NO_XXH3
#include <xxhash.h>

#include "common.h"

static uint8_t data[4096];

int main(void)
{
    for (unsigned i = 0; i < sizeof data; i++)
        data[i] = draw();
    for (int key = 0; key < 6000; key++) {
        unsigned start = draw() % 2048, length = draw() % (key % 8 ? 48 : 1024);
        note(key % 2 ? XXH32(data + start, length, key) : (uint32_t)XXH64(data + start, length, key));
    }
    return finish();
}
