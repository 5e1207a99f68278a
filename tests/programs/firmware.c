typedef void (*handler)(void);
volatile int ticks, history[100];

static __attribute__((noinline)) void leaf(void)
{
    volatile int frame[64];
    frame[ticks % 64] = history[ticks % 100];
    ticks = frame[3];
}

static __attribute__((noinline)) void branch(void)
{
    volatile int frame[32];
    frame[ticks % 32] = 1;
    leaf();
    ticks += frame[1];
}

static void on_tick(void) { ticks++; }

void reset(void)
{
    for (;;)
        branch();
}

__attribute__((section(".vectors"))) const handler vectors[] = {(handler)0x20001000, reset, on_tick};
