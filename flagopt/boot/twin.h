/* All the run-time support that the twin's address sanitizer needs: a bad access to the stack is a trap. */
#ifndef __ASSEMBLER__
#define FLAGOPT_DEFINE(name, body)                                                                                     \
    void flagopt_##name(void) __asm__("__asan_" #name) __attribute__((weak, used, no_sanitize_address));               \
    void flagopt_##name(void) { body; }
#define FLAGOPT_REPORT(size)                                                                                           \
    FLAGOPT_DEFINE(report_load##size##_noabort, __builtin_trap())                                                      \
    FLAGOPT_DEFINE(report_store##size##_noabort, __builtin_trap())

FLAGOPT_REPORT(1)
FLAGOPT_REPORT(2)
FLAGOPT_REPORT(4)
FLAGOPT_REPORT(8)
FLAGOPT_REPORT(16)
FLAGOPT_REPORT(_n)
/* A longjmp() leaves frames without clearing their shadow. Its offset is also in twin.py. */
#define FLAGOPT_SHADOW ((volatile unsigned *)(0x78000000u + (unsigned)__builtin_frame_address(0) / 32 * 4))
FLAGOPT_DEFINE(handle_no_return, int word = 256; while (word--) FLAGOPT_SHADOW[word] = 0)
FLAGOPT_DEFINE(before_dynamic_init, (void)0)
FLAGOPT_DEFINE(after_dynamic_init, (void)0)
#endif
