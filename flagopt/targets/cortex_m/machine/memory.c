/* The memory map, which follows the program's own sections. Whatever else it touches is a fault. */
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "machine.h"

enum { PAGE = 4096, MAX_AREAS = 256, NONE = 0, FLASH, RAM, CODE_IN_RAM };
#define PAGES (1u << 20)
#define SRAM_START 0x20000000u
#define PERIPHERALS_START 0x40000000u
/* A project's own allocator may use the RAM between its last section and the end of the region. */
#define SPARE_RAM (4u << 20)

static struct area {
    uint32_t start, size;
    int kind;
} areas[MAX_AREAS];
static int area_count;
static uint8_t kinds[PAGES];
static uint8_t *memory;
uint32_t heap_end = HEAP_START;

static void mark(uint64_t start, uint64_t size, int kind)
{
    for (uint64_t page = start / PAGE; page * PAGE < start + size && page < PAGES; page++)
        if (kinds[page] < kind)
            kinds[page] = kind;
}

static void add_spare_ram(uint32_t after)
{
    uint64_t page = after / PAGE;
    for (; page * PAGE < (uint64_t)after + SPARE_RAM && page < PAGES; page++) {
        if (kinds[page] == FLASH || page == PERIPHERALS_START / PAGE)
            break;
        kinds[page] = RAM;
    }
}

static bool on_bad_access(uc_engine *unused, uc_mem_type type, uint64_t address, int size, int64_t value, void *nothing)
{
    if (type == UC_MEM_FETCH_UNMAPPED || type == UC_MEM_FETCH_PROT)
        finish("jump", end_of_current_block() - 2, address);
    const char *how = type == UC_MEM_WRITE_PROT ? "flash-write" : type == UC_MEM_WRITE_UNMAPPED ? "write" : "read";
    finish(how, read_register(UC_ARM_REG_PC), address);
}

/* Unicorn stores many times faster to a page that holds no code and has no hook. */
static bool on_first_access(uc_engine *unused, uint64_t page, uc_mem_type type, uc_tlb_entry *entry, void *nothing)
{
    uint8_t *kind = &kinds[page / PAGE];
    if (type != UC_MEM_FETCH)
        clear_it_state();
    else if (*kind == RAM)
        *kind = CODE_IN_RAM;
    *entry = (uc_tlb_entry){page, *kind == RAM ? UC_PROT_READ | UC_PROT_WRITE : UC_PROT_ALL};
    return true;
}

static void map_areas(void)
{
    uc_hook hook;
    require(uc_ctl_tlb_mode(core, UC_TLB_VIRTUAL));
    require(uc_hook_add(core, &hook, UC_HOOK_TLB_FILL, on_first_access, NULL, 1, 0));
    for (uint32_t page = 0, end; page < PAGES; page = end) {
        for (end = page; end < PAGES && kinds[end] == kinds[page];)
            end++;
        if (kinds[page] != RAM)
            require(uc_hook_add(core, &hook, UC_HOOK_MEM_INVALID, on_bad_access, NULL, (uint64_t)page * PAGE,
                                (uint64_t)end * PAGE - 1));
        if (kinds[page] == NONE)
            continue;
        if (area_count == MAX_AREAS)
            give_up("the program's sections lie in too many places");
        struct area area = areas[area_count++] = (struct area){page * PAGE, (end - page) * PAGE, kinds[page]};
        int rights = area.kind == RAM ? UC_PROT_ALL : UC_PROT_READ | UC_PROT_EXEC;
        require(uc_mem_map_ptr(core, area.start, area.size, rights, memory + area.start));
    }
}

/* Where a section is stored, which for one that start-up code copies is not where it runs. */
static uint32_t load_address(const uint8_t *file, const Elf32_Shdr *section)
{
    const Elf32_Ehdr *header = (const void *)file;
    const Elf32_Phdr *segment = (const void *)(file + header->e_phoff);
    for (int i = 0; i < header->e_phnum; i++, segment++)
        if (segment->p_type == PT_LOAD && section->sh_offset - segment->p_offset < segment->p_filesz)
            return segment->p_paddr + section->sh_offset - segment->p_offset;
    return section->sh_addr;
}

static const uint8_t *open_program(const char *path)
{
    struct stat status;
    int descriptor = open(path, O_RDONLY);
    if (descriptor < 0 || fstat(descriptor, &status) || status.st_size < (off_t)sizeof(Elf32_Ehdr))
        give_up("cannot read the program");
    const Elf32_Ehdr *header = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (header == MAP_FAILED || memcmp(header, ELFMAG "\1\1", 6) || header->e_machine != EM_ARM)
        give_up("the program is not a little-endian ELF file for 32-bit ARM");
    return (const uint8_t *)header;
}

/* Each section is put where it runs, so the start-up code has nothing to copy or to zero. */
uint32_t load_program(const char *path)
{
    const uint8_t *file = open_program(path);
    const Elf32_Ehdr *header = (const void *)file;
    const Elf32_Shdr *first = (const void *)(file + header->e_shoff), *end = first + header->e_shnum;
    memory = reserve_addresses();
    for (const Elf32_Shdr *section = first; section < end; section++) {
        if (!(section->sh_flags & SHF_ALLOC) || !section->sh_size)
            continue;
        uint32_t start = section->sh_addr, size = section->sh_size;
        uint32_t stored = section->sh_type == SHT_NOBITS ? start : load_address(file, section);
        bool in_sram = start >= SRAM_START && start < PERIPHERALS_START;
        /* Tables of constructors are marked writable, and so is any section of code that holds one. */
        bool is_code = section->sh_flags & SHF_EXECINSTR || section->sh_type > SHT_NOBITS;
        bool is_data = section->sh_flags & SHF_WRITE && !is_code;
        mark(start, size, in_sram || is_data || stored != start ? RAM : FLASH);
        if (section->sh_type == SHT_NOBITS)
            continue;
        mark(stored, size, FLASH);
        memcpy(memory + stored, file + section->sh_offset, size);
        memcpy(memory + start, file + section->sh_offset, size);
    }
    for (const Elf32_Shdr *section = first; section < end; section++)
        if (section->sh_flags & SHF_ALLOC && section->sh_size && kinds[section->sh_addr / PAGE] == RAM)
            add_spare_ram(section->sh_addr + section->sh_size);
    mark(HEAP_START, HEAP_SIZE, RAM);
    mark(STACK_TOP - STACK_SIZE, STACK_SIZE, RAM);
    map_areas();
    return header->e_entry;
}

void *host_address(uint32_t address, uint32_t size, bool writing)
{
    for (uint64_t page = address / PAGE; page * PAGE < (uint64_t)address + size; page++)
        if (page >= PAGES || kinds[page] < (writing ? RAM : FLASH))
            return NULL;
    return memory + address;
}

bool in_flash(uint32_t address) { return kinds[address / PAGE] == FLASH; }

void watch_flash_reads(uc_cb_hookmem_t watcher)
{
    uc_hook hook;
    for (struct area *area = areas; area < areas + area_count; area++)
        if (area->kind == FLASH)
            require(uc_hook_add(core, &hook, UC_HOOK_MEM_READ, watcher, NULL, (uint64_t)area->start,
                                (uint64_t)area->start + area->size - 1));
}

uint64_t memory_digest(void)
{
    uint64_t digest = 0;
    for (struct area *area = areas; area < areas + area_count; area++) {
        uint32_t size = area->start == HEAP_START ? heap_end - HEAP_START + 7 : area->size;
        const uint64_t *words = (const void *)(memory + area->start);
        for (uint32_t i = 0; area->kind == RAM && i < size / 8; i++)
            digest = (digest ^ digest >> 29 ^ words[i]) * 0x9e3779b97f4a7c15u;
    }
    return digest;
}
