/* Made-up answers can drive the reference past the end of a buffer, and then its layout decides what it does.
 * The sign of that is an instruction which steps through a variable, and on out of it.
 */
#include "machine.h"

enum { STEPS_INSIDE = 3, LONGEST_STRIDE = 64 };

static struct variable {
    uint32_t start, size;
} *variables;

static uint32_t variable_count;

/* In the order of their addresses. */
void declare_variable(uint32_t start, uint32_t size)
{
    MAKE_ROOM(variables, variable_count);
    variables[variable_count++] = (struct variable){start, size};
}

static int compare(const void *key, const void *item)
{
    const struct variable *variable = item;
    uint32_t address = *(const uint32_t *)key;
    return address < variable->start ? -1 : address - variable->start >= variable->size;
}

bool overruns(struct walk *walk, uint32_t address)
{
    int32_t stride = address - walk->last;
    bool goes_on = stride && abs(stride) <= LONGEST_STRIDE && (!walk->steps || stride == walk->stride);
    walk->last = address;
    walk->stride = stride;
    walk->steps = goes_on ? walk->steps + 1 : 0;
    if (walk->steps == STEPS_INSIDE) {
        uint32_t first = address - STEPS_INSIDE * stride;
        const struct variable *found = bsearch(&first, variables, variable_count, sizeof *variables, compare);
        walk->variable = found && !compare(&address, found) ? found : NULL;
    }
    return walk->steps > STEPS_INSIDE && walk->variable && compare(&address, walk->variable);
}
