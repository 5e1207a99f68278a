/* Preloaded into every program of a project's build. When one of them starts GCC or Clang, by whatever path,
 * flagopt's wrapper is started in its place. This file is installed as lib/interposer.so in the folder of a private
 * copy, and finds everything else from there.
 *
 * These functions are called between vfork and exec, so they take memory only from the stack. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs.h"

/* The call that the build made: an exec or a spawn. */
struct call {
    int searches_path;
    int spawns;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static __typeof__(execve) *real_execve, *real_execvpe;
static __typeof__(posix_spawn) *real_spawn, *real_spawnp;
static char library[PATH_MAX], wrapper[PATH_MAX], tree[PATH_MAX], started[PATH_MAX], emulator[PATH_MAX];
static char temporary[PATH_MAX], date[64];
static int own_machine;

__attribute__((constructor)) static void set_up(void)
{
    Dl_info self;
    if (real_execve || !dladdr(library, &self))
        return;
    int slot = strlen(self.dli_fname) - strlen("/lib/interposer.so");
    const char *epoch = getenv("SOURCE_DATE_EPOCH");
    snprintf(library, sizeof library, "%s", self.dli_fname);
    snprintf(wrapper, sizeof wrapper, "%.*s/wrapper.sh", slot, library);
    snprintf(tree, sizeof tree, "%.*s/tree/", slot, library);
    snprintf(started, sizeof started, "%.*s/record/started", slot, library);
    snprintf(emulator, sizeof emulator, "%.*s/emulator.sh", slot, library);
    own_machine = machine_of(library);
    snprintf(temporary, sizeof temporary, "TMPDIR=%.*s", slot, library);
    snprintf(date, sizeof date, "SOURCE_DATE_EPOCH=%s", epoch ? epoch : "0");
    real_execve = dlsym(RTLD_NEXT, "execve");
    real_execvpe = dlsym(RTLD_NEXT, "execvpe");
    real_spawn = dlsym(RTLD_NEXT, "posix_spawn");
    real_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

static size_t count(char *const words[])
{
    size_t n = 0;
    while (words && words[n])
        n++;
    return n;
}

static const char *value_in(char *const envp[], const char *name)
{
    for (size_t i = 0; envp && envp[i]; i++)
        if (starts_with(envp[i], name))
            return envp[i] + strlen(name);
    return NULL;
}

/* While a build is recorded, note the programs of its own that it starts, and git: the number of arguments, the
 * folder, the path, the standard input and the arguments, each ended by a zero byte. */
static void note(const char *path, char *const argv[])
{
    char cwd[PATH_MAX], input[PATH_MAX] = "", line[4 * PATH_MAX];
    if (!getcwd(cwd, sizeof cwd))
        return;
    if (path[0] == '/' && !starts_with(path, tree) && strcmp(base_name(path), "git"))
        return;
    (void)!readlink("/proc/self/fd/0", input, sizeof input - 1);
    size_t size = 16 + strlen(cwd) + strlen(path) + strlen(input), words = 0;
    while (words < count(argv) && (size += strlen(argv[words]) + 1) < sizeof line)
        words++;
    int file = open(started, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return;
    char *end = line + sprintf(line, "%zu%c%s%c%.*s%c%s", words, 0, cwd, 0, PATH_MAX, path, 0, input) + 1;
    for (size_t i = 0; i < words; i++)
        end = stpcpy(end, argv[i]) + 1;
    (void)!write(file, line, end - line);
    close(file);
}

static int pass_on(const struct call *call, const char *file, char *const argv[], char *const envp[])
{
    if (call->spawns)
        return (call->searches_path ? real_spawnp : real_spawn)(call->pid, file, call->actions, call->attributes,
                                                                argv, envp);
    return (call->searches_path ? real_execvpe : real_execve)(file, argv, envp);
}

/* SCons and `env -i` empty the environment, so what flagopt needs is put back. Below the wrapper, where the
 * compiler starts its own parts, this library is taken out instead. */
static int with_environment(const struct call *call, const char *file, char *const argv[], char *const envp[],
                            int watched)
{
    const char *given = value_in(envp, "LD_PRELOAD=") ?: "", *ours = strstr(given, library);
    char preload[sizeof "LD_PRELOAD=" + strlen(given) + strlen(library) + 1], *env[count(envp) + 5];
    size_t n = 0;
    if (watched)
        sprintf(preload, "LD_PRELOAD=%s%s%s", given, ours || !*given ? "" : ":", ours ? "" : library);
    else if (ours)
        sprintf(preload, "LD_PRELOAD=%.*s%s", (int)(ours - given), given, ours + strlen(library));
    else
        sprintf(preload, "LD_PRELOAD=%s", given);
    for (size_t i = 0; envp && envp[i]; i++)
        if (!starts_with(envp[i], "LD_PRELOAD=") && !starts_with(envp[i], "CCACHE_DISABLE="))
            env[n++] = envp[i];
    env[n++] = preload;
    env[n++] = "CCACHE_DISABLE=1";
    if (!value_in(envp, "SOURCE_DATE_EPOCH="))
        env[n++] = date;
    if (!value_in(envp, "TMPDIR=")) /* A confined build cannot write to /tmp. */
        env[n++] = temporary;
    env[n] = NULL;
    return pass_on(call, file, argv, env);
}

static int start(struct call call, const char *file, char *const argv[], char *const envp[])
{
    char found[PATH_MAX];
    set_up();
    if (value_in(envp, "FLAGOPT_WRAPPED="))
        return with_environment(&call, file, argv, envp, 0);
    const char *path = call.searches_path ? on_path(file, getenv("PATH"), found) : file;
    size_t words = count(argv);
    if (!path || !words)
        return with_environment(&call, file, argv, envp, 1);
    if (words > 1 && argv[1][0] != '-' && is_launcher(base_name(path)) && !access(path, X_OK)) {
        /* It would answer from its cache, or compile on another machine. */
        char compiler[PATH_MAX];
        const char *next = on_path(argv[1], value_in(envp, "PATH="), compiler);
        if (next)
            return start(call, next, argv + 1, envp);
    }
    /* While tests run, a program for another CPU goes to the emulator as a compiler goes to the wrapper. */
    int compiles = is_compiler(path), machine = compiles || access(emulator, F_OK) ? 0 : machine_of(path);
    if (!compiles)
        note(path, argv);
    if (!compiles && (!machine || machine == own_machine))
        return with_environment(&call, file, argv, envp, 1);
    char *wrapped[words + 3];
    wrapped[0] = "/bin/sh";
    wrapped[1] = compiles ? wrapper : emulator;
    wrapped[2] = (char *)path;
    memcpy(wrapped + 3, argv + 1, words * sizeof *argv);
    return with_environment(&call, wrapped[0], wrapped, envp, 0);
}

static int start_listed(struct call call, const char *file, const char *first, va_list rest, int has_environment)
{
    va_list counted;
    size_t words = 1;
    va_copy(counted, rest);
    while (va_arg(counted, char *))
        words++;
    va_end(counted);
    char *argv[words + 1];
    argv[0] = (char *)first;
    for (size_t i = 1; i <= words; i++)
        argv[i] = va_arg(rest, char *);
    return start(call, file, argv, has_environment ? va_arg(rest, char **) : environ);
}

static const struct call by_path = {.searches_path = 0}, by_name = {.searches_path = 1};

int execve(const char *path, char *const argv[], char *const envp[]) { return start(by_path, path, argv, envp); }
int execvpe(const char *file, char *const argv[], char *const envp[]) { return start(by_name, file, argv, envp); }
int execv(const char *path, char *const argv[]) { return start(by_path, path, argv, environ); }
int execvp(const char *file, char *const argv[]) { return start(by_name, file, argv, environ); }

#define LISTED(name, call, has_environment)                                   \
    int name(const char *file, const char *first, ...)                        \
    {                                                                         \
        va_list rest;                                                         \
        va_start(rest, first);                                                \
        int result = start_listed(call, file, first, rest, has_environment);  \
        va_end(rest);                                                         \
        return result;                                                        \
    }
LISTED(execl, by_path, 0)
LISTED(execle, by_path, 1)
LISTED(execlp, by_name, 0)

#define SPAWN(name, searches_path)                                                         \
    int name(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,      \
             const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])  \
    {                                                                                      \
        return start((struct call){searches_path, 1, pid, actions, attributes}, file, argv, envp); \
    }
SPAWN(posix_spawn, 0)
SPAWN(posix_spawnp, 1)
