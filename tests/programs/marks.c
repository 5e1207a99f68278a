/* Notes in a log when it starts and ends. */
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    FILE *log = fopen(argv[1], "a");
    fputs("+run\n", log), fflush(log);
    usleep(5000);
    fputs("-run\n", log);
    return fclose(log);
}
