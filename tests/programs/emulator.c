/* What a test board's kernel starts for an ARM program. It needs no environment, as a board's CPU needs none. */
#include <unistd.h>

int main(int argc, char **argv)
{
    char *words[argc + 5];
    int count = 0;
    words[count++] = QEMU;
    words[count++] = "-cpu", words[count++] = CPU;
    words[count++] = "-L", words[count++] = LIBRARIES;
    for (int i = 1; i <= argc; i++)
        words[count++] = argv[i];
    return execv(QEMU, words);
}
