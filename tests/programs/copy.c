/* copy IN OUT: adds up IN and stdin into OUT, then spoils IN, which the next run must not see. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    FILE *in = fopen(argv[1], "r+"), *out = fopen(argv[2], "wx");
    unsigned sum = 0;
    if (!in || !out)
        return perror("copy"), 1;
    for (int byte; (byte = getc(in)) != EOF || (byte = getchar()) != EOF;)
        sum += byte;
    fprintf(out, "%u\n", sum);
    printf("%s %s\n", getenv("WORD") ? getenv("WORD") : "-", argc > 3 ? argv[3] : "-");
    rewind(in);
    putc('!', in);
    return fclose(in) || fclose(out);
}
