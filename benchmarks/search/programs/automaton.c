/* The game of life on a torus, and a flood fill that counts what is left. */
#include "common.h"

enum { WIDTH = 52, HEIGHT = 36 };
static uint8_t boards[2][HEIGHT][WIDTH];

static int neighbours(uint8_t board[HEIGHT][WIDTH], int y, int x)
{
    int count = -board[y][x];
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) {
            int row = y + dy, column = x + dx;
            row = row < 0 ? HEIGHT - 1 : row == HEIGHT ? 0 : row;
            column = column < 0 ? WIDTH - 1 : column == WIDTH ? 0 : column;
            count += board[row][column];
        }
    return count;
}

static int erase(uint8_t board[HEIGHT][WIDTH], int y, int x)
{
    if (y < 0 || x < 0 || y >= HEIGHT || x >= WIDTH || !board[y][x])
        return 0;
    board[y][x] = 0;
    int cells = 1 + erase(board, y - 1, x);
    cells += erase(board, y + 1, x);
    cells += erase(board, y, x - 1);
    return cells + erase(board, y, x + 1);
}

int main(void)
{
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            boards[0][y][x] = draw() % 3 == 0;
    for (int turn = 0; turn < 10; turn++) {
        uint8_t (*old)[WIDTH] = boards[turn & 1], (*new)[WIDTH] = boards[~turn & 1];
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++) {
                int count = neighbours(old, y, x);
                new[y][x] = count == 3 || (count == 2 && old[y][x]);
            }
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++)
                note(erase(old, y, x));
    }
    return finish();
}
