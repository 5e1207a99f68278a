/* A QEMU plugin that counts how often each translated block runs, and each system call.
 *
 * Distributions ship no plugin header, so the few functions that are used are declared here.
 * Build with -DAPI=<version>. With -DAPI=0 QEMU refuses it, and so names the version that it has.
 *
 * At exit it writes these lines to the file named by out=:
 *   b <address> <executions> <instructions> <code in hex>
 *   s <system call number> <calls>
 *   end
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef uint64_t plugin_id;
struct qemu_info;

#if API == 0

int qemu_plugin_version = 999;

int qemu_plugin_install(plugin_id id, const struct qemu_info *info, int argc, char **argv) { return 1; }

#else

int qemu_plugin_version = API;

struct tb;
struct insn;
enum { INLINE_ADD = 0, MAX_SYSCALL = 512, MAX_REPORTED_SIZE = 8 };
typedef void syscall_cb(plugin_id, unsigned, int64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                        uint64_t, uint64_t, uint64_t);

void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id, void (*)(plugin_id, struct tb *));
void qemu_plugin_register_vcpu_syscall_cb(plugin_id, syscall_cb *);
void qemu_plugin_register_atexit_cb(plugin_id, void (*)(plugin_id, void *), void *);
size_t qemu_plugin_tb_n_insns(const struct tb *);
struct insn *qemu_plugin_tb_get_insn(const struct tb *, size_t);
uint64_t qemu_plugin_insn_vaddr(const struct insn *);
size_t qemu_plugin_insn_size(const struct insn *);

#if API == 1
typedef uint64_t counter;
void qemu_plugin_register_vcpu_tb_exec_inline(struct tb *, int, void *, uint64_t);

static void count_executions(struct tb *tb, counter *count)
{
    qemu_plugin_register_vcpu_tb_exec_inline(tb, INLINE_ADD, count, 1);
}

static uint64_t total(counter count) { return count; }
#else
typedef struct {
    void *scoreboard;
    size_t offset;
} counter;
void *qemu_plugin_scoreboard_new(size_t);
void qemu_plugin_register_vcpu_tb_exec_inline_per_vcpu(struct tb *, int, counter, uint64_t);
uint64_t qemu_plugin_u64_sum(counter);

static void count_executions(struct tb *tb, counter *count)
{
    count->scoreboard = qemu_plugin_scoreboard_new(sizeof(uint64_t));
    qemu_plugin_register_vcpu_tb_exec_inline_per_vcpu(tb, INLINE_ADD, *count, 1);
}

static uint64_t total(counter count) { return qemu_plugin_u64_sum(count); }
#endif

#if API <= 2
const void *qemu_plugin_insn_data(const struct insn *);

static void copy_code(const struct insn *insn, void *to, size_t size)
{
    memcpy(to, qemu_plugin_insn_data(insn), size);
}
#else
size_t qemu_plugin_insn_data(const struct insn *, void *, size_t);

static void copy_code(const struct insn *insn, void *to, size_t size)
{
    qemu_plugin_insn_data(insn, to, size);
}
#endif

struct block {
    struct block *next;
    uint64_t address;
    counter executions;
    size_t instructions, size;
    unsigned char code[];
};

static struct block *blocks;
static uint64_t syscalls[MAX_SYSCALL];
static char *report_path;
static pid_t first_process;

/* In user mode, QEMU holds a lock while it translates. */
static void on_translation(plugin_id id, struct tb *tb)
{
    size_t count = qemu_plugin_tb_n_insns(tb);
    struct block *block = calloc(1, sizeof *block + count * MAX_REPORTED_SIZE);
    if (!block)
        abort();
    block->address = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(tb, 0));
    block->instructions = count;
    for (size_t i = 0; i < count; i++) {
        /* Near the end of a page QEMU 7.2 reports Thumb instructions too long, so addresses place them. */
        struct insn *insn = qemu_plugin_tb_get_insn(tb, i);
        size_t offset = qemu_plugin_insn_vaddr(insn) - block->address, size = qemu_plugin_insn_size(insn);
        if (size > 4)
            size = 4;
        if (offset + size > count * MAX_REPORTED_SIZE)
            break;
        copy_code(insn, block->code + offset, size);
        block->size = offset + size;
    }
    block->next = blocks;
    blocks = block;
    count_executions(tb, &block->executions);
}

static void on_syscall(plugin_id id, unsigned cpu, int64_t number, uint64_t a1, uint64_t a2, uint64_t a3,
                       uint64_t a4, uint64_t a5, uint64_t a6, uint64_t a7, uint64_t a8)
{
    if (number >= 0 && number < MAX_SYSCALL)
        syscalls[number]++;
}

static void on_exit_report(plugin_id id, void *unused)
{
    FILE *report = getpid() == first_process ? fopen(report_path, "w") : NULL;
    if (!report)
        return;
    for (struct block *block = blocks; block; block = block->next) {
        if (!total(block->executions) || !block->size)
            continue;
        fprintf(report, "b %" PRIu64 " %" PRIu64 " %zu ", block->address, total(block->executions),
                block->instructions);
        for (size_t i = 0; i < block->size; i++)
            fprintf(report, "%02x", block->code[i]);
        fputc('\n', report);
    }
    for (int number = 0; number < MAX_SYSCALL; number++)
        if (syscalls[number])
            fprintf(report, "s %d %" PRIu64 "\n", number, syscalls[number]);
    fputs("end\n", report);
    fclose(report);
}

int qemu_plugin_install(plugin_id id, const struct qemu_info *info, int argc, char **argv)
{
    if (argc != 1 || strncmp(argv[0], "out=", 4))
        return 1;
    report_path = strdup(argv[0] + 4);
    first_process = getpid();
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
    qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
    qemu_plugin_register_atexit_cb(id, on_exit_report, NULL);
    return 0;
}

#endif
