/* A toy block cipher, a bitwise CRC and long multiplication. */
#include "common.h"

uint32_t words[2048], product[256];
uint8_t box[256];

static uint32_t rotate(uint32_t word, int by) { return word << by | word >> (32 - by); }

static uint32_t substitute(uint32_t word)
{
    uint32_t result = 0;
    for (int shift = 0; shift < 32; shift += 8)
        result |= (uint32_t)box[word >> shift & 255] << shift;
    return result;
}

void encrypt(uint32_t *block, const uint32_t *key)
{
    for (int round = 0; round < 12; round++)
        for (int i = 0; i < 4; i++)
            block[i] ^= rotate(substitute(block[(i + 1) % 4] + key[round % 4]), 3 + 7 * i);
}

uint32_t crc(const uint32_t *data, int count)
{
    uint32_t remainder = ~0u;
    while (count--) {
        remainder ^= *data++;
        for (int bit = 0; bit < 32; bit++)
            remainder = remainder & 1 ? remainder >> 1 ^ 0xedb88320u : remainder >> 1;
    }
    return remainder;
}

void multiply(const uint32_t *a, const uint32_t *b, int limbs)
{
    for (int i = 0; i < limbs; i++) {
        uint64_t carry = 0;
        for (int j = 0; j < limbs; j++, carry >>= 32)
            product[i + j] = carry += (uint64_t)a[i] * b[j] + product[i + j];
        product[i + limbs] = carry;
    }
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 2048; i++)
        box[i % 256] = words[i] = draw();
    for (int at = 4; at < 2048; at += 4)
        encrypt(words + at, words + at - 4);
    note(crc(words, 2048));
    for (int at = 0; at < 512; at += 128)
        multiply(words + at, words + at + 128, 128 - argc);
    note(crc(product, 256));
    return finish();
}
