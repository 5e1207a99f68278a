/* Backtracking: queens on a chessboard, and a walk through a maze. */
#include "common.h"

int columns[16];
char maze[64][64];

static int safe(int row, int column)
{
    for (int other = 0; other < row; other++) {
        int gap = columns[other] - column;
        if (!gap || gap == row - other || gap == other - row)
            return 0;
    }
    return 1;
}

int queens(int row, int size)
{
    int found = row == size;
    for (int column = 0; row < size && column < size; column++)
        if (safe(row, column)) {
            columns[row] = column;
            found += queens(row + 1, size);
        }
    return found;
}

int flood(int y, int x)
{
    if (y < 0 || x < 0 || y > 63 || x > 63 || maze[y][x])
        return 0;
    maze[y][x] = 1;
    return 1 + flood(y + 1, x) + flood(y, x + 1) + flood(y - 1, x) + flood(y, x - 1);
}

int main(int argc, char **argv)
{
    note(queens(0, 7 + argc));
    for (int turn = 0; turn < 6; turn++) {
        for (int i = 0; i < 64 * 64; i++)
            maze[i / 64][i % 64] = draw() % 4 == 0;
        note(flood(30 + turn, 30));
    }
    return finish();
}
