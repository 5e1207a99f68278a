/* A Cortex-M core on the Unicorn library. It is compiled for the host. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <unicorn/unicorn.h>

/* QEMU's numbers for exceptions. */
enum { SUPERVISOR_CALL = 2, PREFETCH_ABORT = 3, DATA_ABORT = 4, BREAKPOINT = 7, RETURN = 8, NOT_THUMB = 18 };
enum { THUMB_STATE = 1 << 24 };

extern uc_engine *core;

/* core.c */
void open_core(const char *architecture);
/* Unicorn's name for r0 to r14. */
int register_name(int number);
uint32_t read_register(int name);
void write_register(int name, uint32_t value);
void clear_it_state(void);
/* All 4 GiB, of which only the pages in use cost anything. */
uint8_t *reserve_addresses(void);
/* The emulator itself has failed, which says nothing of the code that it runs. */
_Noreturn void give_up(const char *why);
void require(uc_err result);

/* armv81.c */
bool run_armv81_instruction(void);
