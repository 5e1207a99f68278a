/* Blur a picture, find its gradients, and equalise their histogram. */
#include "common.h"

enum { W = 160, H = 120 };
static uint8_t picture[H][W], blurred[H][W], edges[H][W];

static void blur(const int *weights, int reach)
{
    for (int y = reach; y < H - reach; y++)
        for (int x = reach; x < W - reach; x++) {
            int sum = 0;
            for (int dy = -reach; dy <= reach; dy++)
                for (int dx = -reach; dx <= reach; dx++)
                    sum += weights[dy + reach] * weights[dx + reach] * picture[y + dy][x + dx];
            blurred[y][x] = sum >> 4 * reach;
        }
}

static void gradients(void)
{
    for (int y = 1; y < H - 1; y++)
        for (int x = 1; x < W - 1; x++) {
            int across = blurred[y][x + 1] - blurred[y][x - 1], down = blurred[y + 1][x] - blurred[y - 1][x];
            int strength = (across < 0 ? -across : across) + (down < 0 ? -down : down);
            edges[y][x] = strength > 255 ? 255 : strength;
        }
}

static void equalise(void)
{
    unsigned below[256] = {0};
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W; x++)
            below[edges[y][x]]++;
    for (int level = 1; level < 256; level++)
        below[level] += below[level - 1];
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W; x++)
            note(picture[y][x] = below[edges[y][x]] * 255 / (W * H));
}

int main(int argc, char **argv)
{
    static const int narrow[] = {1, 2, 1}, wide[] = {1, 4, 6, 4, 1};
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W; x++)
            picture[y][x] = (x / 16 + y / 12) % 2 * 150 + draw() % 64;
    for (int pass = 0; pass < 2; pass++) {
        blur(pass < argc ? narrow : wide, pass < argc ? 1 : 2);
        gradients();
        equalise();
    }
    return finish();
}
