/* A loop of BODY that runs LOOPS times, with nothing else around it, for the cycle model. */
	.globl _start
	.text
#ifdef __aarch64__
_start:	mov x1, sp
	mov x2, #1
	ldr x9, =LOOPS
1:	BODY
	subs x9, x9, #1
	b.ne 1b
	mov x0, #0
	mov x8, #93
	svc #0
#else
	.syntax unified
#ifdef __thumb__
	.thumb_func
#endif
_start:	mov r1, sp
	movs r2, #1
	ldr r7, =LOOPS
1:	BODY
	subs r7, r7, #1
	bne 1b
	movs r0, #0
	movs r7, #1
	svc #0
#endif
