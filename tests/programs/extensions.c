/* Like a multimedia library, it asks the CPU for an extension and then uses it. */
#include <stdio.h>
#include <sys/auxv.h>

int main(void)
{
#if defined __aarch64__
    printf("%lx %lx\n", getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
#else
    printf("%lx\n", getauxval(AT_HWCAP2));
    for (int i = 0; i < 100000 && getauxval(AT_HWCAP2) & 16; i++) /* crc32, which means ARMv8 */
        __asm__ volatile(".rept 20\n.inst.w " INSTRUCTION "\n.endr" ::: "d0", "d1");
#endif
}
