/* Calling a function directly. Its pointers lead into memory that the seed fills, at the same place in every build. */
#include "machine.h"

enum { ARGUMENT_REGISTERS = 4, STACKED_ARGUMENTS = 8, MAX_LOADED = 64, MAX_STORES = 32, OBJECT = 512 };
enum { LARGEST_NUMBER = 1 << 26 };

uint32_t loaded_arguments[MAX_LOADED], loaded_count;
static uint32_t call_seed;

/* Zeros, small numbers and further pointers, in shares that the seed chooses. The first pages are the arguments'. */
uint32_t argument_word(uint32_t address)
{
    uint32_t choice = mix(call_seed, address), random = choice >> 8, shared = ARGUMENT_REGISTERS * PAGE;
    if (choice % 8 < 1 + call_seed % 8)
        return ARGUMENTS + shared + random % ((ARGUMENTS_SIZE - shared) / OBJECT - 1) * OBJECT;
    uint32_t masks[] = {0, 0, 1, 7, 0x1f, 0x01010101, 0x03030303, 0x3f3f3f};
    return random & masks[choice / 8 % (1 + call_seed / 8 % 8)];
}

void note_argument_load(uint32_t address)
{
    for (uint32_t i = 0; i < loaded_count; i++)
        if (loaded_arguments[i] == (address & ~3u))
            return;
    if (loaded_count < MAX_LOADED)
        loaded_arguments[loaded_count++] = address & ~3u;
}

/* Where the flash begins at 0, a number behind an argument that is taken for a pointer leads into the image. */
bool is_made_up(uint32_t address)
{
    for (uint32_t i = 0; address < LARGEST_NUMBER && i < loaded_count; i++)
        if (address - *(uint32_t *)(memory + loaded_arguments[i]) + OBJECT < 2 * OBJECT)
            return true;
    return false;
}

/* Builds stop a little differently after event number `at`, so only what is in memory is kept of the boot. */
void begin_call(uint32_t at, uint32_t function, uint32_t seed, const uint32_t *arguments)
{
    call_seed = seed;
    loaded_count = 0;
    forget_arguments();
    if (now.events > at)
        now.events = at;
    memset(now.peripherals, 0, sizeof now.peripherals);
    memset(now.pending, 0, sizeof now.pending);
    memset(now.large_answers, 0, sizeof now.large_answers);
    now.peripheral_count = now.last_read = now.depth = now.stack_count = 0;
    now.instructions = now.rounds = now.stores = 0;
    now.changes_made = now.changes_given;
    now.ending = RUNNING;
    now.in_call = true;
    now.pc = function;

    write_register(UC_ARM_REG_IPSR, SVC);
    int cleared[] = {UC_ARM_REG_CONTROL, UC_ARM_REG_IPSR, UC_ARM_REG_CONTROL, UC_ARM_REG_PRIMASK, UC_ARM_REG_BASEPRI};
    for (size_t i = 0; i < sizeof cleared / sizeof *cleared; i++)
        write_register(cleared[i], 0);
    clear_it_state();
    for (int i = 0; i < SP; i++)
        write_register(register_name(i), i < ARGUMENT_REGISTERS ? arguments[i] : pattern);
    for (int i = 0; i < 16; i++)
        write_register(UC_ARM_REG_S0 + i, 0x3f800000 + (mix(seed, i) & 0x3f00000));
    for (uint32_t i = 0; i < STACKED_ARGUMENTS; i++)
        *word_at(CALL_STACK_TOP + 4 * i, true) = mix(seed, i) & 1;
    write_register(UC_ARM_REG_SP, CALL_STACK_TOP);
    write_register(UC_ARM_REG_LR, RETURN_ADDRESS | 1);
    stack_switched();
}

/* What the function has left behind its pointers. */
void note_stores(void)
{
    uint32_t count = 0;
    for (uint32_t page = ARGUMENTS; page < ARGUMENTS + ARGUMENTS_SIZE; page += PAGE) {
        for (uint32_t address = page; argument_page_is_used(page) && address < page + PAGE; address += 4) {
            uint32_t value = *(uint32_t *)(memory + address);
            if (value != argument_word(address) && count++ < MAX_STORES)
                note(STORE, address, value, 4);
        }
    }
}
