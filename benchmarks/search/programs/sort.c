/* The merge sorts of utlist, from uthash-dev, by a number and by a name. */
#include <stddef.h>
#include <utlist.h>

#include "common.h"

enum { COUNT = 4000 };
static struct item {
    struct item *prev, *next;
    int rank;
    char name[6];
} items[COUNT];

static int by_rank(const struct item *a, const struct item *b) { return a->rank - b->rank; }

static int by_name(const struct item *a, const struct item *b)
{
    for (unsigned i = 0; i < sizeof a->name; i++)
        if (a->name[i] != b->name[i])
            return a->name[i] - b->name[i];
    return 0;
}

int main(void)
{
    struct item *list = 0, *item;
    for (item = items; item < items + COUNT; item++) {
        item->rank = draw();
        for (unsigned i = 0; i < sizeof item->name; i++)
            item->name[i] = 'a' + draw() % 5;
        DL_APPEND(list, item);
    }
    DL_SORT(list, by_name);
    DL_FOREACH(list, item) note(item->rank);
    LL_SORT(list, by_rank);
    LL_FOREACH(list, item) note(item->name[0]);
    return finish();
}
