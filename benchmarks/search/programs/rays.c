/* Rays marched through a scene of a ring, a box and a floor. */
#include "common.h"

typedef struct { float x, y, z; } vector;

static vector along(vector from, vector way, float far)
{
    return (vector){from.x + way.x * far, from.y + way.y * far, from.z + way.z * far};
}

static float magnitude(float value) { return value < 0 ? -value : value; }
static float larger(float a, float b) { return a > b ? a : b; }

static float root(float value)
{
    float guess = 0.5f * (value + 1);
    for (int i = 0; i < 3; i++)
        guess = 0.5f * (guess + value / guess);
    return guess;
}

static float clearance(vector p)
{
    float rim = root(p.x * p.x + p.z * p.z) - 1.2f, ring = rim * rim + p.y * p.y - 0.1f;
    float box = larger(magnitude(p.x - 1), larger(magnitude(p.y - 1), magnitude(p.z))) - 0.5f;
    return -larger(-ring, larger(-box, -1 - p.y));
}

static int shade(vector way)
{
    vector at = {0, 0.8f, -3};
    for (int step = 0; step < 20; step++) {
        float gap = clearance(at);
        if (gap < 0.02f)
            return 128 + 900 * (clearance(along(at, (vector){0.5f, 0.8f, -0.3f}, 0.05f)) - gap);
        at = along(at, way, gap > 1 ? 0.7f : 0.7f * gap);
    }
    return 0;
}

int main(void)
{
    for (int row = 0; row < 30; row++)
        for (int column = 0; column < 40; column++)
            note(shade((vector){(column - 20) / 32.0f, (12 - row) / 32.0f, 0.8f}));
    return finish();
}
