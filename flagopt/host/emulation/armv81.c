/* The instructions that Armv8.1-M adds for ordinary code, which Unicorn lacks: loops, and conditional selects. */
#include "core.h"

enum { ZERO_REGISTER = 15 };

static uint32_t operand(int number) { return number == ZERO_REGISTER ? 0 : read_register(register_name(number)); }

static bool holds(int condition)
{
    uint32_t flags = read_register(UC_ARM_REG_XPSR);
    bool n = flags >> 31, z = flags >> 30 & 1, c = flags >> 29 & 1, v = flags >> 28 & 1;
    bool even[] = {z, c, n, v, c && !z, n == v, n == v && !z, true};
    return even[condition / 2] != (condition & 1);
}

/* CSEL, CSINC, CSINV and CSNEG. */
static void select_conditionally(uint16_t high, uint16_t low)
{
    uint32_t other = operand(low & 15), otherwise[] = {other, other + 1, ~other, -other};
    write_register(register_name(low >> 8 & 15), holds(low >> 4 & 15) ? operand(high & 15) : otherwise[low >> 12 & 3]);
}

bool run_armv81_instruction(void)
{
    uint32_t pc = read_register(UC_ARM_REG_PC), next = pc + 4, count = read_register(UC_ARM_REG_LR);
    uint16_t code[2];
    if (uc_mem_read(core, pc, code, sizeof code) != UC_ERR_OK)
        return false;
    uint16_t high = code[0], low = code[1];
    uint32_t distance = (low & 0x7fe) << 1 | (low >> 10 & 2);
    bool starts_loop = (high & 0xfff0) == 0xf040, has_label = (low & 0xf001) == 0xc001;
    if ((high & 0xfff0) == 0xea50 && (low & 0xc000) == 0x8000) {
        select_conditionally(high, low);
    } else if (starts_loop && (low == 0xe001 || has_label)) { /* DLS and WLS. */
        if (has_label && !operand(high & 15))
            next += distance;
        else
            write_register(UC_ARM_REG_LR, operand(high & 15));
    } else if (high == 0xf00f && has_label) { /* LE with a count. */
        if (count > 1) {
            write_register(UC_ARM_REG_LR, count - 1);
            next -= distance;
        }
    } else if (high == 0xf02f && has_label) { /* LE without one. */
        next -= distance;
    } else {
        return false;
    }
    write_register(UC_ARM_REG_PC, next | 1);
    return true;
}
