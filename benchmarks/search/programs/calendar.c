/* Log lines: seconds are turned into dates, written as text, and read back. */
#include "common.h"

struct date { int year, month, day, hour, minute, second; };

static int days_in(int year, int month)
{
    switch (month) {
    case 2:
        return 28 + (year % 4 == 0 && (year % 100 || year % 400 == 0));
    case 4: case 6: case 9: case 11:
        return 30;
    default:
        return 31;
    }
}

static struct date date_of(uint32_t seconds)
{
    struct date date = {1970, 1, seconds / 86400 + 1, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60};
    for (int length; date.day > (length = 337 + days_in(date.year, 2)); date.year++)
        date.day -= length;
    while (date.day > days_in(date.year, date.month))
        date.day -= days_in(date.year, date.month++);
    return date;
}

static char *put(char *out, unsigned value, int width, char after)
{
    for (int i = width; i--; value /= 10)
        out[i] = '0' + value % 10;
    out[width] = after;
    return out + width + 1;
}

static unsigned get(const char **in)
{
    unsigned value = 0;
    for (char digit; (digit = *(*in)++) >= '0' && digit <= '9';)
        value = 10 * value + digit - '0';
    return value;
}

int main(void)
{
    char text[24];
    for (int entry = 0; entry < 2500; entry++) {
        struct date date = date_of(draw() * 41);
        char *end = put(put(put(text, date.year, 4, '-'), date.month, 2, '-'), date.day, 2, 'T');
        end = put(put(put(end, date.hour, 2, ':'), date.minute, 2, ':'), date.second, 2, 0);
        for (const char *at = text; at < end;)
            note(get(&at));
    }
    return finish();
}
