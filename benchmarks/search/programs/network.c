/* A quantised neural network: a convolution, pooling and a dense layer. */
#include "common.h"

enum { SAMPLES = 66, FILTERS = 6, TAPS = 3, POOLED = (SAMPLES - TAPS + 1) / 2, CLASSES = 10 };
static int8_t taps[FILTERS][TAPS], weights[CLASSES][FILTERS * POOLED];

static int8_t activate(int32_t sum)
{
    sum = (sum + 64) >> 7;
    return sum < 0 ? 0 : sum > 127 ? 127 : sum;
}

static int32_t dot(const int8_t *a, const int8_t *b, int length)
{
    int32_t sum = 0;
    for (int i = 0; i < length; i++)
        sum += a[i] * b[i];
    return sum;
}

static void fill(int8_t *values, int count)
{
    while (count--)
        *values++ = draw();
}

static int classify(const int8_t *input)
{
    int8_t features[FILTERS * POOLED];
    for (int filter = 0; filter < FILTERS; filter++)
        for (int at = 0; at < POOLED; at++) {
            int8_t even = activate(dot(input + 2 * at, taps[filter], TAPS));
            int8_t odd = activate(dot(input + 2 * at + 1, taps[filter], TAPS));
            features[filter * POOLED + at] = even > odd ? even : odd;
        }
    int best = 0;
    int32_t most = INT32_MIN;
    for (int class = 0; class < CLASSES; class++) {
        int32_t score = dot(features, weights[class], FILTERS * POOLED);
        if (score > most)
            most = score, best = class;
    }
    return best;
}

int main(void)
{
    int8_t input[SAMPLES];
    fill((int8_t *)taps, sizeof taps);
    fill((int8_t *)weights, sizeof weights);
    for (int round = 0; round < 150; round++) {
        fill(input, SAMPLES);
        note(classify(input));
    }
    return finish();
}
