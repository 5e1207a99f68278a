#ifndef FILTER_H
#define FILTER_H

enum { BLACK = 0, WHITE = 255 };

/* Makes a pixel black if it is darker than its surroundings, and counts the black ones of each row. */
void filter_codelet(const unsigned char *grey, unsigned char *result, int *black_in_row, int width, int height);

#endif
