/* A Cortex-M whose peripherals answer from a seed. It boots a real image, and notes what the image does to them.
 * emulator.py writes its commands and reads its reports, and has the same numbers as the enums here.
 */
#include <stdlib.h>
#include <string.h>

#include "core.h"

enum { PAGE = 4096, PAGES = 1 << 20, EXCEPTIONS = 512, MAX_STACKS = 64, REGISTERS = 2048, NO_REGISTER = 16 };
enum { SP = 13, LR = 14, PC = 15 };
/* Where no chip has anything: what the arguments of a direct call point at, its stack, and where it returns. */
#define ARGUMENTS 0x70000000u
#define ARGUMENTS_SIZE (32 * PAGE)
#define CALL_STACK_TOP 0x70110000u
#define CALL_STACK_SIZE (16 * PAGE)
#define RETURN_ADDRESS 0xfe000000u

enum memory_kind { NOTHING, DEVICE, ROM, ERASED, EXTERNAL, FLASH, RAM, FOR_ARGUMENTS };
enum event_kind { READ, WRITE, ROM_CALL, INTERRUPT, STORE, END };
enum ending { RUNNING, RETURNED, STUCK, RESET, HALTED, BLOCKED, BUSY, BAD_ACCESS, BAD_JUMP, UNDEFINED, OVERRUN };
enum policy { DEFAULT, MIXED, CONSTANT, READ_BACK, BELOW, ONE_BIT, TEXT, RISING, MOSTLY_ZERO, MOSTLY_READ_BACK };

struct event {
    uint32_t kind, address, value, width, pc;
    /* Since the previous event: instructions, rounds of delay loops, and stores outside the stack. */
    uint32_t instructions, rounds, stores;
};

enum trait {
    ACCESSES = 1 << 0,
    STORES = 1 << 1,
    PUSHES = 1 << 2,
    ALLOCATES = 1 << 3,
    SETS_SP = 1 << 4,
    UNMASKS = 1 << 5,
    OPENS_IT = 1 << 6,
    HINT = 1 << 7,
    WAITS = 1 << 8,
    /* It may be part of a delay loop, as long as its base and index stay the same. */
    COUNTS = 1 << 9,
    BRANCHES = 1 << 10, /* On a condition. */
    COMPARES = 1 << 11,
    OF_A_WORD = 1 << 12,
};

/* The addresses that one instruction has accessed in a row. */
struct walk {
    uint32_t last, steps;
    int32_t stride;
    const struct variable *variable;
};

struct instruction {
    uint32_t bits;
    int32_t constant; /* The offset of an access or a branch, or what is added or compared. */
    uint16_t traits;
    uint8_t size, base, index, shift;
    uint8_t padding; /* The bytes of a push that only make room for variables. */
    bool seen, known; /* In this run, and in any run that was reported. */
    bool tolerated;   /* A trap to run past, or an access that may leave its variable. */
    struct walk walk;
};

struct peripheral {
    uint32_t address, reads, written, policy, parameter;
};

struct stack {
    uint32_t top, lowest;
};

/* All that a snapshot holds, other than the core and memory. */
struct state {
    uint32_t pc, ending, events, covered, last_news, changes_made, changes_given, pages_undone;
    uint32_t instructions, rounds, stores;
    uint64_t effort;
    bool in_call;

    uint32_t seed, policy, parameter, last_read, repeats, large_answers[8], peripheral_count;
    struct peripheral peripherals[REGISTERS];

    uint32_t vector_table, depth, active[EXCEPTIONS], enabled[EXCEPTIONS / 32], pending[EXCEPTIONS / 32];
    uint8_t priorities[EXCEPTIONS];
    bool may_interrupt;

    uint32_t stack_count, current_stack;
    struct stack stacks[MAX_STACKS];
};

extern struct state now;

static inline uint32_t mix(uint32_t a, uint32_t b)
{
    uint64_t x = ((uint64_t)a << 32 | b) * 0x9e3779b97f4a7c15u;
    x = (x ^ x >> 31) * 0xd6e8feb86659fd93u;
    return (x ^ x >> 29) * 0x9e3779b97f4a7c15u >> 32;
}

/* Makes room for one more item in an array that only grows. */
#define MAKE_ROOM(array, count)                                                                                        \
    do {                                                                                                               \
        static size_t room;                                                                                            \
        if ((count) >= room && !(array = realloc(array, (room = 2 * (count) + 64) * sizeof *array)))                   \
            give_up("out of memory");                                                                                  \
    } while (0)

/* running.c */
struct coverage {
    uint32_t address, size, event;
    uint32_t compared; /* What the instruction compared with, which is worth trying as an answer. */
};
extern struct event *events;
extern struct coverage *coverage;
extern bool strict;
void start_running(bool armv81);
void run(uint32_t until, uint32_t patience, uint32_t effort);
void note(enum event_kind kind, uint32_t address, uint32_t value, uint32_t width);
void end(enum ending how, uint32_t detail);

/* instructions.c */
struct instruction *instruction_at(uint32_t address);
uint32_t end_of_it_block(uint32_t address);
uint32_t compared_value(const struct instruction *instruction);
uint32_t accessed_address(const struct instruction *instruction);

/* bounds.c */
void declare_variable(uint32_t start, uint32_t size);
bool overruns(struct walk *walk, uint32_t address);

/* memory.c */
extern uint8_t *memory;
extern uint32_t pattern;
enum memory_kind kind_at(uint32_t address);
void declare_area(uint32_t start, uint32_t last, enum memory_kind kind);
void load_segment(uint32_t address, uint32_t size, FILE *file);
void map_memory(void);
void refill_memory(uint32_t new_pattern);
/* NULL where there is no such memory. */
uint32_t *word_at(uint32_t address, bool writing);
void begin_epoch(void);
void undo_writes(uint32_t count, uint32_t kept);
void forget_arguments(void);
bool argument_page_is_used(uint32_t address);
struct memory_copy {
    uint32_t pages, (*words)[PAGE / 4];
};
void copy_memory(struct memory_copy *copy);
/* The words that differ from the copy, with their values there. Returns how many, which may be more than `room`. */
uint32_t changed_words(const struct memory_copy *copy, uint32_t *addresses, uint32_t *before, uint32_t room);

/* peripherals.c */
void give_change(uint32_t at, uint32_t address, enum policy policy, uint32_t parameter);
void apply_changes(void);
struct peripheral *peripheral_at(uint32_t address);
uint32_t answer(uint32_t address);
uint64_t on_read(uc_engine *unused, uint64_t offset, unsigned width, void *start);
void on_write(uc_engine *unused, uint64_t offset, unsigned width, uint64_t value, void *start);

/* exceptions.c */
enum { SVC = 11, PENDSV = 14, SYSTICK = 15, FIRST_IRQ = 16 };
extern uint32_t own_vector_table, vector_count;
bool read_system_register(uint32_t address, uint32_t width, uint32_t *value);
void write_system_register(uint32_t address, uint32_t width, uint32_t value);
bool raise_interrupt(void);
uint32_t exception_due(void);
void enter_exception(uint32_t number);
void return_from_exception(uint32_t how);

/* loops.c */
extern uint32_t phase;
void forget_loops(void);
void watch_loops(uint32_t pc, bool jumped_back, const struct instruction *instruction);
uint32_t variable_that_woke(void);

/* stacks.c */
extern uint32_t stack_top, moved_stack_top;
void stack_moved(const struct instruction *instruction, uint32_t before);
void stack_switched(void);
void stack_reached(uint32_t sp);

/* calls.c */
extern uint32_t loaded_arguments[], loaded_count;
uint32_t argument_word(uint32_t address);
void note_argument_load(uint32_t address);
bool is_made_up(uint32_t address);
void begin_call(uint32_t at, uint32_t function, uint32_t seed, const uint32_t *arguments);
void note_stores(void);
