/* giflib: choose 64 colours for a noisy gradient, and look its pixels up in the encoder's hash table. */
#include "common.h"
#include "gif_lib.h"
#include "gif_hash.h"

enum { SIDE = 48, PIXELS = SIDE * SIDE };

int main(void)
{
    static GifByteType planes[3][PIXELS], indices[PIXELS];
    static GifColorType colours[256];
    int count = 64;
    for (int i = 0; i < 3 * PIXELS; i++)
        planes[i % 3][i / 3] = i / 3 / SIDE * (1 + i % 3) + draw() % 12;
    note(GifQuantizeBuffer(SIDE, SIDE, &count, planes[0], planes[1], planes[2], indices, colours));
    GifHashTableType *table = _InitHashTable();
    for (int i = 2; i < PIXELS; i++) {
        uint32_t key = indices[i - 2] << 12 | indices[i - 1] << 6 | indices[i];
        int code = _ExistsHashTable(table, key);
        if (code < 0)
            _InsertHashTable(table, key, i);
        note(code);
    }
    return finish();
}
