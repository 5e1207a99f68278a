/* Keeps a table in the file that it is given, so that only its first run would compute it. */
#include <stdio.h>

int main(int count, char **words)
{
    unsigned table = 0;
    FILE *cache = fopen(words[1], "r");
    if (!cache || fscanf(cache, "%u", &table) != 1) {
        for (volatile unsigned i = 0; i < 200000; i++)
            table += i;
#ifdef MISCOMPILED
        table = 1;
#endif
        if ((cache = fopen(words[1], "w")))
            fprintf(cache, "%u\n", table);
        else if (count > 2)
            return perror(words[1]), 1;
    }
    printf("%u\n", table);
    return 0;
}
