/* Usage: machine CORE < COMMANDS > REPORTS
 *
 * Both are 32-bit words. A command is its number and its operands, in the order in which `obey` takes them.
 */
#include "machine.h"

enum command { AREA, LOAD, START, VARIABLE, KNOWN, TOLERATE, RESET_CORE, CHANGE, CALL, RUN, SAVE, RESTORE, REPORT };
/* PROBE gives no events or coverage. NEWS gives no events, and what it covers is known from then on. */
enum report { PROBE, NEWS, EVERYTHING };

static struct snapshot {
    struct state state;
    uc_context *context;
} *snapshots;

static uint32_t depth, contexts;

static uint32_t take(void)
{
    uint32_t word;
    if (fread(&word, sizeof word, 1, stdin) != 1)
        give_up("a command is cut short");
    return word;
}

static void give(const void *items, uint32_t count, size_t size)
{
    if (fwrite(&count, sizeof count, 1, stdout) != 1 || (count && fwrite(items, size, count, stdout) != count))
        give_up("cannot write the report");
}

static void save(void)
{
    MAKE_ROOM(snapshots, depth);
    if (depth == contexts)
        require(uc_context_alloc(core, &snapshots[contexts++].context));
    snapshots[depth].state = now;
    require(uc_context_save(core, snapshots[depth++].context));
    begin_epoch();
}

static void restore(void)
{
    struct snapshot *snapshot = &snapshots[--depth];
    for (uint32_t i = snapshot->state.covered; i < now.covered; i++)
        instruction_at(coverage[i].address)->seen = false;
    undo_writes(now.pages_undone, snapshot->state.pages_undone);
    now = snapshot->state;
    require(uc_context_restore(core, snapshot->context));
    begin_epoch();
}

static void reset_core(void)
{
    refill_memory(take());
    phase = take();
    for (int i = 0; i < SP; i++)
        write_register(register_name(i), pattern);
    write_register(UC_ARM_REG_SP, stack_top);
    write_register(UC_ARM_REG_LR, RETURN_ADDRESS | 1);
    stack_switched();
    now.vector_table = own_vector_table;
    now.pc = *word_at(own_vector_table + 4, false) & ~1u;
}

/* Code counts as covered only if an event came after it that can be compared. */
static void report(uint32_t first, enum report wanted)
{
    static struct coverage *news;
    uint32_t count = 0, pointers = 0, sound_events = now.events - (now.ending >= BUSY);
    for (uint32_t i = depth ? snapshots[depth - 1].state.covered : 0; wanted != PROBE && i < now.covered; i++) {
        struct instruction *instruction = instruction_at(coverage[i].address);
        if (!instruction->known && coverage[i].event < sound_events && sound_events > first) {
            MAKE_ROOM(news, count);
            news[count++] = coverage[i];
            instruction->known = wanted == NEWS;
        }
    }
    for (int i = 0; now.in_call && i < 4; i++)
        pointers |= argument_page_is_used(ARGUMENTS + i * PAGE) << i;
    uint64_t effort = now.effort - (depth ? snapshots[depth - 1].state.effort : 0);
    uint32_t summary[] = {now.events, now.ending, effort < UINT32_MAX ? effort : UINT32_MAX, pointers};
    bool all = wanted == EVERYTHING;
    give(summary, sizeof summary / sizeof *summary, sizeof *summary);
    give(events + first, all && now.events > first ? now.events - first : 0, sizeof *events);
    give(news, count, sizeof *news);
    give(now.stacks, all && !now.in_call ? now.stack_count : 0, sizeof *now.stacks);
    give(loaded_arguments, all && now.in_call ? loaded_count : 0, sizeof *loaded_arguments);
}

static void obey(enum command command, const char *architecture)
{
    static const int operand_counts[] = {3, 2, 5, 2, 1, 1, 0, 4, 7, 3, 0, 0, 2};
    uint32_t operands[7];
    if (command > REPORT)
        give_up("unknown command");
    for (int i = 0; i < operand_counts[command]; i++)
        operands[i] = take();
    switch (command) {
    case AREA:
        return declare_area(operands[0], operands[1], operands[2]);
    case LOAD:
        load_segment(operands[0], operands[1], stdin);
        for (uint32_t size = operands[1]; size % 4; size++)
            getchar();
        return;
    case START:
        own_vector_table = operands[0];
        vector_count = operands[1];
        stack_top = operands[2];
        moved_stack_top = operands[3];
        strict = operands[4];
        map_memory();
        return start_running(!strcmp(architecture, "v8.1"));
    case VARIABLE:
        return declare_variable(operands[0], operands[1]);
    case KNOWN:
        instruction_at(operands[0])->known = true;
        return;
    case TOLERATE:
        instruction_at(operands[0])->tolerated = true;
        return;
    case RESET_CORE:
        return reset_core();
    case CHANGE:
        return give_change(operands[0], operands[1], operands[2], operands[3]);
    case CALL:
        return begin_call(operands[0], operands[1], operands[2], operands + 3);
    case RUN:
        apply_changes();
        return run(operands[0], operands[1], operands[2]);
    case SAVE:
        return save();
    case RESTORE:
        return restore();
    case REPORT:
        return report(operands[0], operands[1]);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2)
        give_up("usage: machine CORE < COMMANDS > REPORTS");
    open_core(argv[1]);
    for (uint32_t command; fread(&command, sizeof command, 1, stdin) == 1;)
        obey(command, argv[1]);
    if (fflush(stdout))
        give_up("cannot write the report");
}
