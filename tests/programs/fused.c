/* Its last digits depend on whether multiplies and adds are fused. */
int printf(const char *, ...);

int main(int argc, char **argv)
{
    double value = 0.1 * argc;
    for (int i = 0; i < 40; i++)
        printf("%.17g\n", value = value * 0.9300003 + 0.7 * i);
    return 0;
}
