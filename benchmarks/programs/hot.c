/* The hot code. It is compiled once, beforehand, so that no candidate's flags can change it. */
static unsigned cells[2048];

unsigned hot(unsigned rounds)
{
    unsigned state = 1;
    while (rounds--)
        for (int i = 0; i < 2048; i++) {
            state = state * 1664525 + 1013904223;
            cells[i] = state & 0x100000 ? cells[i] + (state >> 8) : cells[state >> 21] ^ i;
        }
    return cells[0];
}
