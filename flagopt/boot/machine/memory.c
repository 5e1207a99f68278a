/* Memory. A page is filled when it is first used, and copied when it is first written after a snapshot. */
#include "machine.h"

enum { MAX_SEGMENTS = 1024 };

static struct page {
    uint8_t kind;
    bool filled, executed, written;
    uint32_t epoch; /* In which it was last copied. */
} pages[PAGES];

static struct segment {
    uint32_t address, size;
    uint8_t *bytes;
} segments[MAX_SEGMENTS];

static struct copy {
    uint32_t page, words[PAGE / 4];
} *undone;

static uint32_t *filled, filled_count, *written, written_count, segment_count, epoch = 1;
uint8_t *memory;
uint32_t pattern;

enum memory_kind kind_at(uint32_t address) { return pages[address / PAGE].kind; }

void declare_area(uint32_t start, uint32_t last, enum memory_kind kind)
{
    for (uint32_t page = start / PAGE; page <= last / PAGE; page++)
        pages[page].kind = kind;
}

void load_segment(uint32_t address, uint32_t size, FILE *file)
{
    uint8_t *bytes = malloc(size);
    if (segment_count == MAX_SEGMENTS || !bytes || fread(bytes, 1, size, file) != size)
        give_up("cannot load the image");
    segments[segment_count++] = (struct segment){address, size, bytes};
}

/* Firmware finds a ROM's functions through tables in it, so each of its words points into it again. */
static uint32_t rom_word(uint32_t address)
{
    uint32_t target = 0x1f000000 + (mix(address, 0) & 0x7ff0);
    return kind_at(target) == ROM ? target : 0;
}

static void first_contents(uint32_t page, uint32_t *words)
{
    uint64_t start = (uint64_t)page * PAGE;
    enum memory_kind kind = pages[page].kind;
    uint32_t plain = kind == RAM ? pattern : kind == EXTERNAL ? 0 : ~0u;
    for (uint32_t i = 0, at = start; i < PAGE / 4; i++, at += 4)
        words[i] = kind == ROM ? rom_word(at) : kind == FOR_ARGUMENTS ? argument_word(at) : plain;
    for (struct segment *each = segments; each < segments + segment_count; each++) {
        uint64_t from = each->address > start ? each->address : start, to = (uint64_t)each->address + each->size;
        to = to < start + PAGE ? to : start + PAGE;
        if (from < to)
            memcpy((uint8_t *)words + (from - start), each->bytes + (from - each->address), to - from);
    }
}

static uint32_t *words_of(uint32_t page) { return (uint32_t *)(memory + (uint64_t)page * PAGE); }

static void replace(uint32_t page, const uint32_t *words)
{
    if (pages[page].executed && memcmp(words_of(page), words, PAGE))
        require(uc_ctl_remove_cache(core, (uint64_t)page * PAGE, (uint64_t)(page + 1) * PAGE));
    memcpy(words_of(page), words, PAGE);
}

static bool prepare(uint32_t number, bool writing)
{
    struct page *page = &pages[number];
    if (page->kind < ROM || (writing && page->kind == FLASH))
        return false;
    if (!page->filled) {
        first_contents(number, words_of(number));
        page->filled = true;
        if (page->kind != FOR_ARGUMENTS) {
            MAKE_ROOM(filled, filled_count);
            filled[filled_count++] = number;
        }
    }
    if (!writing || page->epoch == epoch)
        return true;
    page->epoch = epoch;
    if (page->kind != FOR_ARGUMENTS) {
        MAKE_ROOM(undone, now.pages_undone);
        undone[now.pages_undone].page = number;
        memcpy(undone[now.pages_undone++].words, words_of(number), PAGE);
    }
    if (!page->written) {
        MAKE_ROOM(written, written_count);
        written[written_count++] = number;
        page->written = true;
    }
    return true;
}

uint32_t *word_at(uint32_t address, bool writing)
{
    return prepare(address / PAGE, writing) ? (uint32_t *)(memory + (address & ~3u)) : NULL;
}

/* Unicorn stores many times faster to a page that it may not execute. */
static bool on_first_access(uc_engine *unused, uint64_t address, uc_mem_type type, uc_tlb_entry *entry, void *nothing)
{
    struct page *page = &pages[address / PAGE];
    if (type == UC_MEM_FETCH) {
        if (page->kind != FLASH && page->kind != RAM)
            return false;
        page->executed = true;
    } else {
        clear_it_state();
    }
    if (page->kind != DEVICE && !prepare(address / PAGE, type == UC_MEM_WRITE)) {
        end(BAD_ACCESS, address);
        return false;
    }
    bool writable = page->kind == DEVICE || page->epoch == epoch;
    *entry = (uc_tlb_entry){address, UC_PROT_READ | (writable ? UC_PROT_WRITE : 0) | (page->executed ? UC_PROT_EXEC : 0)};
    return true;
}

void map_memory(void)
{
    uc_hook hook;
    memory = reserve_addresses();
    declare_area(ARGUMENTS, ARGUMENTS + ARGUMENTS_SIZE - 1, FOR_ARGUMENTS);
    declare_area(CALL_STACK_TOP - CALL_STACK_SIZE, CALL_STACK_TOP + PAGE - 1, RAM);
    require(uc_ctl_tlb_mode(core, UC_TLB_VIRTUAL));
    require(uc_hook_add(core, &hook, UC_HOOK_TLB_FILL, on_first_access, NULL, 1, 0));
    for (uint64_t page = 0, next; page < PAGES; page = next) {
        bool is_device = pages[page].kind <= DEVICE;
        for (next = page; next < PAGES && (pages[next].kind <= DEVICE) == is_device;)
            next++;
        uint64_t start = page * PAGE, size = (next - page) * PAGE;
        if (is_device)
            require(uc_mmio_map(core, start, size, on_read, (void *)start, on_write, (void *)start));
        else
            require(uc_mem_map_ptr(core, start, size, UC_PROT_ALL, memory + start));
    }
}

void refill_memory(uint32_t new_pattern)
{
    uint32_t words[PAGE / 4];
    pattern = new_pattern;
    for (uint32_t i = 0; i < filled_count; i++) {
        first_contents(filled[i], words);
        replace(filled[i], words);
    }
}

void begin_epoch(void)
{
    epoch++;
    require(uc_ctl_flush_tlb(core));
}

void undo_writes(uint32_t count, uint32_t kept)
{
    while (count-- > kept)
        replace(undone[count].page, undone[count].words);
}

void forget_arguments(void)
{
    for (uint32_t page = ARGUMENTS / PAGE; page < (ARGUMENTS + ARGUMENTS_SIZE) / PAGE; page++)
        pages[page].filled = false;
    begin_epoch();
}

bool argument_page_is_used(uint32_t address) { return pages[address / PAGE].filled; }

/* Of the pages that any run has written. */
void copy_memory(struct memory_copy *copy)
{
    if (copy->pages != written_count && !(copy->words = realloc(copy->words, (size_t)written_count * PAGE)))
        give_up("out of memory");
    for (copy->pages = 0; copy->pages < written_count; copy->pages++)
        memcpy(copy->words[copy->pages], words_of(written[copy->pages]), PAGE);
}

uint32_t changed_words(const struct memory_copy *copy, uint32_t *addresses, uint32_t *before, uint32_t room)
{
    uint32_t count = 0, first[PAGE / 4];
    for (uint32_t index = 0; index < written_count && count <= room; index++) {
        uint32_t *words = words_of(written[index]), *old = index < copy->pages ? copy->words[index] : first;
        if (old == first)
            first_contents(written[index], first);
        for (uint32_t i = memcmp(words, old, PAGE) ? 0 : PAGE / 4; i < PAGE / 4; i++) {
            if (words[i] != old[i] && count++ < room) {
                addresses[count - 1] = written[index] * PAGE + 4 * i;
                before[count - 1] = old[i];
            }
        }
    }
    return count;
}
