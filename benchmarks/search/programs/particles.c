/* Springs between particles, and heat that spreads over a plate. */
#include "common.h"

struct vector { float x, y, z; };
struct particle { struct vector place, speed; } particles[64];
float plate[2][48][48];

static struct vector plus(struct vector a, struct vector b, float scale)
{
    return (struct vector){a.x + scale * b.x, a.y + scale * b.y, a.z + scale * b.z};
}

void move(int count)
{
    for (int i = 0; i < count; i++)
        for (int j = 0; j < i; j++) {
            struct vector gap = plus(particles[j].place, particles[i].place, -1);
            float square = gap.x * gap.x + gap.y * gap.y + gap.z * gap.z;
            float pull = square > 50 ? 0.001f : 0.01f / (1 + square);
            particles[i].speed = plus(particles[i].speed, gap, pull);
            particles[j].speed = plus(particles[j].speed, gap, -pull);
        }
    for (int i = 0; i < count; i++)
        particles[i].place = plus(particles[i].place, particles[i].speed, 0.1f);
}

void spread(float (*to)[48], float (*from)[48])
{
    for (int y = 1; y < 47; y++)
        for (int x = 1; x < 47; x++)
            to[y][x] = 0.2f * (from[y][x] + from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]);
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 64; i++)
        particles[i].place = (struct vector){i % 4 * 3, i / 4 % 4 * 3, draw() % 12};
    for (int turn = 0; turn < 24; turn++) {
        move(65 - argc);
        plate[turn % 2][24][turn] = 1e6f;
        spread(plate[1 - turn % 2], plate[turn % 2]);
        note((int)(100 * particles[turn].place.x) + (int)plate[0][22][12]);
    }
    return finish();
}
