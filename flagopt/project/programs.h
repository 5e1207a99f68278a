/* For interposer.c: finding a program, and telling whether it is a compiler. */

static int starts_with(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static int is_one_of(const char *word, size_t length, const char *const words[])
{
    for (; *words; words++)
        if (strlen(*words) == length && !strncmp(word, *words, length))
            return 1;
    return 0;
}

static int is_launcher(const char *name)
{
    static const char *const launchers[] = {"ccache", "sccache", "buildcache", "distcc", "icecc", NULL};
    return is_one_of(name, strlen(name), launchers);
}

/* Such as gcc, arm-none-eabi-g++, clang-14 and gcc.real, but not gcc-ar or clang-tidy. */
static int is_driver_name(const char *name)
{
    static const char *const drivers[] = {"gcc", "g++", "cc", "c++", "clang", "clang++", NULL};
    static const char *const endings[] = {"real", "br_real", "orig", "bin", "posix", NULL};
    int is_driver = 0;
    for (const char *word = name; *word; word += strspn(word, "-.")) {
        size_t length = strcspn(word, "-.");
        if (strspn(word, "0123456789") < length && !is_one_of(word, length, endings))
            is_driver = is_one_of(word, length, drivers);
        word += length;
    }
    return is_driver;
}

/* The number of its CPU in an ELF file's header, or 0 for any other file. */
static int machine_of(const char *path)
{
    unsigned char header[20] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    (void)!read(file, header, sizeof header);
    close(file);
    return memcmp(header, "\177ELF", 4) ? 0 : header[18] | header[19] << 8;
}

/* A script or a cache under a compiler's name is left to run, and the compiler that it starts is caught. */
static int is_compiler(const char *path)
{
    char real[PATH_MAX];
    if (access(path, X_OK) || !realpath(path, real) || is_launcher(base_name(real)))
        return 0;
    if (!is_driver_name(base_name(path)) && !is_driver_name(base_name(real)))
        return 0;
    return machine_of(real) != 0;
}

/* The file that execvp would start, or NULL. */
static const char *on_path(const char *name, const char *folders, char found[PATH_MAX])
{
    if (strchr(name, '/'))
        return name;
    for (const char *folder = folders ?: "/bin:/usr/bin";; folder++) {
        int length = strcspn(folder, ":");
        snprintf(found, PATH_MAX, "%.*s%s/%s", length, folder, length ? "" : ".", name);
        if (!access(found, X_OK))
            return found;
        folder += length;
        if (!*folder)
            return NULL;
    }
}
