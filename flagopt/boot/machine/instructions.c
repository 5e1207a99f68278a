/* The little that the hooks need to know of a Thumb instruction. Each is decoded once. */
#include "machine.h"

enum { FARTHEST_EPILOGUE = 1024 };

static struct instruction *decoded[PAGES];

static uint16_t halfword(uint32_t address)
{
    uint32_t *word = word_at(address, false);
    return word ? *word >> 8 * (address & 2) : 0;
}

static uint32_t size_of(uint16_t first) { return first >= 0xe800 ? 4 : 2; }

static void set_access(struct instruction *it, int base, int32_t offset, bool loads)
{
    if (base == PC)
        return;
    it->traits |= ACCESSES | (loads ? 0 : STORES);
    it->base = base;
    it->constant = offset;
}

/* To save an instruction, compilers make a small frame by pushing argument registers, which they then never pop. */
static int padding_of_push(uint32_t address, uint16_t registers)
{
    for (uint32_t at = address; at - address < FARTHEST_EPILOGUE; at += size_of(halfword(at))) {
        uint16_t first = halfword(at), popped = first == 0xe8bd ? halfword(at + 2) : first;
        if (first == 0xe8bd || first == 0xf85d || (first & 0xfe00) == 0xbc00)
            return first != 0xf85d && popped & 15 ? 0 : 4 * __builtin_popcount(registers & 15);
    }
    return 0;
}

static void decode_narrow(struct instruction *it, uint32_t address, uint16_t code)
{
    int low = code >> 3 & 7, five = code >> 6 & 31;
    bool loads = code & 0x800;
    it->traits = COUNTS;
    if (code >= 0x40 && code < 0x1800) { /* A shift. */
        it->base = low;
    } else if (code >= 0x2800 && code < 0x4000) {
        it->constant = code & 255;
        it->traits |= code < 0x3000 || code >= 0x3800 ? COMPARES : 0;
    } else if ((code & 0xffc0) == 0x4280 || (code & 0xff00) == 0x4500) {
        it->traits |= COMPARES;
    } else if (code >= 0x4000 && code < 0x4400 && (code & 0xffc0) != 0x42c0) { /* Arithmetic, other than comparing. */
        it->base = low;
        it->index = code & 7;
    } else if ((code & 0xff87) == 0x4485 || (code & 0xff80) == 0xb080) {
        it->traits |= ALLOCATES;
    } else if ((code & 0xff87) == 0x4685) {
        it->traits |= SETS_SP;
    } else if (code >> 12 == 5) {
        set_access(it, low, 0, (code >> 9 & 7) > 2);
        it->index = code >> 6 & 7;
        it->traits |= code & 0x600 ? 0 : OF_A_WORD;
    } else if (code >> 12 >= 6 && code >> 12 <= 8) {
        set_access(it, low, five * (code >> 12 == 6 ? 4 : code >> 12 == 7 ? 1 : 2), loads);
        it->traits |= code >> 12 == 6 ? OF_A_WORD : 0;
    } else if (code >> 12 == 9) {
        set_access(it, SP, 4 * (code & 255), loads);
    } else if (code >> 12 == 12) {
        set_access(it, code >> 8 & 7, 0, loads);
    } else if ((code & 0xfe00) == 0xb400) {
        it->traits |= PUSHES;
        it->padding = code & 0x100 && code & 15 ? padding_of_push(address, code) : 0;
    } else if ((code & 0xffe0) == 0xb660) {
        it->traits |= UNMASKS;
    } else if ((code & 0xff00) == 0xbf00 && code & 15) {
        it->traits |= OPENS_IT;
    } else if (code == 0xbf10 || code == 0xbf20 || code == 0xbf30) {
        it->traits = HINT | (code == 0xbf10 ? 0 : WAITS);
    } else if (code >= 0xd000 && code < 0xde00) {
        it->traits |= BRANCHES;
        it->constant = 2 * (int8_t)code;
    } else if ((code & 0xf500) == 0xb100) {
        it->traits |= BRANCHES;
        it->constant = (code >> 3 & 0x40) | (code >> 2 & 0x3e);
    } else if ((code & 0xff00) == 0xba00) { /* It reverses bytes. */
        it->base = low;
    }
}

static uint32_t expanded(uint16_t high, uint16_t low)
{
    uint32_t twelve = (high & 0x400) << 1 | (low >> 4 & 0x700) | (low & 255), byte = low & 255;
    uint32_t repeats[] = {1, 0x00010001, 0x01000100, 0x01010101};
    if (high & 0x200)
        return twelve;
    return twelve < 0x400 ? byte * repeats[twelve >> 8] : (0x80 | byte) << (32 - (twelve >> 7));
}

static void decode_arithmetic(struct instruction *it, uint16_t high, uint16_t low)
{
    int operation = high >> 5 & 15, first = high & 15;
    bool immediate = high >= 0xf000, plain = immediate && high & 0x200, shifted = !immediate && low & 0x70f0;
    bool adds = plain ? operation == 0 || operation == 5 : operation == 8 || (operation >= 10 && operation <= 13);
    bool moves = plain ? operation == 2 || operation == 6 : operation == 2 && first == PC;
    if (immediate)
        it->constant = expanded(high, low);
    if (shifted || !(adds || moves)) {
        it->base = first == PC ? NO_REGISTER : first;
        it->index = immediate ? NO_REGISTER : low & 15;
    }
    it->traits = COUNTS | ((low >> 8 & 15) != SP ? 0 : first == SP ? ALLOCATES : SETS_SP);
    it->traits |= immediate && !plain && (low >> 8 & 15) == PC ? COMPARES : 0;
}

static void decode_wide(struct instruction *it, uint32_t address, uint16_t high, uint16_t low)
{
    int base = high & 15;
    bool loads = high & 0x10, pushes = base == SP && high & 0x20;
    if ((high & 0xfe00) == 0xf800) {
        bool by_byte = !(high & 0x80) && low & 0x800;
        int32_t offset = high & 0x80 ? low & 0xfff : by_byte && low & 0x400 ? low & 255 : 0;
        it->traits = COUNTS | (loads && low >> 12 == SP ? SETS_SP : base == SP && by_byte && low & 0x100 ? PUSHES : 0);
        set_access(it, base, by_byte && !(low & 0x200) ? -offset : offset, loads);
        it->traits |= high & 0x40 ? OF_A_WORD : 0;
        if (base != PC && !(high & 0x80) && !by_byte) {
            it->index = low & 15;
            it->shift = low >> 4 & 3;
        }
    } else if ((high & 0xfe00) == 0xe800 || ((high & 0xee00) == 0xec00 && (high & 0x1e0) != 0x40)) {
        bool has_offset = high & 0x100 && (high & 0x440) && !(high & 0x400 && high & 0x20);
        it->traits = (high & 0x400 ? 0 : COUNTS) | (pushes ? PUSHES : 0);
        set_access(it, base, has_offset ? (high & 0x80 ? 4 : -4) * (low & 255) : 0, loads);
        it->padding = high == 0xe92d && low & 0x4000 && low & 15 ? padding_of_push(address, low) : 0;
    } else if ((high & 0xfe00) == 0xea00 || ((high & 0xf800) == 0xf000 && !(low & 0x8000))) {
        decode_arithmetic(it, high, low);
    } else if ((high & 0xfff0) == 0xf380 && (low & 0xd000) == 0x8000) {
        int special = low & 255;
        it->traits = UNMASKS | (special == 8 || special == 9 || special == 20 ? SETS_SP : 0);
    } else if (high == 0xf3af && low >= 0x8001 && low <= 0x8003) {
        it->traits = HINT | (low == 0x8001 ? 0 : WAITS);
    } else if ((high & 0xf800) == 0xf000 && !(low & 0x5000) && (high & 0x380) != 0x380) {
        it->traits = COUNTS | BRANCHES;
        it->constant = -((high & 0x400) << 10) | (low & 0x800) << 8 | (low & 0x2000) << 5 | (high & 63) << 12 | (low & 0x7ff) << 1;
    } else if ((high & 0xf800) == 0xf000) {
        it->traits = COUNTS;
    }
}

struct instruction *instruction_at(uint32_t address)
{
    struct instruction **page = &decoded[address / PAGE];
    if (!*page && !(*page = calloc(PAGE / 2, sizeof **page)))
        give_up("out of memory");
    struct instruction *it = *page + address % PAGE / 2;
    uint32_t bits;
    memcpy(&bits, memory + address, sizeof bits);
    if (it->bits == bits && it->size)
        return it;
    uint16_t first = halfword(address);
    *it = (struct instruction){bits, 0, 0, size_of(first), NO_REGISTER, NO_REGISTER, 0, 0, it->seen, it->known, it->tolerated};
    if (it->size == 2)
        decode_narrow(it, address, first);
    else
        decode_wide(it, address, first, halfword(address + 2));
    return it;
}

uint32_t end_of_it_block(uint32_t address)
{
    int count = 4 - __builtin_ctz(halfword(address));
    for (address += 2; count--;)
        address += size_of(halfword(address));
    return address;
}

uint32_t compared_value(const struct instruction *it)
{
    if (!(it->traits & COMPARES))
        return 0;
    bool of_registers = it->size == 2 && it->bits & 0x4000;
    return of_registers ? read_register(register_name(it->bits >> 3 & (it->bits & 0x400 ? 15 : 7))) : it->constant;
}

uint32_t accessed_address(const struct instruction *it)
{
    uint32_t index = it->index == NO_REGISTER ? 0 : read_register(register_name(it->index));
    return read_register(register_name(it->base)) + (index << it->shift) + it->constant;
}
