/* Linked into a program to learn where its time goes on a real machine.
 * At exit it writes flagopt.profile, with a line for each sample: the address in its file, and that file.
 */
#define _GNU_SOURCE
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <ucontext.h>

enum { MOST = 1 << 17, MICROSECONDS = 200 };
static unsigned long samples[MOST];
static volatile unsigned taken;
static FILE *report;

static void on_tick(int number, siginfo_t *info, void *context)
{
    mcontext_t *state = &((ucontext_t *)context)->uc_mcontext;
#if defined __arm__
    unsigned long address = state->arm_pc;
#elif defined __aarch64__
    unsigned long address = state->pc;
#else
    unsigned long address = state->gregs[REG_RIP];
#endif
    if (taken < MOST)
        samples[taken++] = address;
}

static int write_samples_in(struct dl_phdr_info *file, size_t size, void *unused)
{
    for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum; part++)
        for (unsigned i = 0; part->p_type == PT_LOAD && i < taken; i++)
            if (samples[i] - file->dlpi_addr - part->p_vaddr < part->p_memsz)
                fprintf(report, "%lu %s\n", (unsigned long)(samples[i] - file->dlpi_addr), file->dlpi_name);
    return 0;
}

__attribute__((constructor)) static void start(void)
{
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct itimerval often = {{0, MICROSECONDS}, {0, MICROSECONDS}};
    report = fopen("flagopt.profile", "w");
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
}

__attribute__((destructor)) static void stop(void)
{
    struct itimerval never = {{0, 0}, {0, 0}};
    setitimer(ITIMER_REAL, &never, NULL);
    if (report) {
        dl_iterate_phdr(write_samples_in, NULL);
        fclose(report);
    }
}
