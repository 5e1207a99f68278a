/* libfec's Reed-Solomon code: encode short blocks, damage them, and mend them. */
#include "firmware.h"
#include "fec.h"

enum { DATA = 40, LENGTH = DATA + 8 };

int main(void)
{
    static unsigned char block[LENGTH];
    void *code = init_rs_char(8, 0x187, 112, 11, LENGTH - DATA, 255 - LENGTH);
    for (int pass = 0; pass < 4; pass++) {
        for (int i = 0; i < DATA; i++)
            block[i] = draw();
        encode_rs_char(code, block, block + DATA);
        for (int error = 0; error <= pass; error++) {
            unsigned place = draw() % LENGTH;
            block[place] ^= draw() | 1;
        }
        note(decode_rs_char(code, block, 0, 0));
        for (int i = 0; i < LENGTH; i++)
            note(block[i]);
    }
    return finish_small();
}
