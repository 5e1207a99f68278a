/* Lines and blended triangles, drawn into a 16-bit frame buffer. */
#include "common.h"

enum { SIDE = 64 };
struct point { int x, y; };
static uint16_t screen[SIDE * SIDE];

static void blend(int x, int y, unsigned colour, unsigned alpha)
{
    uint32_t under = screen[y * SIDE + x], mask = 0x07e0f81f;
    under = (under | under << 16) & mask;
    under = ((((colour | colour << 16) & mask) * alpha + under * (32 - alpha)) >> 5) & mask;
    screen[y * SIDE + x] = under | under >> 16;
}

static void line(struct point a, struct point b, unsigned colour)
{
    int dx = a.x < b.x ? b.x - a.x : a.x - b.x, dy = a.y < b.y ? a.y - b.y : b.y - a.y, error = dx + dy;
    while (a.x != b.x || a.y != b.y) {
        int twice = 2 * error;
        blend(a.x, a.y, colour, 24);
        if (twice >= dy)
            error += dy, a.x += a.x < b.x ? 1 : -1;
        if (twice <= dx)
            error += dx, a.y += a.y < b.y ? 1 : -1;
    }
}

static int side(struct point a, struct point b, int x, int y)
{
    return (b.x - a.x) * (y - a.y) - (b.y - a.y) * (x - a.x);
}

static void triangle(const struct point *p, unsigned colour)
{
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            if (side(p[0], p[1], x, y) >= 0 && side(p[1], p[2], x, y) >= 0 && side(p[2], p[0], x, y) >= 0)
                blend(x, y, colour, x / 2);
}

int main(void)
{
    for (int shape = 0; shape < 300; shape++) {
        struct point corners[3];
        for (int i = 0; i < 3; i++)
            corners[i].x = draw() >> 18, corners[i].y = draw() >> 18;
        if (shape % 8 == 0)
            triangle(corners, draw() & 0xffff);
        for (int i = 0; i < 3; i++)
            line(corners[i], corners[(i + 1) % 3], shape * 217);
    }
    for (int i = 0; i < SIDE * SIDE; i++)
        note(screen[i]);
    return finish();
}
