/* A QEMU plugin that counts how often each translated block runs, and each system call.
 *
 * Distributions ship no plugin header, so the few functions that are used are declared here.
 * Build with -DAPI=<version>. With -DAPI=0 QEMU refuses it, and so names the version that it has.
 *
 * While the program has one thread, translated code adds to a block's counter itself, at almost no cost. Threads
 * would race on that counter, so once there may be several, each counts in a table of its own.
 * With slow=0 or slow=1, every other thread is slowed down, which shows whether the rest wait for it.
 *
 * At exit it writes these lines to the file named by out=:
 *   b <address> <executions> <instructions> <code in hex>
 *   s <system call number> <calls>
 *   t <threads>
 *   end
 */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef uint64_t plugin_id;
struct qemu_info {
    const char *target_name;
};

#if API == 0

int qemu_plugin_version = 999;

int qemu_plugin_install(plugin_id id, const struct qemu_info *info, int argc, char **argv) { return 1; }

#else

int qemu_plugin_version = API;

struct tb;
struct insn;
enum { INLINE_ADD = 0, NO_REGISTERS = 0, MAX_SYSCALL = 512, MAX_REPORTED_SIZE = 8 };
enum { BLOCKS_BETWEEN_PAUSES = 8192, PAUSE_MICROSECONDS = 100, FIRST_PAUSE_MICROSECONDS = 2000 };

/* Version 7 took the plugin's id from the front of a callback's arguments, and added user data at the end. Nothing
 * here reads that data, and the registering functions of older versions ignore the extra argument. */
#if API < 7
#define ID plugin_id id,
#else
#define ID
#endif

void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id, void (*)(ID struct tb *), void *);
void qemu_plugin_register_vcpu_syscall_cb(plugin_id, void (*)(ID unsigned, int64_t, uint64_t, uint64_t, uint64_t,
                                                              uint64_t), void *);
void qemu_plugin_register_atexit_cb(plugin_id, void (*)(void), void *);
void qemu_plugin_register_vcpu_tb_exec_cb(struct tb *, void (*)(unsigned, void *), int, void *);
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

static uint64_t inline_total(counter count) { return count; }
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

static uint64_t inline_total(counter count) { return count.scoreboard ? qemu_plugin_u64_sum(count) : 0; }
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
    size_t number, instructions, size;
    unsigned char code[];
};

struct thread {
    struct thread *next;
    bool slow;
    uint64_t blocks_run, *executions; /* By the block's number. */
    size_t capacity;
};

static struct block *blocks;
static struct thread *threads;
static __thread struct thread *this_thread;
static bool is_arm, may_have_threads;
static int slow_parity = -1;
static uint64_t syscalls[MAX_SYSCALL];
static char *report_path;
static pid_t first_process;

static void *allocated(void *memory)
{
    if (!memory)
        abort();
    return memory;
}

static struct thread *new_thread(unsigned cpu)
{
    struct thread *thread = allocated(calloc(1, sizeof *thread));
    thread->slow = (int)(cpu % 2) == slow_parity;
    thread->next = __atomic_exchange_n(&threads, thread, __ATOMIC_SEQ_CST);
    if (thread->slow)
        usleep(FIRST_PAUSE_MICROSECONDS);
    return thread;
}

static void on_execution(unsigned cpu, void *block_number)
{
    size_t number = (size_t)block_number;
    struct thread *thread = this_thread ? this_thread : (this_thread = new_thread(cpu));
    if (number >= thread->capacity) {
        size_t capacity = 2 * number + 1;
        thread->executions = allocated(realloc(thread->executions, capacity * sizeof(uint64_t)));
        memset(thread->executions + thread->capacity, 0, (capacity - thread->capacity) * sizeof(uint64_t));
        thread->capacity = capacity;
    }
    thread->executions[number]++;
    if (thread->slow && ++thread->blocks_run % BLOCKS_BETWEEN_PAUSES == 0)
        usleep(PAUSE_MICROSECONDS);
}

/* In user mode, QEMU holds a lock while it translates. */
static void on_translation(ID struct tb *tb)
{
    size_t count = qemu_plugin_tb_n_insns(tb);
    struct block *block = allocated(calloc(1, sizeof *block + count * MAX_REPORTED_SIZE));
    block->number = blocks ? blocks->number + 1 : 0;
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
    if (may_have_threads)
        qemu_plugin_register_vcpu_tb_exec_cb(tb, on_execution, NO_REGISTERS, (void *)block->number);
    else
        count_executions(tb, &block->executions);
}

/* At the first of these calls QEMU translates all code again, for parallel execution. It never does so later. */
static bool starts_parallel_execution(int64_t number, uint64_t first, uint64_t fourth)
{
    enum { CLONE_VM = 0x100, CLONE_VFORK = 0x4000, MAP_SHARED = 1 };
    bool clones = number == (is_arm ? 120 : 220), maps = number == (is_arm ? 192 : 222);
    bool attaches = number == (is_arm ? 307 : 196);
    return attaches || (clones && (first & (CLONE_VM | CLONE_VFORK)) == CLONE_VM) || (maps && fourth & MAP_SHARED);
}

static void on_syscall(ID unsigned cpu, int64_t number, uint64_t a1, uint64_t a2, uint64_t a3, uint64_t a4)
{
    if (number >= 0 && number < MAX_SYSCALL)
        __atomic_fetch_add(&syscalls[number], 1, __ATOMIC_RELAXED);
    if (!may_have_threads && starts_parallel_execution(number, a1, a4))
        may_have_threads = true;
}

static uint64_t total(const struct block *block)
{
    uint64_t sum = inline_total(block->executions);
    for (struct thread *thread = threads; thread; thread = thread->next)
        sum += block->number < thread->capacity ? thread->executions[block->number] : 0;
    return sum;
}

/* QEMU has stopped every other thread by now. */
static void on_exit_report(void)
{
    FILE *report = getpid() == first_process ? fopen(report_path, "w") : NULL;
    if (!report)
        return;
    for (struct block *block = blocks; block; block = block->next) {
        uint64_t executions = total(block);
        if (!executions || !block->size)
            continue;
        fprintf(report, "b %" PRIu64 " %" PRIu64 " %zu ", block->address, executions, block->instructions);
        for (size_t i = 0; i < block->size; i++)
            fprintf(report, "%02x", block->code[i]);
        fputc('\n', report);
    }
    for (int number = 0; number < MAX_SYSCALL; number++)
        if (syscalls[number])
            fprintf(report, "s %d %" PRIu64 "\n", number, syscalls[number]);
    unsigned count = 0;
    for (struct thread *thread = threads; thread; thread = thread->next)
        count++;
    fprintf(report, "t %u\nend\n", count ? count : 1);
    fclose(report);
}

int qemu_plugin_install(plugin_id id, const struct qemu_info *info, int argc, char **argv)
{
    if (argc < 1 || strncmp(argv[0], "out=", 4))
        return 1;
    report_path = strdup(argv[0] + 4);
    if (argc > 1 && !strncmp(argv[1], "slow=", 5))
        slow_parity = atoi(argv[1] + 5);
    is_arm = !strcmp(info->target_name, "arm");
    first_process = getpid();
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation, NULL);
    qemu_plugin_register_vcpu_syscall_cb(id, on_syscall, NULL);
    qemu_plugin_register_atexit_cb(id, on_exit_report, NULL);
    return 0;
}

#endif
