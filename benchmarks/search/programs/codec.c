/* LZ77 with hash chains and Elias gamma codes, there and back. */
#include "common.h"

enum { SIZE = 24000, SHORTEST = 3, TRIES = 8 };
static uint8_t text[SIZE + 4], packed[2 * SIZE], unpacked[SIZE];
static int latest[1024], earlier[SIZE];
static unsigned position;

static void put(unsigned value, int bits)
{
    for (; bits--; position++)
        packed[position / 8] |= (value >> bits & 1) << position % 8;
}

static unsigned get(int bits)
{
    unsigned value = 0;
    for (; bits--; position++)
        value = value << 1 | (packed[position / 8] >> position % 8 & 1);
    return value;
}

static void put_gamma(unsigned value)
{
    int bits = 0;
    while (value >> bits > 1)
        bits++;
    put(value, 2 * bits + 1);
}

static unsigned get_gamma(void)
{
    int bits = 0;
    while (!get(1))
        bits++;
    return 1u << bits | get(bits);
}

static void pack(void)
{
    for (int at = 0, length; at < SIZE; at += length) {
        int *chain = &latest[(text[at] * 961 + text[at + 1] * 31 + text[at + 2]) % 1024], from = 0;
        length = 1;
        for (int other = *chain, tries = TRIES; other && tries--; other = earlier[other]) {
            int same = 0;
            while (at + same < SIZE && text[other + same] == text[at + same])
                same++;
            if (same >= SHORTEST && same > length)
                length = same, from = other;
        }
        earlier[at] = *chain, *chain = at;
        put_gamma(length);
        if (length > 1)
            put_gamma(at - from);
        else
            put(text[at], 8);
    }
}

static void unpack(void)
{
    for (int at = 0; at < SIZE;) {
        int length = get_gamma();
        if (length == 1)
            unpacked[at++] = get(8);
        else
            for (int back = get_gamma(); length--; at++)
                unpacked[at] = unpacked[at - back];
    }
}

int main(void)
{
    for (int at = 0; at < SIZE;)
        for (unsigned word = draw() % 300 + 7; word && at < SIZE; word = word * 3 / 7)
            text[at++] = 'a' + word % 26;
    pack();
    note(position);
    position = 0;
    unpack();
    for (int at = 0; at < SIZE; at++)
        note(unpacked[at]);
    return finish();
}
