/* Corners, edges and smoothing by the SUSAN method.
 *
 * Written from the description in S. M. Smith and J. M. Brady, "SUSAN - a new
 * approach to low level image processing", IJCV 23(1), 1997. A round mask is
 * centred on each pixel, its nucleus. The part of the mask that is about as
 * bright as the nucleus is the USAN: it is half the mask at an edge, and less
 * at a corner.
 *
 * usage: susan corners|edges|smoothing IN.pgm OUT.pgm [THRESHOLD]
 */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    RADIUS = 3,
    SAME = 100, /* the similarity of two equally bright pixels */
    MASK_AREA = 37 * SAME,
    MAX_SIDE = 16384
};

/* Half the width of each row of the 37-pixel mask. */
static const int mask_reach[2 * RADIUS + 1] = {1, 2, 3, 3, 3, 2, 1};

typedef struct {
    int width, height;
    unsigned char *pixels;
} Image;

/* Sums over a USAN, weighted by similarity, with the nucleus as origin. */
typedef struct {
    int x, y, xx, yy, xy;
} Moments;

/* Indexed by 255 plus a difference in brightness. */
static unsigned char similarity[511];

static void fail(const char *subject, const char *problem)
{
    fprintf(stderr, "susan: %s: %s\n", subject, problem);
    exit(1);
}

static void *allocate(const Image *image, size_t bytes_per_pixel)
{
    void *memory = calloc((size_t)image->width * image->height, bytes_per_pixel);
    if (!memory)
        fail("image", "out of memory");
    return memory;
}

static int read_header_number(FILE *file)
{
    int c = getc(file), number = 0;
    while (isspace(c) || c == '#') {
        if (c == '#')
            while (c != '\n' && c != EOF)
                c = getc(file);
        c = getc(file);
    }
    for (; isdigit(c) && number <= MAX_SIDE; c = getc(file))
        number = 10 * number + (c - '0');
    return isspace(c) && number <= MAX_SIDE ? number : 0;
}

static Image read_pgm(const char *path)
{
    Image image;
    FILE *file = fopen(path, "rb");
    if (!file)
        fail(path, "cannot open");
    if (getc(file) != 'P' || getc(file) != '5')
        fail(path, "not a binary PGM file");
    image.width = read_header_number(file);
    image.height = read_header_number(file);
    if (!image.width || !image.height || read_header_number(file) != 255)
        fail(path, "needs 8-bit pixels and sides from 1 to 16384");
    image.pixels = allocate(&image, 1);
    if (fread(image.pixels, image.width, image.height, file) != (size_t)image.height)
        fail(path, "pixels are missing");
    fclose(file);
    return image;
}

static void write_pgm(const char *path, const Image *image)
{
    FILE *file = fopen(path, "wb");
    if (!file)
        fail(path, "cannot create");
    fprintf(file, "P5\n%d %d\n255\n", image->width, image->height);
    if (fwrite(image->pixels, image->width, image->height, file) != (size_t)image->height || fclose(file))
        fail(path, "cannot write");
}

/* exp(-(difference / threshold)^power): the paper takes 6 to detect and 2 to smooth. */
static void tabulate_similarity(int threshold, int power)
{
    for (int difference = -255; difference <= 255; difference++) {
        double ratio = (double)difference / threshold, exponent = 1;
        for (int i = 0; i < power; i++)
            exponent *= ratio;
        similarity[255 + difference] = (unsigned char)(SAME * exp(-exponent) + 0.5);
    }
}

static int usan_area(const unsigned char *nucleus, int stride)
{
    const unsigned char *like = similarity + 255 - *nucleus;
    int area = 0;
    for (int dy = -RADIUS; dy <= RADIUS; dy++) {
        int reach = mask_reach[dy + RADIUS];
        for (int dx = -reach; dx <= reach; dx++)
            area += like[nucleus[dy * stride + dx]];
    }
    return area;
}

static Moments usan_moments(const unsigned char *nucleus, int stride)
{
    const unsigned char *like = similarity + 255 - *nucleus;
    Moments sum = {0, 0, 0, 0, 0};
    for (int dy = -RADIUS; dy <= RADIUS; dy++) {
        int reach = mask_reach[dy + RADIUS];
        for (int dx = -reach; dx <= reach; dx++) {
            int weight = like[nucleus[dy * stride + dx]];
            sum.x += weight * dx;
            sum.y += weight * dy;
            sum.xx += weight * dx * dx;
            sum.yy += weight * dy * dy;
            sum.xy += weight * dx * dy;
        }
    }
    return sum;
}

static int divide_rounded(int dividend, int divisor)
{
    return (2 * dividend + (dividend < 0 ? -divisor : divisor)) / (2 * divisor);
}

/* Thin lines and noise give small USANs too. A corner's has its centre of gravity
 * away from the nucleus, and is unbroken from the nucleus in that direction. */
static int is_corner_shaped(const unsigned char *nucleus, int stride, int area)
{
    Moments usan = usan_moments(nucleus, stride);
    if (usan.x * usan.x + usan.y * usan.y < area * area)
        return 0;
    int longer = abs(usan.x) > abs(usan.y) ? abs(usan.x) : abs(usan.y);
    for (int step = 1; step <= RADIUS; step++) {
        int dx = divide_rounded(step * usan.x, longer), dy = divide_rounded(step * usan.y, longer);
        if (similarity[255 + nucleus[dy * stride + dx] - *nucleus] < SAME / 2)
            return 0;
    }
    return 1;
}

/* Of equal neighbours, the first in reading order wins. */
static int is_strongest_nearby(const int *response, int stride)
{
    for (int dy = -RADIUS; dy <= RADIUS; dy++)
        for (int dx = -RADIUS; dx <= RADIUS; dx++) {
            int offset = dy * stride + dx;
            if (response[offset] > *response || (response[offset] == *response && offset < 0))
                return 0;
        }
    return 1;
}

static void mark_corner(unsigned char *centre, int stride)
{
    for (int dy = -1; dy <= 1; dy++)
        memset(centre + dy * stride - 1, 255, 3);
    *centre = 0;
}

static void find_corners(Image *image)
{
    int width = image->width, height = image->height, count = 0;
    int *response = allocate(image, sizeof *response);

    for (int y = RADIUS; y < height - RADIUS; y++)
        for (int x = RADIUS; x < width - RADIUS; x++) {
            const unsigned char *nucleus = image->pixels + y * width + x;
            int area = usan_area(nucleus, width);
            if (area < MASK_AREA / 2 && is_corner_shaped(nucleus, width, area))
                response[y * width + x] = MASK_AREA / 2 - area;
        }

    for (int y = RADIUS; y < height - RADIUS; y++)
        for (int x = RADIUS; x < width - RADIUS; x++) {
            int at = y * width + x;
            if (response[at] && is_strongest_nearby(response + at, width)) {
                printf("%d %d\n", x, y);
                mark_corner(image->pixels + at, width);
                count++;
            }
        }
    printf("%d corners\n", count);
    free(response);
}

/* The offset of the neighbour across the edge. Beside an edge the USAN's centre of
 * gravity points across it; on an edge the USAN is a thin band that runs along it. */
static int step_across_edge(const unsigned char *nucleus, int stride, int area)
{
    Moments usan = usan_moments(nucleus, stride);
    int horizontal, vertical, falling;
    if (area > (2 * RADIUS + 1) * SAME && 2 * (usan.x * usan.x + usan.y * usan.y) > area * area) {
        horizontal = abs(usan.x) > 2 * abs(usan.y);
        vertical = abs(usan.y) > 2 * abs(usan.x);
        falling = (usan.x > 0) == (usan.y > 0);
    } else {
        horizontal = usan.yy > 4 * usan.xx;
        vertical = usan.xx > 4 * usan.yy;
        falling = usan.xy < 0;
    }
    if (horizontal)
        return 1;
    if (vertical)
        return stride;
    return falling ? stride + 1 : stride - 1;
}

static void find_edges(Image *image)
{
    int width = image->width, height = image->height, count = 0;
    int *response = allocate(image, sizeof *response);
    unsigned char *edges = allocate(image, 1);

    for (int y = RADIUS; y < height - RADIUS; y++)
        for (int x = RADIUS; x < width - RADIUS; x++) {
            int area = usan_area(image->pixels + y * width + x, width);
            if (area < 3 * MASK_AREA / 4)
                response[y * width + x] = 3 * MASK_AREA / 4 - area;
        }

    for (int y = RADIUS; y < height - RADIUS; y++)
        for (int x = RADIUS; x < width - RADIUS; x++) {
            int at = y * width + x;
            if (!response[at])
                continue;
            int step = step_across_edge(image->pixels + at, width, 3 * MASK_AREA / 4 - response[at]);
            if (response[at] > response[at - step] && response[at] >= response[at + step]) {
                edges[at] = 255;
                count++;
            }
        }
    printf("%d edge pixels\n", count);
    free(response);
    free(image->pixels);
    image->pixels = edges;
}

static int median_of_neighbours(const unsigned char *nucleus, int stride)
{
    int sorted[8], count = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) {
            if (!dx && !dy)
                continue;
            int value = nucleus[dy * stride + dx], at = count++;
            for (; at > 0 && sorted[at - 1] > value; at--)
                sorted[at] = sorted[at - 1];
            sorted[at] = value;
        }
    return (sorted[3] + sorted[4]) / 2;
}

/* Each pixel becomes the mean of its USAN without the nucleus, so edges stay sharp.
 * A pixel that is like none of its neighbours is noise, and takes their median. */
static void smooth(Image *image)
{
    const double sigma = 1.5;
    int width = image->width, height = image->height;
    int nearness[2 * RADIUS + 1][2 * RADIUS + 1];
    unsigned char *smoothed = allocate(image, 1);

    for (int dy = -RADIUS; dy <= RADIUS; dy++)
        for (int dx = -RADIUS; dx <= RADIUS; dx++)
            nearness[dy + RADIUS][dx + RADIUS] =
                (int)(100 * exp(-(dx * dx + dy * dy) / (2 * sigma * sigma)) + 0.5);
    nearness[RADIUS][RADIUS] = 0;

    memcpy(smoothed, image->pixels, (size_t)width * height);
    for (int y = RADIUS; y < height - RADIUS; y++)
        for (int x = RADIUS; x < width - RADIUS; x++) {
            const unsigned char *nucleus = image->pixels + y * width + x;
            const unsigned char *like = similarity + 255 - *nucleus;
            int total = 0, weights = 0;
            for (int dy = -RADIUS; dy <= RADIUS; dy++)
                for (int dx = -RADIUS; dx <= RADIUS; dx++) {
                    int value = nucleus[dy * width + dx];
                    int weight = nearness[dy + RADIUS][dx + RADIUS] * like[value];
                    total += weight * value;
                    weights += weight;
                }
            smoothed[y * width + x] =
                weights ? divide_rounded(total, weights) : median_of_neighbours(nucleus, width);
        }
    free(image->pixels);
    image->pixels = smoothed;
}

int main(int argc, char **argv)
{
    if (argc < 4 || argc > 5)
        fail("usage", "susan corners|edges|smoothing IN.pgm OUT.pgm [THRESHOLD]");
    int threshold = argc == 5 ? atoi(argv[4]) : 20;
    if (threshold < 1 || threshold > 255)
        fail("threshold", "must be from 1 to 255");

    Image image = read_pgm(argv[2]);
    if (!strcmp(argv[1], "corners")) {
        tabulate_similarity(threshold, 6);
        find_corners(&image);
    } else if (!strcmp(argv[1], "edges")) {
        tabulate_similarity(threshold, 6);
        find_edges(&image);
    } else if (!strcmp(argv[1], "smoothing")) {
        tabulate_similarity(threshold, 2);
        smooth(&image);
    } else {
        fail(argv[1], "not one of corners, edges, smoothing");
    }
    write_pgm(argv[3], &image);
    free(image.pixels);
    return 0;
}
