// libsquish: pack and unpack the alpha of 4 by 4 blocks, and unpack their colours.
extern "C" {
#include "common.h"
}
#include "alpha.h"
#include "colourblock.h"

int main()
{
    squish::u8 pixels[64], block[8];
    for (int pass = 0; pass < 150; pass++) {
        for (int i = 0; i < 64; i++)
            pixels[i] = pass + draw() % (1 + pass);
        squish::CompressAlphaDxt5(pixels, 0xffff, block);
        squish::DecompressColour(pixels, block, pass % 2);
        squish::DecompressAlphaDxt5(pixels, block);
        for (int i = 0; i < 64; i += 3)
            note(pixels[i]);
    }
    return finish();
}
