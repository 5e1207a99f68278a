/* A treap and an open-addressed table, as an index would use them. */
#include "common.h"

static struct node { struct node *child[2]; unsigned key, priority; } nodes[3000];
static unsigned slots[4096];

static struct node *rotate(struct node *top, int side)
{
    struct node *risen = top->child[side];
    top->child[side] = risen->child[!side];
    risen->child[!side] = top;
    return risen;
}

static struct node *insert(struct node *top, struct node *node)
{
    if (!top)
        return node;
    int side = node->key > top->key;
    top->child[side] = insert(top->child[side], node);
    return top->child[side]->priority > top->priority ? rotate(top, side) : top;
}

static int depth_of(const struct node *top, unsigned key)
{
    int depth = 0;
    for (; top && top->key != key; depth++)
        top = key < top->key ? top->child[0] : top->child[1];
    return depth;
}

static unsigned *slot_of(unsigned key)
{
    unsigned at = key * 2654435761u >> 20;
    while (slots[at] && slots[at] != key)
        at = (at + 1) % 4096;
    return &slots[at];
}

int main(void)
{
    struct node *root = 0;
    for (struct node *node = nodes; node < nodes + 3000; node++) {
        node->key = 1 + draw() % 20000, node->priority = draw();
        root = insert(root, node);
        *slot_of(node->key) = node->key;
    }
    for (unsigned key = 1; key < 20000; key += 2)
        note(depth_of(root, key) + *slot_of(key));
    return finish();
}
