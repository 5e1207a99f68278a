/* Long multiplication and division by a word: factorials, squared, and their decimal digits. */
#include "common.h"

enum { LIMBS = 160 };
struct number { int used; uint16_t limb[2 * LIMBS]; };

static void scale(struct number *n, unsigned by)
{
    uint32_t carry = 0;
    for (int i = 0; i < n->used; i++) {
        carry += n->limb[i] * by;
        n->limb[i] = carry;
        carry >>= 16;
    }
    if (carry)
        n->limb[n->used++] = carry;
}

static void multiply(struct number *out, const struct number *a, const struct number *b)
{
    out->used = a->used + b->used;
    for (int i = 0; i < out->used; i++)
        out->limb[i] = 0;
    for (int i = 0; i < a->used; i++) {
        uint32_t carry = 0;
        for (int j = 0; j < b->used; j++) {
            carry += out->limb[i + j] + (uint32_t)a->limb[i] * b->limb[j];
            out->limb[i + j] = carry;
            carry >>= 16;
        }
        out->limb[i + b->used] = carry;
    }
}

static unsigned last_digits(struct number *n)
{
    uint32_t rest = 0;
    for (int i = n->used - 1; i >= 0; i--) {
        rest = rest << 16 | n->limb[i];
        n->limb[i] = rest / 10000;
        rest %= 10000;
    }
    while (n->used && !n->limb[n->used - 1])
        n->used--;
    return rest;
}

int main(void)
{
    static struct number factorial = {1, {1}}, square;
    for (unsigned n = 2; n < 260; n++) {
        scale(&factorial, n);
        if (n % 8)
            continue;
        multiply(&square, &factorial, &factorial);
        while (square.used)
            note(last_digits(&square));
    }
    return finish();
}
