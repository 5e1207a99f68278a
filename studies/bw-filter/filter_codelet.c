#include "filter.h"

enum { REACH = 1, AREA = (2 * REACH + 1) * (2 * REACH + 1), MARGIN = 4 };

void filter_codelet(const unsigned char *grey, unsigned char *result, int *black_in_row, int width, int height)
{
    for (int y = REACH; y < height - REACH; y++) {
        int black = 0;
        for (int x = REACH; x < width - REACH; x++) {
            int sum = 0;
            for (int dy = -REACH; dy <= REACH; dy++)
                for (int dx = -REACH; dx <= REACH; dx++)
                    sum += grey[(y + dy) * width + x + dx];
            int dark = (grey[y * width + x] + MARGIN) * AREA < sum;
            result[y * width + x] = dark ? BLACK : WHITE;
            black += dark;
        }
        black_in_row[y] = black;
    }
}
