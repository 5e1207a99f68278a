/* A synthesiser in fixed point: voices with envelopes, a filter and an echo. */
#include "common.h"

enum { VOICES = 5, BLOCK = 96, ECHO = 700 };
static struct voice { uint32_t phase, step; int level, shape; } voices[VOICES];
static struct { int32_t in[2], out[2]; } filter;
static int16_t echo[ECHO];

static int16_t saturate(int32_t value) { return value > 32767 ? 32767 : value < -32768 ? -32768 : value; }

static void play(struct voice *voice, int32_t *mix, int length)
{
    for (int i = 0; i < length; i++) {
        int32_t ramp = (int32_t)(voice->phase += voice->step) >> 16;
        if (voice->shape == 1)
            ramp = ramp < 0 ? -20000 : 20000;
        else if (voice->shape == 2)
            ramp = 2 * (ramp < 0 ? -ramp : ramp) - 32768;
        mix[i] += ramp * (voice->level >> 8) >> 16;
        voice->level -= voice->level >> 10;
    }
}

static int32_t low_pass(int32_t sample)
{
    int64_t sum = 1105LL * (sample + 2 * filter.in[0] + filter.in[1]) + 18727LL * filter.out[0] - 6763LL * filter.out[1];
    filter.in[1] = filter.in[0], filter.in[0] = sample;
    filter.out[1] = filter.out[0];
    return filter.out[0] = sum >> 14;
}

int main(void)
{
    int tap = 0;
    for (int block = 0; block < 150; block++) {
        int32_t mix[BLOCK] = {0};
        struct voice *fresh = &voices[block % VOICES];
        fresh->step = draw() << 3, fresh->level = 1 << 22, fresh->shape = draw() % 3;
        for (int i = 0; i < VOICES; i++)
            play(&voices[i], mix, BLOCK);
        for (int i = 0; i < BLOCK; i++, tap = (tap + 1) % ECHO)
            note(echo[tap] = saturate(low_pass(mix[i]) + echo[tap] * 3 / 8));
    }
    return finish();
}
