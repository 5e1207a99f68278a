#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core.h"

enum { BROKEN = 125, TRANSLATION_BUFFER = 64 << 20 };

static const struct {
    const char *name;
    int model;
} models[] = {
    {"v6", UC_CPU_ARM_CORTEX_M0},     {"v7", UC_CPU_ARM_CORTEX_M3},       {"v7e", UC_CPU_ARM_CORTEX_M4},
    {"v7e-dp", UC_CPU_ARM_CORTEX_M7}, {"v8-base", UC_CPU_ARM_CORTEX_M33}, {"v8", UC_CPU_ARM_CORTEX_M33},
    {"v8.1", UC_CPU_ARM_CORTEX_M7}, /* The only one with double precision. */
};

uc_engine *core;

static int model_named(const char *name)
{
    for (size_t i = 0; i < sizeof models / sizeof *models; i++)
        if (!strcmp(name, models[i].name))
            return models[i].model;
    give_up("unknown core");
}

void open_core(const char *architecture)
{
    /* UC_MODE_MCLASS would force a Cortex-M33. */
    require(uc_open(UC_ARCH_ARM, UC_MODE_THUMB, &core));
    require(uc_ctl_set_cpu_model(core, model_named(architecture)));
    require(uc_ctl_set_tcg_buffer_size(core, TRANSLATION_BUFFER));
}

int register_name(int number)
{
    return number == 13 ? UC_ARM_REG_SP : number == 14 ? UC_ARM_REG_LR : UC_ARM_REG_R0 + number;
}

uint32_t read_register(int name)
{
    uint32_t value = 0;
    uc_reg_read(core, name, &value);
    return value;
}

void write_register(int name, uint32_t value) { require(uc_reg_write(core, name, &value)); }

/* Before a hook on a load or a store, Unicorn sets the IT state to that of the instruction, and leaves it so.
 * The next block would then be taken for the rest of an IT block. In the middle of a block it must be zero.
 */
void clear_it_state(void) { write_register(UC_ARM_REG_EPSR, THUMB_STATE); }

uint8_t *reserve_addresses(void)
{
    void *memory = mmap(NULL, 1ull << 32, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        give_up("cannot reserve 4 GiB of addresses");
    return memory;
}

void give_up(const char *why)
{
    fprintf(stderr, "%s\n", why);
    exit(BROKEN);
}

void require(uc_err result)
{
    if (result != UC_ERR_OK)
        give_up(uc_strerror(result));
}
