/* The interrupt controller, and exception entry and return, which Unicorn leaves to its user. */
#include "machine.h"

#define SYSTEM 0xe000e000u
#define CYCLE_COUNT 0xe0001004u
enum {
    TICK_CONTROL = 0x010, TICK_RELOAD = 0x014, TICK_VALUE = 0x018,
    SET_ENABLE = 0x100, CLEAR_ENABLE = 0x180, SET_PENDING = 0x200, CLEAR_PENDING = 0x280, IRQ_PRIORITIES = 0x400,
    CONTROL_AND_STATE = 0xd04, VECTOR_TABLE = 0xd08, RESET_CONTROL = 0xd0c, SYSTEM_PRIORITIES = 0xd18,
    CACHE_SIZE = 0xd80, TRIGGER = 0xf00,
};
enum { IRQS = EXCEPTIONS - FIRST_IRQ, THREAD_PRIORITY = 256 };
enum { USES_PSP = 2, USES_FLOATS = 4 };                                 /* In CONTROL. */
enum { TO_PSP = 4, TO_THREAD = 8, NO_FLOATS = 16, REALIGNED = 1 << 9 }; /* In EXC_RETURN, and the stacked xPSR. */
enum { FRAME = 8, FLOAT_FRAME = 26, STACKED_PC = 6, STACKED_STATUS = 7, STACKED_FLOATS = 16 };

static const int stacked[] = {UC_ARM_REG_R0, UC_ARM_REG_R1, UC_ARM_REG_R2, UC_ARM_REG_R3, UC_ARM_REG_R12, UC_ARM_REG_LR};
uint32_t own_vector_table, vector_count;

static bool has(const uint32_t *set, uint32_t number) { return set[number / 32] >> number % 32 & 1; }

static void put(uint32_t *set, uint32_t number, bool value)
{
    if (number < EXCEPTIONS)
        set[number / 32] = (set[number / 32] & ~(1u << number % 32)) | (uint32_t)value << number % 32;
    now.may_interrupt = true;
}

static uint32_t *set_behind(uint32_t offset)
{
    bool in_range = offset >= SET_ENABLE && offset < CLEAR_PENDING + 0x80 && offset % 0x80 < IRQS / 32 * 4;
    return !in_range ? NULL : offset < SET_PENDING ? now.enabled : now.pending;
}

static uint8_t *priority_behind(uint32_t offset)
{
    if (offset - IRQ_PRIORITIES < IRQS - 3)
        return now.priorities + FIRST_IRQ + (offset - IRQ_PRIORITIES);
    return offset - SYSTEM_PRIORITIES < 12 ? now.priorities + 4 + (offset - SYSTEM_PRIORITIES) : NULL;
}

bool read_system_register(uint32_t address, uint32_t width, uint32_t *value)
{
    uint32_t offset = address - SYSTEM, *set = set_behind(offset);
    *value = 0;
    if (address == CYCLE_COUNT) {
        *value = ++peripheral_at(address)->reads * 100003;
    } else if (offset >= PAGE) {
        return false;
    } else if (set) {
        for (uint32_t bit = 0; bit < 32; bit++)
            *value |= (uint32_t)has(set, FIRST_IRQ + offset % 0x80 / 4 * 32 + bit) << bit;
    } else if (priority_behind(offset)) {
        memcpy(value, priority_behind(offset), width);
    } else if (offset == TICK_CONTROL) {
        *value = peripheral_at(address)->written | (peripheral_at(address)->reads++ & 1) << 16;
    } else if (offset == TICK_VALUE) {
        uint32_t period = (peripheral_at(SYSTEM + TICK_RELOAD)->written & 0xffffff) + 1;
        *value = mix(now.seed, peripheral_at(address)->reads++) % period;
    } else if (offset == CONTROL_AND_STATE) {
        *value = now.depth ? now.active[now.depth - 1] : 0;
    } else if (offset == VECTOR_TABLE) {
        *value = now.vector_table;
    } else if (offset != CACHE_SIZE) {
        *value = peripheral_at(address)->written;
    }
    return true;
}

void write_system_register(uint32_t address, uint32_t width, uint32_t value)
{
    uint32_t offset = address - SYSTEM, *set = set_behind(offset);
    if (set) {
        for (uint32_t bit = 0; bit < 32; bit++)
            if (value >> bit & 1)
                put(set, FIRST_IRQ + offset % 0x80 * 8 + bit, !(offset & 0x80));
    } else if (priority_behind(offset)) {
        value &= 0xf0f0f0f0; /* Most chips have four bits of priority, and an RTOS counts them. */
        memcpy(priority_behind(offset), &value, width);
    } else if (offset == TICK_CONTROL) {
        put(now.enabled, SYSTICK, (value & 3) == 3);
    } else if (offset == CONTROL_AND_STATE) {
        if (value & 3 << 27)
            put(now.pending, PENDSV, value & 1 << 28);
        if (value & 3 << 25)
            put(now.pending, SYSTICK, value & 1 << 26);
    } else if (offset == VECTOR_TABLE) {
        now.vector_table = value;
    } else if (offset == RESET_CONTROL && value >> 16 == 0x05fa && value & 5) {
        end(RESET, 0);
    } else if (offset == TRIGGER) {
        put(now.pending, FIRST_IRQ + value % 512, true);
    }
}

static uint32_t handler_in(uint32_t table, uint32_t number)
{
    uint32_t *entry = kind_at(table) == FLASH || kind_at(table) == RAM ? word_at(table + 4 * number, false) : NULL;
    return entry && *entry & 1 && (kind_at(*entry) == FLASH || kind_at(*entry) == RAM) ? *entry : 0;
}

/* A chip may show the image's own table at another address, which the firmware then names. */
static uint32_t handler_of(uint32_t number)
{
    uint32_t handler = now.vector_table == own_vector_table ? 0 : handler_in(now.vector_table, number);
    return handler ? handler : number < vector_count ? handler_in(own_vector_table, number) : 0;
}

static uint32_t running_priority(void)
{
    uint32_t priority = THREAD_PRIORITY;
    for (uint32_t i = 0; i < now.depth; i++)
        if (now.priorities[now.active[i]] < priority)
            priority = now.priorities[now.active[i]];
    return priority;
}

/* The seed's answer at the address of an exception's number says how likely that one is. Zero rules it out. */
bool raise_interrupt(void)
{
    uint32_t chosen = 0, best = 0, limit = running_priority();
    apply_changes();
    for (uint32_t number = SYSTICK; number < EXCEPTIONS; number++) {
        if (!has(now.enabled, number) || has(now.pending, number) || now.priorities[number] >= limit)
            continue;
        struct peripheral *it = peripheral_at(number);
        uint32_t weight = it->policy ? it->parameter : 1, draw = mix(mix(now.seed, number), it->reads++) >> 16;
        if (handler_of(number) && weight * (draw + 1) > best) {
            best = weight * (draw + 1);
            chosen = number;
        }
    }
    if (chosen) {
        put(now.pending, chosen, true);
        note(INTERRUPT, chosen, 0, 0);
    }
    return chosen;
}

uint32_t exception_due(void)
{
    uint32_t any = 0, chosen = 0;
    for (int i = 0; i < EXCEPTIONS / 32; i++)
        any |= now.pending[i];
    if (!any || read_register(UC_ARM_REG_PRIMASK) || read_register(UC_ARM_REG_FAULTMASK))
        return 0;
    uint32_t limit = running_priority(), base = read_register(UC_ARM_REG_BASEPRI);
    if (base && base < limit)
        limit = base;
    for (uint32_t number = PENDSV; number < EXCEPTIONS; number++) {
        if (has(now.pending, number) && (number < FIRST_IRQ || has(now.enabled, number)) && now.priorities[number] < limit) {
            limit = now.priorities[number];
            chosen = number;
        }
    }
    return chosen;
}

static bool copy_frame(uint32_t *frame, uint32_t address, uint32_t count, bool writing)
{
    for (uint32_t i = 0; i < count; i++) {
        uint32_t *word = word_at(address + 4 * i, writing);
        if (!word) {
            end(BAD_ACCESS, address);
            return false;
        }
        *(writing ? word : frame + i) = writing ? frame[i] : *word;
    }
    return true;
}

/* Unicorn swaps the stack pointers by itself when IPSR changes between zero and a number. */
void enter_exception(uint32_t number)
{
    uint32_t frame[FLOAT_FRAME] = {0}, control = read_register(UC_ARM_REG_CONTROL), sp = read_register(UC_ARM_REG_SP);
    uint32_t count = control & USES_FLOATS ? FLOAT_FRAME : FRAME, handler = handler_of(number);
    if (now.in_call || !handler || now.depth == EXCEPTIONS) {
        end(now.in_call ? BLOCKED : BAD_JUMP, 0);
        return;
    }
    for (int i = 0; i < STACKED_PC; i++)
        frame[i] = read_register(stacked[i]);
    frame[STACKED_PC] = now.pc;
    frame[STACKED_STATUS] = read_register(UC_ARM_REG_XPSR) | (sp & 4 ? REALIGNED : 0);
    for (int i = 0; count == FLOAT_FRAME && i <= STACKED_FLOATS; i++)
        frame[FRAME + i] = read_register(i < STACKED_FLOATS ? UC_ARM_REG_S0 + i : UC_ARM_REG_FPSCR);
    sp = (sp & ~4u) - 4 * count;
    if (!copy_frame(frame, sp, count, true))
        return;
    write_register(UC_ARM_REG_SP, sp);
    stack_reached(sp);
    uint32_t back = now.depth ? 0 : TO_THREAD | (control & USES_PSP ? TO_PSP : 0);
    write_register(UC_ARM_REG_LR, 0xffffffe1 | back | (count == FRAME ? NO_FLOATS : 0));
    write_register(UC_ARM_REG_IPSR, number);
    write_register(UC_ARM_REG_CONTROL, control & ~(USES_PSP | USES_FLOATS));
    stack_switched();
    put(now.pending, number, false);
    now.active[now.depth++] = number;
    now.pc = handler & ~1u;
}

/* Unicorn lets only a thread choose its stack, and only a privileged one. */
static void return_to_thread(uint32_t control, bool to_psp)
{
    write_register(UC_ARM_REG_CONTROL, 0);
    write_register(UC_ARM_REG_IPSR, 0);
    write_register(UC_ARM_REG_CONTROL, (control & ~USES_PSP) | (to_psp ? USES_PSP : 0));
}

void return_from_exception(uint32_t how)
{
    uint32_t frame[FLOAT_FRAME], count = how & NO_FLOATS ? FRAME : FLOAT_FRAME;
    uint32_t control = (read_register(UC_ARM_REG_CONTROL) & ~USES_FLOATS) | (count == FRAME ? 0 : USES_FLOATS);
    if (how & TO_THREAD || now.depth == 1) {
        now.depth = 0;
        return_to_thread(control, how & TO_PSP);
    } else {
        write_register(UC_ARM_REG_CONTROL, control);
        write_register(UC_ARM_REG_IPSR, now.active[--now.depth - 1]);
    }
    uint32_t sp = read_register(UC_ARM_REG_SP);
    if (!copy_frame(frame, sp, count, false))
        return;
    for (int i = 0; i < STACKED_PC; i++)
        write_register(stacked[i], frame[i]);
    for (int i = 0; count == FLOAT_FRAME && i <= STACKED_FLOATS; i++)
        write_register(i < STACKED_FLOATS ? UC_ARM_REG_S0 + i : UC_ARM_REG_FPSCR, frame[FRAME + i]);
    write_register(UC_ARM_REG_APSR_NZCVQG, frame[STACKED_STATUS]);
    write_register(UC_ARM_REG_SP, sp + 4 * count + (frame[STACKED_STATUS] & REALIGNED ? 4 : 0));
    stack_switched();
    now.pc = frame[STACKED_PC] & ~1u;
    now.may_interrupt = true;
}
