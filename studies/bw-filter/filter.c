/* Reads a binary PGM, filters it CT_REPEAT_MAIN times, and writes the image and each row's black pixels. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "filter.h"

enum { LONGEST_SIDE = 16384 };

static void fail(const char *path, const char *problem)
{
    fprintf(stderr, "%s: %s\n", path, problem);
    exit(1);
}

/* A number of the header, after any space and comments; -1 if there is none. */
static int header_number(FILE *file)
{
    int c, number = -1;
    while ((c = getc(file)) == '#' || isspace(c))
        for (int comment = c == '#'; comment && c != '\n' && c != EOF;)
            c = getc(file);
    for (; isdigit(c) && number <= LONGEST_SIDE; c = getc(file))
        number = (number < 0 ? 0 : 10 * number) + c - '0';
    return number <= LONGEST_SIDE ? number : -1;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: filter INPUT.pgm OUTPUT.pgm ROWS.txt\n", stderr);
        return 2;
    }
    FILE *input = fopen(argv[1], "rb");
    if (!input || getc(input) != 'P' || getc(input) != '5')
        fail(argv[1], "not a binary PGM image");
    int width = header_number(input), height = header_number(input), white = header_number(input);
    if (width < 1 || height < 1 || white < 1 || white > 255)
        fail(argv[1], "needs 8 bits a pixel, and sides of 1 to 16384");

    size_t pixels = (size_t)width * height;
    unsigned char *grey = malloc(pixels), *result = malloc(pixels);
    int *black_in_row = calloc(height, sizeof *black_in_row);
    if (!grey || !result || !black_in_row || fread(grey, 1, pixels, input) != pixels)
        fail(argv[1], "cannot read all its pixels");
    fclose(input);
    memset(result, WHITE, pixels);

    const char *asked = getenv("CT_REPEAT_MAIN");
    for (long repeats = asked ? atol(asked) : 1; repeats > 0; repeats--)
        filter_codelet(grey, result, black_in_row, width, height);

    FILE *image = fopen(argv[2], "wb"), *rows = fopen(argv[3], "w");
    if (!image || !rows)
        fail(image ? argv[3] : argv[2], "cannot write");
    fprintf(image, "P5\n%d %d\n255\n", width, height);
    fwrite(result, 1, pixels, image);
    for (int y = 0; y < height; y++)
        fprintf(rows, "%d\n", black_in_row[y]);
    free(grey), free(result), free(black_in_row);
    return (fclose(image) | fclose(rows)) != 0;
}
