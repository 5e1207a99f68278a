/* N=1 is fast only for a model that forgets a divide at the end of each pass. N=2 is nearly as fast for any. */
#if N == 1
#define BODY "sdiv %1, %1, %2\n"
#elif N == 2
#define BODY "add %1, %1, %2\n"
#else
#define BODY ".rept 4\nadd %1, %1, %2\n.endr\n"
#endif

int main(void)
{
    int passes = 1000000, value = 1;
#if N == 2
    passes += 10000;
#endif
    __asm__ volatile("1: subs %0, %0, #1\n" BODY "bne 1b" : "+r"(passes), "+r"(value) : "r"(1) : "cc");
}
