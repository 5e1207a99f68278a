/* Fixed-point audio: a FIR filter, a biquad with saturation, and a Walsh transform. */
#include "common.h"

enum { COUNT = 4096, TAPS = 24 };
int16_t input[COUNT + TAPS], taps[TAPS], output[COUNT];
int spectrum[COUNT];

static int16_t saturate(int value) { return value > 32767 ? 32767 : value < -32768 ? -32768 : value; }

void fir(int count, int length)
{
    for (int i = 0; i < count; i++) {
        int sum = 0;
        for (int k = 0; k < length; k++)
            sum += input[i + k] * taps[k];
        output[i] = saturate(sum >> 9);
    }
}

void biquad(int *memory, int count)
{
    for (int i = 0; i < count; i++) {
        int next = saturate(output[i] + ((memory[0] * 90 - memory[1] * 40) >> 7));
        spectrum[i] = (next + 2 * memory[0] + memory[1]) >> 4;
        memory[1] = memory[0], memory[0] = next;
    }
}

void walsh(int count)
{
    for (int span = 1; span < count; span *= 2)
        for (int start = 0; start < count; start += 2 * span)
            for (int i = start; i < start + span; i++) {
                int low = spectrum[i], high = spectrum[i + span];
                spectrum[i] = low + high, spectrum[i + span] = low - high;
            }
}

int main(int argc, char **argv)
{
    int memory[2] = {0};
    for (int pass = 0; pass < 3; pass++) {
        for (int i = 0; i < COUNT + TAPS; i++)
            input[i] = draw() % 8192 - 4096, taps[i % TAPS] = draw() % 256 - 128;
        fir(COUNT, TAPS - argc);
        biquad(memory, COUNT);
        walsh(COUNT * argc);
        for (int i = 0; i < COUNT; i += 8)
            note(spectrum[i]);
    }
    return finish();
}
