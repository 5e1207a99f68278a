// Freeverb, from the CMT plug-ins, on stereo noise.
extern "C" {
#include "common.h"
}
#include "revmodel.h"

int main()
{
    static float in[2][256], out[2][256];
    revmodel room(8000);
    for (int pass = 0; pass < 6; pass++) {
        for (int i = 0; i < 512; i++)
            in[i % 2][i / 2] = int(draw() % 2001) / 1000.0f - 1;
        room.setroomsize(pass / 8.0f);
        (room.*(pass % 2 ? &revmodel::processmix : &revmodel::processreplace))(in[0], in[1], out[0], out[1], 256, 1);
        for (int i = 0; i < 512; i++)
            note(int(out[i % 2][i / 2] * 32768));
    }
    return finish();
}
