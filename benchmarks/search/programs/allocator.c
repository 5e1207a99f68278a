/* A first-fit heap that splits and merges blocks, under a random load. */
#include "common.h"

enum { UNITS = 4096, SLOTS = 96 };
static struct block { struct block *next; unsigned units; } arena[UNITS], *spare;

static struct block *take(unsigned units)
{
    for (struct block **link = &spare, *block; (block = *link); link = &block->next) {
        if (block->units < units)
            continue;
        if (block->units == units)
            *link = block->next;
        else {
            block->units -= units;
            block += block->units;
            block->units = units;
        }
        return block;
    }
    return 0;
}

static void give_back(struct block *block)
{
    struct block *before = 0, *after = spare;
    while (after && after < block)
        before = after, after = after->next;
    if (block + block->units == after)
        block->units += after->units, after = after->next;
    block->next = after;
    if (!before)
        spare = block;
    else if (before + before->units == block)
        before->units += block->units, before->next = after;
    else
        before->next = block;
}

int main(void)
{
    static struct block *held[SLOTS];
    spare = arena, arena->units = UNITS;
    for (int step = 0; step < 12000; step++) {
        struct block **slot = &held[draw() % SLOTS];
        if (*slot) {
            note((*slot)[(*slot)->units - 1].units);
            give_back(*slot);
            *slot = 0;
        } else if ((*slot = take(2 + draw() % (step & 7 ? 12 : 90))))
            for (unsigned i = 1; i < (*slot)->units; i++)
                (*slot)[i].units = step + i;
    }
    return finish();
}
