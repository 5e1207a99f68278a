/* Packs or unpacks a file with zlib, CT_REPEAT_MAIN times. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "zlib.h"

enum { CHUNK = 16384 };

static int convert(int packing, FILE *from, FILE *to)
{
    static unsigned char input[CHUNK], output[CHUNK];
    z_stream stream;
    int status;

    memset(&stream, 0, sizeof stream);
    status = packing ? deflateInit(&stream, Z_DEFAULT_COMPRESSION) : inflateInit(&stream);
    while (status == Z_OK) {
        if (stream.avail_in == 0) {
            stream.next_in = input;
            stream.avail_in = fread(input, 1, CHUNK, from);
        }
        stream.next_out = output;
        stream.avail_out = CHUNK;
        status = packing ? deflate(&stream, feof(from) ? Z_FINISH : Z_NO_FLUSH) : inflate(&stream, Z_NO_FLUSH);
        if (fwrite(output, 1, CHUNK - stream.avail_out, to) != CHUNK - stream.avail_out)
            status = Z_ERRNO;
    }
    if (packing)
        deflateEnd(&stream);
    else
        inflateEnd(&stream);
    return status;
}

int main(int argc, char **argv)
{
    const char *asked = getenv("CT_REPEAT_MAIN");
    long repeats = asked ? atol(asked) : 1;

    if (argc != 4 || (strcmp(argv[1], "encode") && strcmp(argv[1], "decode"))) {
        fputs("usage: driver encode|decode INPUT OUTPUT\n", stderr);
        return 2;
    }
    while (repeats-- > 0) {
        FILE *from = fopen(argv[2], "rb"), *to = from ? fopen(argv[3], "wb") : NULL;
        int status;
        if (!to) {
            perror(from ? argv[3] : argv[2]);
            return 1;
        }
        status = convert(!strcmp(argv[1], "encode"), from, to);
        fclose(from);
        if (fclose(to) || status != Z_STREAM_END) {
            fprintf(stderr, "cannot %s %s: zlib's status is %d\n", argv[1], argv[2], status);
            return 1;
        }
    }
    return 0;
}
