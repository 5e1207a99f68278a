/* Two registers of a small chip with 1 KiB of RAM, and the way that each ISA declares a handler. */
#if defined __AVR__
#define CLOCKS (*(volatile unsigned char *)0x64)
#define UART (*(volatile unsigned char *)0xC6)
#define HANDLER __attribute__((signal, used, externally_visible)) void __vector_16(void)
#else
#define CLOCKS (*(volatile unsigned *)0x40023844)
#define UART (*(volatile unsigned *)0x40011004)
#if defined __riscv
#define HANDLER __attribute__((interrupt, used)) void on_interrupt(void)
#else
#define HANDLER void on_interrupt(void)
#endif
#endif

/* A frame of that size, which no optimisation can shrink. */
#define FRAME(size) \
    volatile unsigned char frame[size]; \
    frame[UART % size] = UART
