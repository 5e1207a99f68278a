/* Frames for a serial line: a header, a CRC and escaped bytes, sent and then received by a state machine. */
#include "common.h"

enum { FLAG = 0x7e, ESCAPE = 0x7d };
struct receiver { enum { IDLE, INSIDE, ESCAPED } state; int length; uint8_t frame[80]; };

static uint16_t crc(const uint8_t *bytes, int length)
{
    uint16_t sum = 0xffff;
    while (length--) {
        sum ^= *bytes++;
        for (int bit = 0; bit < 8; bit++)
            sum = sum & 1 ? sum >> 1 ^ 0x8408 : sum >> 1;
    }
    return sum;
}

static void receive(struct receiver *line, uint8_t byte)
{
    if (byte == FLAG) {
        if (line->length > 3)
            note(crc(line->frame, line->length) ? 0 : line->frame[0] << 8 | line->frame[1]);
        line->state = INSIDE, line->length = 0;
    } else if (line->state == INSIDE && byte == ESCAPE)
        line->state = ESCAPED;
    else if (line->state != IDLE && line->length < (int)sizeof line->frame) {
        line->frame[line->length++] = line->state == ESCAPED ? byte ^ 0x20 : byte;
        line->state = INSIDE;
    }
}

static void send(struct receiver *line, uint8_t *frame, int length)
{
    uint16_t sum = crc(frame, length);
    frame[length++] = sum, frame[length++] = sum >> 8;
    for (int i = 0; i < length; i++) {
        int special = frame[i] == FLAG || frame[i] == ESCAPE;
        if (special)
            receive(line, ESCAPE);
        receive(line, special ? frame[i] ^ 0x20 : frame[i]);
    }
    receive(line, FLAG);
}

int main(void)
{
    static struct receiver line;
    uint8_t frame[72];
    for (int number = 0; number < 400; number++) {
        int length = 2 + draw() % 64;
        frame[0] = number, frame[1] = length;
        for (int i = 2; i < length; i++)
            frame[i] = 0x70 + draw() % 32;
        send(&line, frame, length);
    }
    return finish();
}
