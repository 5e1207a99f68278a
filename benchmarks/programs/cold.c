/* Code that flags do change, and that takes no time to speak of. With -DLESS_WORK, the program is 5% faster. */
int printf(const char *, ...);
unsigned hot(unsigned rounds);

static int table[200];

int main(int argc, char **argv)
{
    int total = 0;
    for (int i = 0; i < 200; i++)
        table[i] = i * argc % 7 + argv[0][0];
    for (int step = 1; step < 5; step++)
        for (int i = step; i < 200; i++)
            total += table[i] > table[i - step] ? table[i] : step;
#ifdef LESS_WORK
    hot(6000);
#else
    hot(6300);
#endif
    return printf("%d\n", total) < 0;
}
