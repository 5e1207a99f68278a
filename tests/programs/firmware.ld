MEMORY { FLASH (rx) : ORIGIN = 0, LENGTH = FLASH_BYTES  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4K }
ENTRY(reset)
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
    .bss : { *(.bss*) } > RAM
}
