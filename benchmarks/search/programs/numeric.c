/* Fractal noise by stb_perlin, from libstb-dev. */
#define STB_PERLIN_IMPLEMENTATION
#include <stb/stb_perlin.h>

#include "common.h"

int main(int argc, char **argv)
{
    for (int y = 0; y < 40; y++)
        for (int x = 0; x < 40; x++) {
            float height = stb_perlin_fbm_noise3(x * 0.07f, y * 0.07f, 0.3f, 2, 0.5f, 3 + argc);
            float ridge = stb_perlin_ridge_noise3(x * 0.03f, y * 0.03f, 1.7f, 2, 0.5f, 1, 2 + argc);
            note((int)(1000 * (height + ridge)));
        }
    return finish();
}
