/* A Cortex-M core with memory and no peripherals, on the Unicorn library. It is compiled for the host. */
#include <signal.h>

#include "core.h"

/* Above the windows that chips use for external memory and displays. */
#define HEAP_START 0x78000000u
#define HEAP_SIZE (64u << 20)
#define STACK_TOP 0x7f000000u
#define STACK_SIZE (8u << 20)

extern volatile sig_atomic_t out_of_time;

/* main.c */
/* Write the report and leave. `how` is one of the words that faults.py explains, or "exit". */
_Noreturn void finish(const char *how, uint32_t code_address, uint32_t detail);

/* memory.c */
extern uint32_t heap_end;
uint32_t load_program(const char *path);
void *host_address(uint32_t address, uint32_t size, bool writing);
bool in_flash(uint32_t address);
void watch_flash_reads(uc_cb_hookmem_t watcher);
uint64_t memory_digest(void);

/* counts.c */
void start_counting(bool flash_reads);
uint32_t end_of_previous_block(void);
uint32_t end_of_current_block(void);
void write_counts(FILE *report);

/* spins.c */
extern uint64_t calls_served;
extern uint64_t blocks_until_check;
void check_progress(uint32_t block);

/* calls.c */
void pass_arguments(char **arguments, char **environment);
void serve_call(void);
