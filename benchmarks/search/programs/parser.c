/* jsmn, from libjsmn-dev, on a list of records. */
#define JSMN_STATIC
#define JSMN_PARENT_LINKS
#include <jsmn.h>

#include "common.h"

static char json[20000];
static jsmntok_t tokens[4000];

int main(void)
{
    static const char record[] = "{\"id\": ####, \"name\": \"@@@@@@@ @@@@@\\n\\u00e9\", \"on\": true,\n"
                                 "  \"at\": [#.##, -##.#], \"tags\": {\"@@@\": null, \"@@\": \"@@@@\"}},";
    unsigned length = 1;
    json[0] = '[';
    while (length + sizeof record < sizeof json)
        for (const char *c = record; *c; c++)
            json[length++] = *c == '#' ? '1' + draw() % 9 : *c == '@' ? 'a' + draw() % 26 : *c;
    json[length - 1] = ']';
    for (int pass = 0; pass < 10; pass++) {
        jsmn_parser parser;
        jsmn_init(&parser);
        int count = jsmn_parse(&parser, json, length, tokens, 4000);
        for (int i = 0; i < count; i++)
            note(tokens[i].type + tokens[i].end - tokens[i].start + tokens[i].size);
        note(count);
    }
    return finish();
}
