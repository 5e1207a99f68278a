/* Wildcard matching, searching and formatting of text. */
#include "common.h"

char text[12001], line[40];

int matches(const char *pattern, const char *word)
{
    for (; *pattern; pattern++, word++) {
        if (*pattern == '*')
            return matches(pattern + 1, word) || (*word > ' ' && matches(pattern, word + 1));
        if (*word <= ' ' || (*pattern != '?' && *pattern != *word))
            return 0;
    }
    return *word <= ' ';
}

int occurrences(const char *needle, int length)
{
    int found = 0;
    for (const char *at = text; at[length - 1]; at++) {
        int same = 0;
        while (same < length && (at[same] | 32) == needle[same])
            same++;
        found += same == length;
    }
    return found;
}

char *in_base(unsigned number, unsigned base)
{
    char *digit = line + sizeof line - 1;
    do
        *--digit = number % base < 10 ? '0' + number % base : 'a' + number % base - 10;
    while (number /= base);
    return digit;
}

int main(void)
{
    static const char *const patterns[] = {"*ab*", "a?c*d", "*a*b*c", "??*e"};
    for (int i = 0; i < 12000; i++)
        text[i] = draw() % 7 ? "abcdeA"[draw() % 6] : ' ';
    for (int p = 0; p < 4; p++) {
        for (int i = 1; i < 12000; i++)
            if (text[i - 1] == ' ')
                note(matches(patterns[p], text + i));
        note(occurrences("abcab", 2 + p));
    }
    for (int i = 0; i < 3000; i++)
        note(*in_base(draw(), i % 2 ? 10 : 16));
    return finish();
}
