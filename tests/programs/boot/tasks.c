/* Two tasks that compute in the FPU's registers, and that the tick switches between. */
#include "chip.h"

static unsigned stacks[2][128] __attribute__((aligned(8)));
__attribute__((used)) unsigned *other;

static void count(float value, float step)
{
    for (;;) {
        DATA = value += step;
        ASM("wfi");
    }
}

static void first(void) { count(100, 1); }
static void second(void) { count(200, 2); }

void SysTick_Handler(void)
{
    volatile float clobber = STATUS;
    clobber *= 3;
    PEND_SWITCH;
}

__attribute__((naked)) void PendSV_Handler(void)
{
    ASM("mrs r0, psp\n tst lr, #16\n it eq\n vstmdbeq r0!, {s16-s31}\n stmdb r0!, {r4-r11, lr}\n"
        "ldr r1, =other\n ldr r2, [r1]\n str r0, [r1]\n"
        "ldmia r2!, {r4-r11, lr}\n tst lr, #16\n it eq\n vldmiaeq r2!, {s16-s31}\n msr psp, r2\n bx lr\n .ltorg");
}

__attribute__((naked)) void SVC_Handler(void) { ASM("ldr r0, [sp]\n ldmia r0!, {r4-r11, lr}\n msr psp, r0\n bx lr"); }

static unsigned *prepared(unsigned *stack, void (*task)(void))
{
    unsigned *frame = stack + 128 - 17;
    frame[8] = 0xfffffffd;
    frame[15] = (unsigned)task;
    frame[16] = 1u << 24;
    return frame;
}

int main(void)
{
    other = prepared(stacks[1], second);
    TICK_CONTROL = 7;
    register unsigned *start __asm__("r0") = prepared(stacks[0], first);
    __asm__ volatile("svc 0" : : "r"(start) : "memory");
}
