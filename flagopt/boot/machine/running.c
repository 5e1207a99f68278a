/* Running the core. The hooks only note things and stop it: whatever changes its course is done while it is stopped. */
#include "machine.h"

#define EXCEPTION_RETURN 0xffffff00u
enum { NULL_PAGE = 256, COST_OF_AN_EVENT = 10, COST_OF_A_STOP = 100, FEW_EVENTS = 32, USUAL_EFFORT = 50 };

struct state now;
struct event *events;
struct coverage *coverage;
/* For the reference, whose runs are ended at the first sign of undefined behaviour. */
bool strict;

static const struct instruction nothing, *last = &nothing;
static uint32_t last_pc, sp_before, it_end, event_limit, event_patience, exception, last_interrupt;
static uint32_t branch_not_taken;
static uint64_t effort_limit, effort_at_news;
static bool is_armv81, stopped;

void note(enum event_kind kind, uint32_t address, uint32_t value, uint32_t width)
{
    if (now.ending)
        return;
    MAKE_ROOM(events, now.events);
    if (kind == INTERRUPT)
        last_interrupt = now.events;
    events[now.events++] = (struct event){kind, address, value, width, last_pc, now.instructions, now.rounds, now.stores};
    now.instructions = now.rounds = now.stores = 0;
    now.effort += COST_OF_AN_EVENT;
    forget_loops();
}

void end(enum ending how, uint32_t detail)
{
    note(END, how, detail, 0);
    if (!now.ending)
        now.ending = how;
}

static void cover(uint32_t address, struct instruction *instruction)
{
    MAKE_ROOM(coverage, now.covered);
    coverage[now.covered++] = (struct coverage){address, instruction->size, now.events, compared_value(instruction)};
    instruction->seen = true;
    now.last_news = now.events;
    effort_at_news = now.effort;
}

static void check_access(struct instruction *instruction)
{
    uint32_t address = accessed_address(instruction);
    bool is_null = address < PAGE && read_register(register_name(instruction->base)) < NULL_PAGE;
    /* In a boot these may be meant. With made-up arguments, they show that something was taken for a pointer. */
    if (now.in_call && (is_null || is_made_up(address) || (instruction->traits & OF_A_WORD && address % 4)))
        end(BAD_ACCESS, address);
    else if (overruns(&instruction->walk, address) && !instruction->tolerated)
        end(OVERRUN, address);
    else if (instruction->traits & STORES)
        now.stores += kind_at(address) == RAM && address - now.stacks[now.current_stack].lowest >
                      now.stacks[now.current_stack].top - now.stacks[now.current_stack].lowest;
    else if (kind_at(address) == FOR_ARGUMENTS)
        note_argument_load(address);
}

static bool is_done(void)
{
    if (now.effort > effort_limit)
        end(BUSY, 0);
    uint64_t dull_events = now.events - now.last_news;
    bool costly = dull_events > FEW_EVENTS && now.effort - effort_at_news > (uint64_t)event_patience * USUAL_EFFORT;
    return now.ending || now.events >= event_limit || dull_events > event_patience || costly;
}

static bool must_stop(void)
{
    if (now.may_interrupt)
        now.may_interrupt = exception_due();
    return now.may_interrupt || is_done();
}

static void finish_instruction(void)
{
    if (last->traits & (PUSHES | ALLOCATES | SETS_SP))
        stack_moved(last, sp_before);
    if (last->traits & UNMASKS)
        now.may_interrupt = true;
    last = &nothing;
}

/* Unicorn cannot stop inside an IT block. */
static void on_instruction(uc_engine *unused, uint64_t address, uint32_t size, void *data)
{
    uint32_t pc = address;
    bool jumped_back = pc <= last_pc;
    if (last->traits & BRANCHES)
        branch_not_taken = last_pc + (pc == last_pc + last->size ? 4 + last->constant : last->size);
    finish_instruction();
    if (jumped_back || pc >= it_end) {
        it_end = 0;
        if (must_stop()) {
            stopped = true;
            uc_emu_stop(core);
            return;
        }
    }
    struct instruction *instruction = instruction_at(pc);
    last = instruction;
    last_pc = pc;
    now.effort++;
    now.instructions += now.instructions < UINT32_MAX;
    if (!instruction->seen)
        cover(pc, instruction);
    if (instruction->traits & OPENS_IT)
        it_end = end_of_it_block(pc);
    if (instruction->traits & (PUSHES | ALLOCATES))
        sp_before = read_register(UC_ARM_REG_SP);
    if (strict && instruction->traits & ACCESSES && instruction->base != SP)
        check_access(instruction);
    watch_loops(pc, jumped_back && !it_end, instruction);
}

static void on_exception(uc_engine *unused, uint32_t number, void *data)
{
    exception = number;
    uc_emu_stop(core);
}

/* A function in a chip's ROM, or one that a made-up argument points at, returns a made-up number. */
static void call_stub(void)
{
    uint32_t value = answer(now.pc | 1);
    note(ROM_CALL, now.pc, value, 0);
    write_register(UC_ARM_REG_R0, kind_at(now.pc) == FOR_ARGUMENTS ? value & 1 : value);
    now.pc = read_register(UC_ARM_REG_LR) & ~1u;
}

static bool is_code(uint32_t address) { return kind_at(address) == FLASH || kind_at(address) == RAM; }

static void leave_code(void)
{
    enum memory_kind kind = kind_at(now.pc);
    if (now.pc >= EXCEPTION_RETURN && now.depth) {
        return_from_exception(now.pc);
        if (last_interrupt < now.events && events[last_interrupt].kind == INTERRUPT)
            events[last_interrupt].value = variable_that_woke();
    } else if (now.pc == RETURN_ADDRESS) {
        if (now.in_call)
            note_stores();
        end(RETURNED, 0);
    } else if (now.pc >= PAGE && (kind == ROM || kind == ERASED || kind == EXTERNAL || kind == FOR_ARGUMENTS)) {
        call_stub();
    } else {
        end(BAD_JUMP, now.pc);
    }
}

static void run_until_stopped(void)
{
    stopped = false;
    exception = it_end = 0;
    uc_err result = uc_emu_start(core, now.pc | 1, 0, 0, 0);
    uint16_t traits = last->traits;
    finish_instruction();
    now.pc = read_register(UC_ARM_REG_PC);
    now.effort += COST_OF_A_STOP;
    if (stopped || now.ending || !is_code(now.pc))
        return;
    if (exception == SUPERVISOR_CALL) {
        enter_exception(SVC);
    } else if (exception == BREAKPOINT && *(uint16_t *)(memory + now.pc) == 0xbeab) { /* Semihosting. */
        write_register(UC_ARM_REG_R0, 0);
        now.pc += 2;
    } else if (exception == BREAKPOINT) {
        end(HALTED, 0);
    } else if (exception == DATA_ABORT) {
        end(BAD_ACCESS, 0);
    } else if (!(read_register(UC_ARM_REG_XPSR) & THUMB_STATE)) {
        end(BAD_JUMP, now.pc);
    } else if (traits & HINT) {
        if (traits & WAITS && now.in_call)
            end(BLOCKED, 0);
        else if (traits & WAITS)
            raise_interrupt();
    } else if (instruction_at(now.pc)->tolerated) { /* As if the check before it had passed. */
        now.pc = branch_not_taken;
    } else if (is_armv81 && result == UC_ERR_INSN_INVALID && run_armv81_instruction()) {
        now.pc = read_register(UC_ARM_REG_PC);
    } else {
        end(UNDEFINED, 0);
    }
}

/* Until there are so many events, or `patience` more, or their usual effort, since an instruction ran for the first time. */
void run(uint32_t until, uint32_t patience, uint32_t effort)
{
    event_limit = until;
    event_patience = patience;
    effort_limit = now.effort + effort;
    now.last_news = now.events;
    effort_at_news = now.effort;
    last_pc = 0;
    forget_loops();
    while (!is_done()) {
        uint32_t due = exception_due();
        if (due)
            enter_exception(due);
        else if (is_code(now.pc))
            run_until_stopped();
        else
            leave_code();
    }
}

void start_running(bool armv81)
{
    uc_hook hook;
    is_armv81 = armv81;
    require(uc_ctl_exits_enable(core));
    require(uc_hook_add(core, &hook, UC_HOOK_CODE, on_instruction, NULL, 1, 0));
    require(uc_hook_add(core, &hook, UC_HOOK_INTR, on_exception, NULL, 1, 0));
}
