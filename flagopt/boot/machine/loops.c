/* Two kinds of loop that touch no peripheral.
 *
 * An idle loop comes back to the same registers and memory, so only an interrupt can end it. Every build of a
 * firmware gets there after the same accesses, which is why interrupts are raised nowhere else but at a wait.
 * A delay loop does nothing but count. Its rounds are skipped, and added up.
 */
#include "machine.h"

enum { FIRST_LOOK = 48, LONGEST_ROUND = 48, MAX_COUNTERS = 4, MAX_READS = 16, LAST_ROUNDS = 3, COST_OF_A_LOOK = 500 };

struct registers {
    uint32_t core[PC];
};

static struct {
    enum { PAUSED, COMPARING_REGISTERS, COMPARING_MEMORY, DUE } step;
    uint32_t next_look, head, steps, steps_left, returns_left, read_count, reads[MAX_READS], values[MAX_READS];
    struct registers first;
    struct memory_copy memory;
} idle;

static struct {
    bool looking;
    uint32_t next_look, head, round, length, step;
    struct registers seen[2][LONGEST_ROUND];
    const struct instruction *instructions[LONGEST_ROUND];
    struct memory_copy memory;
} delay;

static uint32_t executed; /* Since the last event. */
uint32_t phase;

void forget_loops(void)
{
    executed = 0;
    idle.step = PAUSED;
    delay.looking = false;
    idle.next_look = delay.next_look = FIRST_LOOK;
}

static void read_registers(struct registers *to)
{
    for (int i = 0; i < PC; i++)
        to->core[i] = read_register(register_name(i));
}

static bool is_unchanged(const struct registers *first)
{
    for (int i = 0; i < PC; i++)
        if (first->core[i] != read_register(register_name(i)))
            return false;
    return true;
}

/* A variable that the last idle loop read, and that has changed since. */
uint32_t variable_that_woke(void)
{
    for (uint32_t i = 0; i < idle.read_count; i++)
        if (*word_at(idle.reads[i], false) != idle.values[i])
            return idle.reads[i];
    return 0;
}

static void note_read(const struct instruction *instruction)
{
    uint32_t address = accessed_address(instruction);
    if (instruction->base != SP && kind_at(address) == RAM && idle.read_count < MAX_READS) {
        idle.reads[idle.read_count] = address;
        idle.values[idle.read_count++] = *word_at(address, false);
    }
}

static void pause_idle(void)
{
    idle.step = PAUSED;
    idle.next_look = 2 * executed;
}

static void follow_idle(uint32_t pc, const struct instruction *instruction)
{
    if (idle.step == DUE) {
        if (!idle.steps_left-- && (now.in_call || !raise_interrupt()))
            end(now.in_call ? BLOCKED : STUCK, 0);
        return;
    }
    idle.steps++;
    if (idle.step == COMPARING_MEMORY && (instruction->traits & (ACCESSES | STORES)) == ACCESSES)
        note_read(instruction);
    if (pc != idle.head || !is_unchanged(&idle.first)) {
        if (!idle.steps_left-- || (pc == idle.head && !idle.returns_left--))
            pause_idle();
    } else if (idle.step == COMPARING_REGISTERS) {
        copy_memory(&idle.memory);
        now.effort += COST_OF_A_LOOK;
        idle.step = COMPARING_MEMORY;
        idle.steps_left = idle.returns_left = idle.steps;
        idle.steps = idle.read_count = 0;
    } else if (changed_words(&idle.memory, NULL, NULL, 0)) {
        pause_idle();
    } else {
        /* Where in the loop an interrupt arrives is chance, so the reference is tried with several phases. */
        idle.step = DUE;
        idle.steps_left = phase ? mix(phase, now.events) % idle.steps : 0;
    }
}

/* What every value that changes gains in a round, or 0 if they differ in that, or if an address changes. */
static int32_t common_stride(void)
{
    int32_t stride = 0;
    for (uint32_t step = 0; step < delay.length; step++) {
        for (int i = 0; i < PC; i++) {
            int32_t gain = delay.seen[1][step].core[i] - delay.seen[0][step].core[i];
            if (gain && ((stride && gain != stride) || i == delay.instructions[step]->base || i == delay.instructions[step]->index))
                return 0;
            stride = gain ? gain : stride;
        }
    }
    return stride;
}

static uint32_t rounds_until(uint32_t bound, int32_t stride, uint32_t rounds)
{
    for (uint32_t step = 0; step < delay.length; step++) {
        for (int i = 0; i < PC; i++) {
            uint32_t value = delay.seen[1][step].core[i];
            if (value == delay.seen[0][step].core[i])
                continue;
            uint32_t distance = stride > 0 ? (bound - value) / stride : (value - bound) / -(uint32_t)stride;
            rounds = distance < rounds ? distance : rounds;
        }
    }
    return rounds;
}

/* Until a counter meets anything that it could be compared with, or wraps. */
static uint32_t safe_rounds(int32_t stride)
{
    uint32_t rounds = UINT32_MAX, edges[] = {0, 0x80, 0x100, 0x8000, 0x10000, 0x80000000};
    for (size_t i = 0; i < sizeof edges / sizeof *edges; i++)
        rounds = rounds_until(edges[i], stride, rounds);
    for (uint32_t step = 0; step < delay.length; step++) {
        const struct instruction *instruction = delay.instructions[step];
        if (instruction->constant && !(instruction->traits & (ACCESSES | BRANCHES)))
            rounds = rounds_until(instruction->constant, stride, rounds_until(-instruction->constant, stride, rounds));
        for (int i = 0; i < PC; i++) {
            uint32_t value = delay.seen[1][step].core[i];
            bool is_new = !step || value != delay.seen[1][step - 1].core[i];
            if (is_new && value == delay.seen[0][step].core[i])
                rounds = rounds_until(value, stride, rounds);
        }
    }
    return rounds > LAST_ROUNDS ? rounds - LAST_ROUNDS : 0;
}

static uint32_t saturated(uint64_t value) { return value < UINT32_MAX ? value : UINT32_MAX; }

static bool skip_rounds(void)
{
    uint32_t addresses[MAX_COUNTERS], before[MAX_COUNTERS], stride = common_stride();
    uint32_t count = stride ? changed_words(&delay.memory, addresses, before, MAX_COUNTERS) : 0;
    if (!stride || count > MAX_COUNTERS)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t gain = *word_at(addresses[i], false) - before[i];
        if (gain != stride && gain != stride << 8 && gain != stride << 16 && gain != stride << 24)
            return false;
    }
    struct registers head;
    read_registers(&head);
    for (int i = 0; i < PC; i++)
        if (head.core[i] - delay.seen[1][0].core[i] != delay.seen[1][0].core[i] - delay.seen[0][0].core[i])
            return false;
    uint32_t rounds = safe_rounds(stride);
    for (uint32_t i = 0; i < count; i++)
        *word_at(addresses[i], true) += rounds * (*word_at(addresses[i], false) - before[i]);
    for (int i = 0; i < PC; i++)
        write_register(register_name(i), head.core[i] + rounds * (head.core[i] - delay.seen[1][0].core[i]));
    now.rounds = saturated((uint64_t)now.rounds + rounds);
    now.instructions = saturated(now.instructions + (uint64_t)rounds * delay.length);
    return true;
}

/* One round is watched for its instructions, and a second for what changes. */
static void follow_delay(uint32_t pc, const struct instruction *instruction)
{
    if (pc == delay.head && delay.step) {
        bool skipped = delay.round == 1 && delay.step == delay.length && skip_rounds();
        if (delay.round++) {
            delay.looking = false;
            delay.next_look = skipped ? executed + 2 * LAST_ROUNDS * delay.length : 2 * executed;
            return;
        }
        delay.length = delay.step;
        delay.step = 0;
        copy_memory(&delay.memory);
        now.effort += COST_OF_A_LOOK;
    }
    bool repeats = !delay.round || (delay.step < delay.length && delay.instructions[delay.step] == instruction);
    if (!(instruction->traits & COUNTS) || delay.step == LONGEST_ROUND || !repeats) {
        delay.looking = false;
        delay.next_look = executed + executed / 2;
        return;
    }
    delay.instructions[delay.step] = instruction;
    read_registers(&delay.seen[delay.round][delay.step++]);
}

void watch_loops(uint32_t pc, bool jumped_back, const struct instruction *instruction)
{
    if (++executed < FIRST_LOOK)
        return;
    if (!delay.looking && jumped_back && executed >= delay.next_look) {
        delay.looking = true;
        delay.head = pc;
        delay.round = delay.step = 0;
    }
    if (delay.looking)
        follow_delay(pc, instruction);
    if (idle.step != PAUSED) {
        follow_idle(pc, instruction);
    } else if (jumped_back && executed >= idle.next_look) {
        idle.step = COMPARING_REGISTERS;
        idle.head = pc;
        idle.steps = 0;
        idle.steps_left = executed;
        idle.returns_left = 4 + executed / 32;
        read_registers(&idle.first);
    }
}
