/* Built to learn whether a compiler takes a flag. Some refuse one only when they meet a loop. */
int table[64][64];

int main(int argc, char **argv)
{
    int row, column;
    (void)argv;
    for (row = 0; row < argc; row++)
        for (column = 0; column < argc; column++)
            table[row][column] += row;
    return table[1][1];
}
