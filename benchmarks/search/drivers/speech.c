/* libgsm's first two stages, on frames of a noisy saw wave. */
#include "firmware.h"
#include "private.h"

int main(void)
{
    static struct gsm_state coder;
    word samples[160], filtered[160], ratios[8];
    for (int frame = 0; frame < 12; frame++) {
        for (int i = 0; i < 160; i++)
            samples[i] = i % (20 + frame) * 400 + draw() % 2000 - 6000;
        Gsm_Preprocess(&coder, samples, filtered);
        Gsm_LPC_Analysis(&coder, filtered, ratios);
        for (int i = 0; i < 8; i++)
            note(ratios[i]);
    }
    return finish_small();
}
