/* flagopt's agent on a machine that is timed. It takes requests on stdin and answers on stdout.
 *
 *   runner FOLDER LINGER_SECONDS
 *
 * A message is a count of fields and a newline; each field is its length, a newline, and its bytes.
 * The first field names the request (see `serve`). All files live in FOLDER, which goes when the host
 * says "bye". If the link drops instead, the runner kills what it was running and lingers: a successor
 * that arrives in time inherits the files, so that datasets are not sent again.
 */
#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    IDLE_SECONDS = 600,
    SILENCE_WHILE_LOCKED_SECONDS = 30, /* a lost host must not keep the machine from others */
    STDERR_TAIL = 65536,
    POWER_POLL_NS = 10000000
};

/* Locks on files that every Linux has, so that none is left behind. local.py takes the same two. */
static const char TURNSTILE[] = "/proc/version", TIMING_LOCK[] = "/proc/cpuinfo";

typedef struct {
    char *data;
    size_t size;
} Bytes;

typedef struct {
    int count;
    Bytes *fields;
} Message;

static const char *folder;
static int linger_seconds, timing_lock = -1, turnstile = -1;
static pid_t child;
static volatile sig_atomic_t replaced, terminated;

/* ---- leaving ---- */

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    remove(path);
    return 0;
}

static void remove_tree(const char *path) { nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS); }

/* As a subreaper we inherit even descendants that left the process group. */
static void kill_descendants(void)
{
    if (child)
        kill(-child, SIGKILL);
    child = 0;
    for (int pass = 0; pass < 200 && waitpid(-1, NULL, WNOHANG) >= 0; pass++) {
        DIR *processes = opendir("/proc");
        for (struct dirent *entry; processes && (entry = readdir(processes));) {
            char path[300], text[512] = "";
            int pid = atoi(entry->d_name), parent = 0;
            snprintf(path, sizeof path, "/proc/%d/stat", pid);
            int file = pid ? open(path, O_RDONLY) : -1;
            if (file < 0)
                continue;
            if (read(file, text, sizeof text - 1) > 0 && strrchr(text, ')'))
                sscanf(strrchr(text, ')'), ") %*c %d", &parent);
            close(file);
            if (parent == getpid() && kill(pid, SIGKILL) == 0)
                waitpid(pid, NULL, 0);
        }
        if (processes)
            closedir(processes);
    }
}

static void leave(int linger)
{
    sigset_t none;
    alarm(0);
    kill_descendants();
    close(timing_lock), close(turnstile);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (linger) {
        close(0), close(1), close(2);
        for (int tenths = 0; tenths < 10 * linger && !replaced && !terminated; tenths++)
            usleep(100000);
    }
    if (!replaced)
        remove_tree(folder);
    _exit(0);
}

static void on_signal(int number)
{
    replaced |= number == SIGUSR1;
    terminated |= number == SIGTERM || number == SIGINT;
}

/* ---- messages ---- */

static void *need(void *memory)
{
    if (!memory)
        leave(0);
    return memory;
}

/* Any signal, the alarm included, means that this link is over. */
static void transfer(int sending, char *data, size_t size)
{
    while (size) {
        alarm(timing_lock < 0 ? IDLE_SECONDS : SILENCE_WHILE_LOCKED_SECONDS);
        ssize_t done = replaced || terminated ? -1
                       : sending              ? write(1, data, size < 4096 ? size : 4096)
                                              : read(0, data, size);
        if (done <= 0)
            leave(linger_seconds);
        data += done, size -= done;
    }
    alarm(0);
}

static size_t receive_number(void)
{
    size_t number = 0;
    for (char digit; transfer(0, &digit, 1), digit != '\n';)
        number = 10 * number + (digit - '0');
    return number;
}

static Message receive(void)
{
    Message message = {(int)receive_number(), NULL};
    message.fields = need(calloc(message.count + 1, sizeof(Bytes)));
    for (int i = 0; i < message.count; i++) {
        size_t size = receive_number();
        message.fields[i] = (Bytes){need(calloc(size + 1, 1)), size};
        transfer(0, message.fields[i].data, size);
    }
    return message;
}

/* Sleep while a request is under way. The host says nothing meanwhile, unless it is "bye". */
static void watch_link(const struct timespec *wait, const sigset_t *blocked)
{
    char byte;
    struct pollfd link = {0, POLLIN, 0};
    if (ppoll(&link, 1, wait, blocked) > 0)
        leave(read(0, &byte, 1) == 1 ? 0 : linger_seconds);
    if (replaced || terminated)
        leave(linger_seconds);
}

static char outbox[8192];
static size_t outbox_size;

static void flush(void)
{
    transfer(1, outbox, outbox_size);
    outbox_size = 0;
}

static void queue(const char *data, size_t size)
{
    while (size) {
        size_t part = sizeof outbox - outbox_size < size ? sizeof outbox - outbox_size : size;
        memcpy(outbox + outbox_size, data, part);
        outbox_size += part, data += part, size -= part;
        if (outbox_size == sizeof outbox)
            flush();
    }
}

static void queue_count(size_t count)
{
    char text[24];
    queue(text, sprintf(text, "%zu\n", count));
}

static void field(const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    queue_count(strlen(text));
    queue(text, strlen(text));
}

static void begin(const char *verb, int more_fields)
{
    queue_count(1 + more_fields);
    field("%s", verb);
}

static void refuse(const char *what)
{
    const char *reason = strerror(errno);
    begin("error", 1);
    field("%s: %s", what, reason);
}

/* ---- files ---- */

/* Up to the last `most` bytes of a file; no data if it cannot be read. */
static Bytes contents(const char *path, off_t most)
{
    Bytes bytes = {NULL, 0};
    struct stat status;
    int file = open(path, O_RDONLY | O_NONBLOCK);
    if (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode)) {
        size_t room = (status.st_size < most ? status.st_size : most) + 4096;
        if (status.st_size > most)
            lseek(file, -most, SEEK_END);
        bytes.data = need(malloc(room));
        for (ssize_t got; (got = read(file, bytes.data + bytes.size, room - bytes.size - 1)) > 0;)
            if ((bytes.size += got) == room - 1)
                bytes.data = need(realloc(bytes.data, room *= 2));
        bytes.data[bytes.size] = 0;
    }
    close(file);
    return bytes;
}

static void bytes_field(Bytes bytes)
{
    queue_count(bytes.size);
    queue(bytes.data, bytes.size);
    free(bytes.data);
}

static long long number_in(const char *path)
{
    Bytes text = contents(path ? path : "", 4096);
    long long number = text.size ? atoll(text.data) : -1;
    free(text.data);
    return number;
}

static void make_parents(const char *path)
{
    char *copy = need(strdup(path));
    for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(copy, 0700);
    }
    free(copy);
}

static int write_all(int file, const char *data, size_t size)
{
    for (ssize_t done; size; data += done, size -= done)
        if ((done = write(file, data, size)) < 0)
            return -1;
    return 0;
}

static int copy_file(const char *from, const char *to)
{
    static char buffer[65536];
    ssize_t got = -1;
    make_parents(to);
    int source = open(from, O_RDONLY), target = open(to, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    while (source >= 0 && target >= 0 && (got = read(source, buffer, sizeof buffer)) > 0)
        if (write_all(target, buffer, got))
            break;
    int reason = errno;
    close(source), close(target);
    errno = reason;
    return got == 0 ? 0 : -1;
}

static void put(const char *path, off_t offset, Bytes bytes)
{
    make_parents(path);
    if (!offset)
        unlink(path);
    int file = open(path, O_WRONLY | O_CREAT, 0700);
    if (file < 0 || lseek(file, offset, SEEK_SET) < 0 || write_all(file, bytes.data, bytes.size))
        refuse(folder);
    else
        begin("ok", 0);
    close(file);
}

/* ---- the run's folder ---- */

/* Settings are fields of the form key=value. This is a key's nth value, or NULL. */
static char *setting(const Message *request, const char *key, int nth)
{
    size_t length = strlen(key);
    for (int i = 1; i < request->count; i++) {
        char *text = request->fields[i].data;
        if (!strncmp(text, key, length) && text[length] == '=' && nth-- == 0)
            return text + length + 1;
    }
    return NULL;
}

static long long number_setting(const Message *request, const char *key, long long otherwise)
{
    return setting(request, key, 0) ? atoll(setting(request, key, 0)) : otherwise;
}

static char **list_setting(const Message *request, const char *key)
{
    size_t length = strlen(key);
    char **list = need(calloc(request->count, sizeof *list)), **next = list;
    for (int i = 1; i < request->count; i++)
        if (!strncmp(request->fields[i].data, key, length) && request->fields[i].data[length] == '=')
            *next++ = request->fields[i].data + length + 1;
    return list;
}

/* Copies of inputs carry this time, so one that a program wrote to is told from one that can stay. */
static const struct timespec UNTOUCHED[2] = {{0, UTIME_OMIT}, {1000000000, 0}};
static char **wanted_inputs;

static int remove_if_stale(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    if (type == FTW_F && status->st_mtime == UNTOUCHED[1].tv_sec && (status->st_mode & 0777) == 0600)
        for (char **input = wanted_inputs; *input; input++)
            if (!strcmp(*input, path))
                return 0;
    remove(path);
    return 0;
}

/* Remove what has appeared beside the program since `names` were listed: it may be state for the next run. */
static void remove_newcomers(struct dirent **names, int count)
{
    DIR *top = opendir(".");
    for (struct dirent *entry; top && (entry = readdir(top));) {
        const char *name = entry->d_name;
        int known = !strcmp(name, "run") || !strcmp(name, "stdout") || !strcmp(name, "stderr");
        for (int i = 0; i < count; i++)
            known |= !strcmp(name, names[i]->d_name);
        if (!known)
            remove_tree(name);
    }
    if (top)
        closedir(top);
}

/* Leave the inputs in run/, and nothing else. Each `input` is a copy of the `from` that goes with it. */
static int freshen(const char *cwd, char **inputs, char **sources, char **outputs)
{
    wanted_inputs = inputs;
    nftw("run", remove_if_stale, 16, FTW_DEPTH | FTW_PHYS);
    make_parents(cwd); /* which ends with a slash */
    for (; *inputs; inputs++, sources++)
        if (access(*inputs, F_OK) && (copy_file(*sources, *inputs) || utimensat(AT_FDCWD, *inputs, UNTOUCHED, 0)))
            return -1;
    for (; *outputs; outputs++)
        make_parents(*outputs);
    return 0;
}

/* ---- running ---- */

typedef struct {
    int code, timed_out;
    long long nanoseconds, cpu_microseconds, peak_bytes, cycles, instructions;
    long long energy_before, energy_after, mean_microwatts;
} Result;

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* The first version of the kernel's perf_event_attr. A musl system may lack the header that has it. */
typedef struct {
    uint32_t type, size;
    uint64_t event, sample_period, sample_type, read_format;
    uint64_t disabled : 1, inherit : 1, : 3, exclude_kernel : 1, exclude_hv : 1, : 5, enable_on_exec : 1, : 51;
    uint64_t unused[2];
} Counter;

enum { CYCLES = 0, INSTRUCTIONS = 1, WITH_TIMES_ENABLED_AND_RUNNING = 3 };

static int open_counter(int event)
{
    Counter counter = {.size = sizeof counter, .event = event, .read_format = WITH_TIMES_ENABLED_AND_RUNNING};
    counter.disabled = counter.enable_on_exec = counter.inherit = 1;
    counter.exclude_kernel = counter.exclude_hv = 1; /* all that an ordinary user may count */
    return syscall(SYS_perf_event_open, &counter, child, -1, -1, 0);
}

/* A counter that missed part of the run, as on the other cluster of a big.LITTLE chip, gives no figure. */
static long long close_counter(int counter)
{
    struct {
        uint64_t count, enabled, running;
    } got = {0};
    int counted = counter >= 0 && read(counter, &got, sizeof got) == sizeof got && got.count;
    close(counter);
    return counted && got.running >= got.enabled - got.enabled / 100 ? (long long)got.count : -1;
}

static void limit(int resource, unsigned long long most)
{
    struct rlimit bounds;
    getrlimit(resource, &bounds);
    if (most < bounds.rlim_cur)
        bounds.rlim_cur = most;
    setrlimit(resource, &bounds);
}

static void become_program(const Message *request, int ready, int go)
{
    struct sysinfo system;
    sigset_t none;
    char **argv = list_setting(request, "arg"), *input = setting(request, "stdin", 0), byte;
    int core = number_setting(request, "core", -1);

    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL), signal(SIGHUP, SIG_DFL), signal(SIGXFSZ, SIG_DFL);
    if (core >= 0) {
        cpu_set_t cores;
        CPU_ZERO(&cores);
        CPU_SET(core, &cores);
        sched_setaffinity(0, sizeof cores, &cores);
    }
    sysinfo(&system);
    limit(RLIMIT_CORE, 0);
    limit(RLIMIT_FSIZE, number_setting(request, "file-size", -1));
    limit(RLIMIT_DATA, (unsigned long long)system.totalram * system.mem_unit);
    /* When memory runs out, the candidate is the one to go, not sshd. */
    write_all(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC), "1000", 4);
    dup2(open(input ? input : "/dev/null", O_RDONLY | O_CLOEXEC), 0);
    dup2(open("stdout", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), 1);
    dup2(open("stderr", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), 2);
    if (!number_setting(request, "keep-env", 0))
        clearenv();
    for (char **variable = list_setting(request, "env"); *variable; variable++)
        putenv(*variable);
    if (chdir(setting(request, "cwd", 0)) == 0 && write(ready, "", 1) == 1 && read(go, &byte, 1) == 1)
        execvp(argv[0], argv);
    fprintf(stderr, "cannot start %s: %s\n", argv[0], strerror(errno));
    _exit(127);
}

static int spawn(const Message *request, Result *result)
{
    const char *energy = setting(request, "energy", 0), *power = setting(request, "power", 0);
    long long timeout = number_setting(request, "timeout-ms", 0) * 1000000, readings = 0, microwatts = 0;
    int ready[2], go[2], status;
    char byte;
    sigset_t wake, usual;
    siginfo_t ended = {0};
    struct rusage usage;

    if (pipe2(ready, O_CLOEXEC) || pipe2(go, O_CLOEXEC) || (child = fork()) < 0)
        return child = 0, -1;
    if (!child) {
        close(go[1]); /* or, if the runner died just now, it would wait for ever and keep the timing lock */
        become_program(request, ready[1], go[0]);
    }
    close(ready[1]);
    setpgid(child, child);
    sigfillset(&wake);
    sigprocmask(SIG_BLOCK, &wake, &usual);
    int started = read(ready[0], &byte, 1) == 1;
    int cycles = open_counter(CYCLES), instructions = open_counter(INSTRUCTIONS);
    *result = (Result){.energy_before = number_in(energy)};

    long long start = now();
    if (started)
        write_all(go[1], "", 1);
    while (waitid(P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && !ended.si_pid) {
        long long left = start + timeout - now();
        if (left <= 0) {
            result->timed_out = 1;
            kill(child, SIGKILL);
            break;
        }
        if (power) {
            microwatts += number_in(power), readings++;
            left = left < POWER_POLL_NS ? left : POWER_POLL_NS;
        }
        struct timespec wait = {left / 1000000000, left % 1000000000};
        watch_link(&wait, &usual);
    }
    result->nanoseconds = now() - start;
    result->energy_after = number_in(energy);
    result->mean_microwatts = readings ? microwatts / readings : number_in(power);

    kill(-child, SIGKILL);
    wait4(child, &status, 0, &usage);
    child = 0;
    kill_descendants();
    sigprocmask(SIG_SETMASK, &usual, NULL);
    close(ready[0]), close(go[0]), close(go[1]);
    result->code = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    result->cpu_microseconds = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000LL +
                               usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
    result->peak_bytes = usage.ru_maxrss * 1024LL;
    result->cycles = close_counter(cycles);
    result->instructions = close_counter(instructions);
    return 0;
}

/* Two fields: a digest (FNV-1a; empty if there is no such file), and the bytes unless the host has them. */
static void output_fields(const char *path, off_t most, char *known)
{
    char digest[40] = "";
    Bytes bytes = contents(path, most);
    uint64_t hash = 0xcbf29ce484222325u;
    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ (unsigned char)bytes.data[i]) * 0x100000001b3u;
    if (bytes.data)
        sprintf(digest, "%016llx-%zx", (unsigned long long)hash, bytes.size);
    field("%s", digest);
    if (!strcmp(digest, known))
        bytes.size = 0;
    bytes_field(bytes);
    strcpy(known, digest);
}

static char **declared_outputs;

static int send_if_written(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    if (type != FTW_F || !S_ISREG(status->st_mode) || status->st_mtime == UNTOUCHED[1].tv_sec)
        return 0;
    for (char **output = declared_outputs; *output; output++)
        if (!strcmp(*output, path))
            return 0;
    begin("wrote", 2);
    queue_count(strlen(path));
    queue(path, strlen(path));
    bytes_field(contents(path, INT32_MAX));
    return 0;
}

/* Answers "ran" for each run, then "ok". With fresh=1 each run gets a clean run/ folder, and a "wrote" for each
 * file that it leaves there besides its outputs comes before its "ran". */
static void run(const Message *request)
{
    char **inputs = list_setting(request, "input"), **sources = list_setting(request, "from");
    char **outputs = list_setting(request, "output");
    int count = 0, failed = 0;
    while (outputs[count])
        count++;
    char(*known)[40] = need(calloc(count + 2, sizeof *known));
    for (int i = 0; i < count + 2 && setting(request, "known", i); i++)
        snprintf(known[i], sizeof known[i], "%s", setting(request, "known", i));
    struct dirent **names = NULL;
    int name_count = scandir(".", &names, NULL, NULL);

    for (long long left = number_setting(request, "runs", 1); left > 0; left--) {
        Result r;
        struct statvfs disk;
        int fresh = number_setting(request, "fresh", 0);
        if ((fresh && freshen(setting(request, "cwd", 0), inputs, sources, outputs)) || spawn(request, &r)) {
            failed = 1;
            break;
        }
        declared_outputs = outputs;
        if (fresh)
            nftw("run", send_if_written, 16, FTW_PHYS);
        begin("ran", 1 + 2 * (count + 2));
        field("%d %d %lld %lld %lld %lld %lld %lld %lld %lld %llu", r.code, r.timed_out, r.nanoseconds,
              r.cpu_microseconds, r.peak_bytes, r.cycles, r.instructions, r.energy_before, r.energy_after,
              r.mean_microwatts, statvfs(".", &disk) ? -1ull : 1ull * disk.f_bavail * disk.f_frsize);
        output_fields("stdout", INT32_MAX, known[0]);
        output_fields("stderr", STDERR_TAIL, known[1]);
        for (int i = 0; i < count; i++)
            output_fields(outputs[i], INT32_MAX, known[2 + i]);
        if (fresh && name_count > 0)
            remove_newcomers(names, name_count);
        if (r.code < 0)
            break;
    }
    if (failed)
        refuse(folder);
    else
        begin("ok", 0);
    while (name_count > 0)
        free(names[--name_count]);
    free(names), free(inputs), free(sources), free(outputs), free(known);
}

/* ---- one runner to a folder, one timing to a machine ---- */

static int wait_for(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    for (int tries = 1; flock(file, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK; tries++) {
        watch_link(&(struct timespec){0, 5000000}, NULL);
        if (tries % 200 == 0)
            begin("waiting", 0), flush();
    }
    return file;
}

static pid_t owner_of(int file)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

/* Remove the folders of runners that a reboot or a kill -9 ended. */
static void sweep(void)
{
    DIR *parent = opendir("..");
    for (struct dirent *entry; parent && (entry = readdir(parent));) {
        char path[300];
        struct stat status;
        if (strncmp(entry->d_name, "flagopt-runner-", 15) || !strcmp(entry->d_name, strrchr(folder, '/') + 1))
            continue;
        snprintf(path, sizeof path, "../%s/owner", entry->d_name);
        int file = open(path, O_RDWR);
        if (file >= 0 && !fstat(file, &status) && status.st_uid == getuid() && status.st_size && !owner_of(file))
            *strrchr(path, '/') = 0, remove_tree(path);
        close(file);
    }
    if (parent)
        closedir(parent);
}

/* Returns whether a living predecessor handed its files over. After a power cut they can't be trusted. */
static int take_over(void)
{
    struct flock lock = {.l_type = F_WRLCK};
    int file = open("owner", O_RDWR | O_CREAT | O_CLOEXEC, 0600), inherited = 0;
    for (pid_t owner; fcntl(file, F_SETLK, &lock) && (errno == EAGAIN || errno == EACCES); usleep(20000))
        if ((owner = owner_of(file)))
            inherited |= kill(owner, SIGUSR1) == 0;
    write_all(file, "taken", 5);
    if (!inherited)
        remove_tree("data");
    remove_tree("run");
    return inherited;
}

static void serve(const Message *request)
{
    const Bytes *f = request->fields;
    const char *verb = f[0].data;
    if (!strcmp(verb, "put")) { /* path offset bytes */
        put(f[1].data, atoll(f[2].data), f[3]);
    } else if (!strcmp(verb, "size")) { /* path... */
        struct stat status;
        begin("ok", request->count - 1);
        for (int i = 1; i < request->count; i++)
            field("%lld", stat(f[i].data, &status) ? -1LL : (long long)status.st_size);
    } else if (!strcmp(verb, "read")) { /* path... */
        begin("ok", request->count - 1);
        for (int i = 1; i < request->count; i++)
            bytes_field(contents(f[i].data, INT32_MAX));
    } else if (!strcmp(verb, "remove")) { /* path... */
        for (int i = 1; i < request->count; i++)
            remove_tree(f[i].data);
        begin("ok", 0);
    } else if (!strcmp(verb, "run")) { /* key=value... */
        run(request);
    } else if (!strcmp(verb, "lock")) {
        /* Holding the turnstile keeps new compiles out while those under way finish. */
        turnstile = wait_for(TURNSTILE);
        timing_lock = wait_for(TIMING_LOCK);
        close(turnstile);
        turnstile = -1;
        begin("ok", 0);
    } else if (!strcmp(verb, "unlock")) {
        close(timing_lock);
        timing_lock = -1;
        begin("ok", 0);
    } else {
        leave(0); /* bye */
    }
    flush();
}

int main(int argc, char **argv)
{
    static const int wakers[] = {SIGALRM, SIGUSR1, SIGTERM, SIGINT, SIGCHLD};
    struct sigaction action = {.sa_handler = on_signal};
    cpu_set_t cores;
    int last_core = -1;

    if (argc != 3)
        return 0; /* enough to show that it starts on this machine */
    folder = argv[1];
    linger_seconds = atoi(argv[2]);
    for (size_t i = 0; i < sizeof wakers / sizeof *wakers; i++)
        sigaction(wakers[i], &action, NULL);
    signal(SIGPIPE, SIG_IGN), signal(SIGHUP, SIG_IGN), signal(SIGXFSZ, SIG_IGN);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    umask(077);
    mkdir(folder, 0700);
    if (chdir(folder))
        return perror(folder), 1;
    int inherited = take_over();
    sweep();
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        for (int core = 0; core < CPU_SETSIZE; core++)
            if (CPU_ISSET(core, &cores))
                last_core = core;

    begin("hello", 3);
    field("%d", inherited), field("%d", last_core), field("%s", folder);
    flush();
    for (;;) {
        Message request = receive();
        serve(&request);
        for (int i = 0; i < request.count; i++)
            free(request.fields[i].data);
        free(request.fields);
    }
}
