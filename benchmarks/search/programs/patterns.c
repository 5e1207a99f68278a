/* Shell patterns, with classes and backtracking, matched against made-up names. */
#include "common.h"

static const char *const patterns[] = {"*a*b?c*", "[a-c]*.[d-f]", "*[!a-e][!a-e]*", "??*e", "a*", "*.*.*", "*fa[cd]e*"};

static int in_class(const char **pattern, char letter)
{
    const char *at = *pattern;
    int negated = *at == '!', found = 0;
    for (at += negated; *at != ']'; at++)
        if (at[1] == '-') {
            found |= at[0] <= letter && letter <= at[2];
            at += 2;
        } else
            found |= *at == letter;
    *pattern = at + 1;
    return found != negated;
}

static int matches(const char *pattern, const char *name)
{
    for (;; name++) {
        char wanted = *pattern++;
        switch (wanted) {
        case 0:
            return !*name;
        case '*':
            do
                if (matches(pattern, name))
                    return 1;
            while (*name++);
            return 0;
        case '[':
            if (!*name || !in_class(&pattern, *name))
                return 0;
            break;
        default:
            if (!*name || (wanted != '?' && wanted != *name))
                return 0;
        }
    }
}

int main(void)
{
    char name[32];
    for (int round = 0; round < 400; round++) {
        int length = 4 + draw() % 24;
        for (int i = 0; i < length; i++)
            name[i] = "abcdefg."[draw() >> 9 & 7];
        name[length] = 0;
        for (unsigned i = 0; i < sizeof patterns / sizeof *patterns; i++)
            note(matches(patterns[i], name));
    }
    return finish();
}
