/* Edit distances and a knapsack, by dynamic programming. */
#include "common.h"

char first[300], second[300];
int rows[2][301], worth[2001];

static int least(int a, int b) { return a < b ? a : b; }

int distance(int length)
{
    for (int j = 0; j <= length; j++)
        rows[0][j] = j;
    for (int i = 1; i <= length; i++) {
        int *row = rows[i % 2], *above = rows[1 - i % 2];
        row[0] = i;
        for (int j = 1; j <= length; j++)
            row[j] = least(least(row[j - 1], above[j]) + 1, above[j - 1] + (first[i - 1] != second[j - 1]));
    }
    return rows[length % 2][length];
}

void offer(int weight, int value)
{
    for (int room = 2000; room >= weight; room--)
        if (worth[room - weight] + value > worth[room])
            worth[room] = worth[room - weight] + value;
}

int main(void)
{
    for (int i = 0; i < 300; i++)
        first[i] = draw() % 4, second[i] = draw() % 4;
    for (int length = 20; length < 300; length += 60)
        note(distance(length));
    for (int item = 0; item < 70; item++)
        offer(1 + first[item] * 20 + item, draw() % 100);
    note(worth[2000]);
    return finish();
}
