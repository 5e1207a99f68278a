/* Multiply matrices, then solve a system by elimination. */
#include "common.h"

enum { N = 56 };
double a[N][N], b[N][N], c[N][N];

void multiply(int n)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i][j] += a[i][k] * b[k][j];
}

void eliminate(int n)
{
    for (int k = 0; k < n; k++)
        for (int i = k + 1; i < n; i++) {
            c[i][k] /= c[k][k];
            for (int j = k + 1; j < n; j++)
                c[i][j] -= c[i][k] * c[k][j];
        }
}

int main(int argc, char **argv)
{
    for (int i = 0; i < N * N; i++) {
        a[i / N][i % N] = draw() % 16 + (i % (N + 1) ? 0 : 900);
        b[i / N][i % N] = draw() % 16 + (i % (N + 1) ? 0 : 900);
    }
    multiply(N - argc);
    eliminate(N - argc);
    for (int i = 0; i < N; i++)
        note((int)c[i][i]);
    return finish();
}
