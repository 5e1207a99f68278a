/* What a read of a peripheral gives: a function of the seed, the address, and the accesses so far.
 * Nothing else may bear on it, or two sound builds would get different answers.
 */
#include "machine.h"

#define SRAM 0x20000000u
#define BIT_BAND 0x22000000u
#define BIT_BAND_SIZE 0x02000000u
enum { LONGEST_POLL = 8, LARGE = 1 << 20, LARGE_ANSWERS = sizeof now.large_answers / sizeof *now.large_answers };

static struct change {
    uint32_t at, address, policy, parameter;
} *changes;

/* From event number `at` on. Address 0 stands for all that have no policy of their own, and gives a new seed. */
void give_change(uint32_t at, uint32_t address, enum policy policy, uint32_t parameter)
{
    MAKE_ROOM(changes, now.changes_given);
    changes[now.changes_given++] = (struct change){at, address, policy, parameter};
}

void apply_changes(void)
{
    for (; now.changes_made < now.changes_given && changes[now.changes_made].at <= now.events; now.changes_made++) {
        struct change change = changes[now.changes_made];
        if (kind_at(change.address) == FOR_ARGUMENTS) {
            *word_at(change.address, true) = change.parameter;
        } else if (change.address) {
            peripheral_at(change.address)->policy = change.policy;
            peripheral_at(change.address)->parameter = change.parameter;
        } else {
            now.seed = mix(change.at, change.parameter);
            now.policy = change.policy;
            now.parameter = change.parameter;
        }
    }
}

struct peripheral *peripheral_at(uint32_t address)
{
    uint32_t slot = mix(address, 0) % REGISTERS;
    while (now.peripherals[slot].address && now.peripherals[slot].address != address)
        slot = (slot + 1) % REGISTERS;
    struct peripheral *found = &now.peripherals[slot];
    if (found->address)
        return found;
    if (now.peripheral_count >= REGISTERS * 7 / 8) {
        end(BUSY, 0);
        return found;
    }
    /* A real register would have given a valid pointer. */
    for (int i = 0; strict && i < LARGE_ANSWERS; i++)
        if (now.large_answers[i] && address - now.large_answers[i] + PAGE < 2 * PAGE)
            end(BAD_ACCESS, address);
    now.peripheral_count++;
    *found = (struct peripheral){address};
    return found;
}

static uint32_t mixed(uint32_t choice, uint32_t random) { return choice % 3 == 0 ? 0 : choice % 3 == 1 ? ~0u : random; }

uint32_t answer(uint32_t address)
{
    apply_changes();
    struct peripheral *it = peripheral_at(address);
    uint32_t choice = mix(mix(now.seed, address), it->reads++), random = mix(choice, 1);
    uint32_t policy = it->policy ? it->policy : now.policy, parameter = it->policy ? it->parameter : now.parameter;
    now.repeats = now.last_read == address ? now.repeats + 1 : 0;
    now.last_read = address;
    now.large_answers[now.events % LARGE_ANSWERS] = random >= LARGE ? random : 0;
    /* So that every polling loop ends. */
    switch (now.repeats >= LONGEST_POLL ? MIXED : policy) {
    case CONSTANT:
        return parameter;
    case READ_BACK:
        return it->written;
    case BELOW:
        return random % (parameter ? parameter : 1);
    case ONE_BIT:
        return 1u << random % 32;
    case TEXT:
        return choice % 8 == 0 ? '\r' : choice % 8 < 3 ? '0' + random % 10 : ' ' + random % 95;
    case RISING:
        return it->reads * parameter;
    case MOSTLY_ZERO:
        return choice % 8 ? 0 : mixed(choice / 8, random);
    case MOSTLY_READ_BACK:
        return choice % 4 ? it->written : mixed(choice / 4, random);
    default:
        return mixed(choice, random);
    }
}

/* The word of RAM that an address of the bit-band alias has a bit of. */
static uint32_t *aliased_word(uint32_t address, bool writing)
{
    return address - BIT_BAND < BIT_BAND_SIZE ? word_at(SRAM + (address - BIT_BAND) / 32, writing) : NULL;
}

uint64_t on_read(uc_engine *unused, uint64_t offset, unsigned width, void *start)
{
    uint32_t address = (uintptr_t)start + offset, *word = aliased_word(address, false), value;
    if (word)
        return *word >> address / 4 % 32 & 1;
    if (!read_system_register(address, width, &value))
        value = answer(address);
    value &= ~0u >> (32 - 8 * width);
    note(READ, address, value, width);
    return value;
}

void on_write(uc_engine *unused, uint64_t offset, unsigned width, uint64_t value, void *start)
{
    uint32_t address = (uintptr_t)start + offset, *word = aliased_word(address, true), bit = address / 4 % 32;
    if (word) {
        *word = (*word & ~(1u << bit)) | (value & 1) << bit;
        return;
    }
    apply_changes();
    peripheral_at(address)->written = value;
    now.last_read = 0;
    note(WRITE, address, value, width);
    write_system_register(address, width, value);
}
