/* A stack machine that counts the steps of Collatz sequences. */
#include "common.h"

enum { PUSH, LOAD, STORE, ADD, MUL, AND, SHIFT, LESS, JUMP, UNLESS, EMIT, HALT };

struct machine {
    uint32_t stack[32], variables[8];
    int depth, next;
};

static void push(struct machine *m, uint32_t value) { m->stack[m->depth++] = value; }
static uint32_t pop(struct machine *m) { return m->stack[--m->depth]; }

int step(struct machine *m, const uint8_t *code)
{
    uint32_t right;
    if (m->depth > 30)
        return 0;
    switch (code[m->next++]) {
    case PUSH: push(m, code[m->next++]); break;
    case LOAD: push(m, m->variables[code[m->next++] & 7]); break;
    case STORE: m->variables[code[m->next++] & 7] = pop(m); break;
    case ADD: right = pop(m), push(m, pop(m) + right); break;
    case MUL: right = pop(m), push(m, pop(m) * right); break;
    case AND: right = pop(m), push(m, pop(m) & right); break;
    case SHIFT: right = pop(m), push(m, pop(m) >> right); break;
    case LESS: right = pop(m), push(m, pop(m) < right); break;
    case JUMP: m->next = code[m->next]; break;
    case UNLESS: m->next = pop(m) ? m->next + 1 : code[m->next]; break;
    case EMIT: note(pop(m)); break;
    default: return 0;
    }
    return 1;
}

uint8_t collatz[] = {
    PUSH, 1, LOAD, 0, LESS, UNLESS, 42,
    LOAD, 1, PUSH, 1, ADD, STORE, 1,
    LOAD, 0, PUSH, 1, AND, UNLESS, 33,
    LOAD, 0, PUSH, 3, MUL, PUSH, 1, ADD, STORE, 0, JUMP, 0,
    LOAD, 0, PUSH, 1, SHIFT, STORE, 0, JUMP, 0,
    LOAD, 1, EMIT, HALT,
};

int main(void)
{
    for (uint32_t start = 1; start < 250; start++) {
        struct machine machine = {.variables = {start}};
        while (step(&machine, collatz)) {
        }
    }
    return finish();
}
