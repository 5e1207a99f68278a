/* Usage: machine CORE REPORT SECONDS COUNT_FLASH_READS PROGRAM [ARGUMENT...]
 *
 * Runs PROGRAM, which was linked with start.c, and ends with its exit status. SECONDS may be 0, for no limit.
 * The file REPORT gets the lines of counts.c, and then: end <how> <code address> <detail>
 * If REPORT is -, there is only a line on stderr, and only after a fault.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "machine.h"

enum { STOPPED = 134 };
enum { OUR_CALL = 0xdff1, WFE = 0xbf20, WFI = 0xbf30, YIELD = 0xbf10, WIDE_HINTS = 0x8000 };

volatile sig_atomic_t out_of_time;
static const char *report_path;

static void write_report(const char *how, uint32_t code_address, uint32_t detail)
{
    FILE *report = fopen(report_path, "w");
    if (!report)
        give_up("cannot write the report");
    write_counts(report);
    fprintf(report, "end %s %u %u\n", how, code_address, detail);
    if (fclose(report))
        give_up("cannot write the report");
}

void finish(const char *how, uint32_t code_address, uint32_t detail)
{
    bool faulted = strcmp(how, "exit");
    if (strcmp(report_path, "-"))
        write_report(how, code_address, detail);
    else if (faulted)
        fprintf(stderr, "stopped at 0x%08x: %s (0x%08x)\n", code_address, how, detail);
    _Exit(faulted ? STOPPED : detail & 0xff);
}

static uint16_t halfword_at(uint32_t address)
{
    uint16_t *code = host_address(address, 2, false);
    return code ? *code : 0;
}

static void on_exception(uc_engine *unused, uint32_t number, void *nothing)
{
    uint32_t pc = read_register(UC_ARM_REG_PC);
    switch (number) {
    case SUPERVISOR_CALL:
        if (halfword_at(pc - 2) != OUR_CALL)
            finish("svc", pc - 2, 0);
        serve_call();
        return;
    case PREFETCH_ABORT:
    case RETURN:
        finish("jump", end_of_current_block() - 2, pc);
    case NOT_THUMB:
        finish("jump", end_of_previous_block() - 2, pc);
    case DATA_ABORT:
        finish("unaligned", pc, 0);
    case BREAKPOINT:
        finish("breakpoint", pc, 0);
    default:
        finish("undefined", pc, 0);
    }
}

static void on_alarm(int number) { out_of_time = 1; }

static void limit_time(double seconds)
{
    struct itimerval timer = {.it_value = {(time_t)seconds, (suseconds_t)((seconds - (time_t)seconds) * 1e6)}};
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &timer, NULL);
}

/* Unicorn stops after a hint, and at an instruction that it does not know. */
static void run(uint32_t pc, bool armv81)
{
    for (;; pc = read_register(UC_ARM_REG_PC)) {
        uc_err result = uc_emu_start(core, pc | 1, UINT32_MAX, 0, 0);
        pc = read_register(UC_ARM_REG_PC);
        if (result != UC_ERR_OK && result != UC_ERR_INSN_INVALID)
            give_up(uc_strerror(result));
        if (!(read_register(UC_ARM_REG_XPSR) & THUMB_STATE))
            finish("jump", end_of_previous_block() - 2, pc);
        if (pc == end_of_current_block()) {
            uint16_t last = halfword_at(pc - 2);
            if (last == YIELD || last == WIDE_HINTS + 1)
                continue;
            finish("wait", pc - (last == WFI || last == WFE ? 2 : 4), 0);
        }
        if (!(armv81 && run_armv81_instruction()))
            finish("undefined", pc, 0);
    }
}

int main(int argc, char **argv, char **environment)
{
    uc_hook hook;
    if (argc < 6)
        give_up("usage: machine CORE REPORT SECONDS COUNT_FLASH_READS PROGRAM [ARGUMENT...]");
    report_path = argv[2];
    open_core(argv[1]);
    uint32_t entry = load_program(argv[5]);
    pass_arguments(argv + 5, environment);
    require(uc_hook_add(core, &hook, UC_HOOK_INTR, on_exception, NULL, 1, 0));
    start_counting(atoi(argv[4]));
    limit_time(atof(argv[3]));
    run(entry, !strcmp(argv[1], "v8.1"));
}
