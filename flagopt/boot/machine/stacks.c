/* How deep each stack gets. A new frame is filled with the pattern, so that an unset variable shows as one. */
#include "machine.h"

enum { LARGEST_FRAME = 1 << 16 };

/* Where variables have overflowed into the stack, it is moved out of their way. */
uint32_t stack_top, moved_stack_top;

void stack_reached(uint32_t sp)
{
    struct stack *stack = &now.stacks[now.current_stack];
    if (sp < stack->lowest)
        stack->lowest = sp;
    if (sp > stack->top)
        stack->top = sp;
}

void stack_switched(void)
{
    uint32_t sp = read_register(UC_ARM_REG_SP), index = 0;
    if (sp == stack_top)
        write_register(UC_ARM_REG_SP, sp = moved_stack_top);
    while (index < now.stack_count && (sp < now.stacks[index].lowest || sp > now.stacks[index].top))
        index++;
    if (index == now.stack_count) {
        index = now.stack_count < MAX_STACKS ? now.stack_count++ : MAX_STACKS - 1;
        now.stacks[index] = (struct stack){sp, sp};
    }
    now.current_stack = index;
}

void stack_moved(const struct instruction *instruction, uint32_t before)
{
    if (instruction->traits & SETS_SP) {
        stack_switched();
        return;
    }
    uint32_t sp = read_register(UC_ARM_REG_SP);
    uint32_t unset = instruction->traits & ALLOCATES ? before - sp : instruction->padding;
    stack_reached(before);
    stack_reached(sp);
    for (uint32_t *word, offset = 0; offset < unset && unset <= LARGEST_FRAME; offset += 4)
        if ((word = word_at(sp + offset, true)))
            *word = pattern;
}
