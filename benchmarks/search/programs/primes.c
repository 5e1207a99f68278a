/* A sieve of bits, checked by modular powers, and greatest common divisors. */
#include "common.h"

enum { LIMIT = 60000 };
static uint32_t composite[LIMIT / 64 + 1];

static int is_marked(unsigned odd) { return composite[odd / 64] >> (odd / 2 % 32) & 1; }

static void sieve(void)
{
    for (unsigned n = 3; n * n < LIMIT; n += 2)
        if (!is_marked(n))
            for (unsigned multiple = n * n; multiple < LIMIT; multiple += 2 * n)
                composite[multiple / 64] |= 1u << (multiple / 2 % 32);
}

static unsigned power(unsigned base, unsigned exponent, unsigned modulus)
{
    unsigned result = 1;
    for (; exponent; exponent >>= 1, base = base * base % modulus)
        if (exponent & 1)
            result = result * base % modulus;
    return result;
}

static unsigned common_divisor(unsigned a, unsigned b)
{
    int twos = 0;
    for (; !((a | b) & 1); twos++)
        a >>= 1, b >>= 1;
    while (a && b)
        if (!(a & 1))
            a >>= 1;
        else if (!(b & 1))
            b >>= 1;
        else if (a > b)
            a -= b;
        else
            b -= a;
    return (a | b) << twos;
}

int main(void)
{
    sieve();
    for (unsigned n = 3, last = 2; n < LIMIT; n += 2)
        if (!is_marked(n) && n % 8 == 3) {
            note(power(2, (n - 1) / 2, n) + common_divisor(n - 1, last - 1));
            last = n;
        }
    return finish();
}
