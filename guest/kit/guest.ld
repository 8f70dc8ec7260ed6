/* A guest at RS_LOAD_ADDRESS. Data never shares a page with code, which vmm watches for writes. */
ENTRY(_start)

PHDRS {
    code PT_LOAD FLAGS(5);
    data PT_LOAD FLAGS(6);
}

SECTIONS {
    . = 0x100000;
    .text : { KEEP(*(.start)) *(.text .text.*) } :code
    .rodata ALIGN(4096) : { *(.rodata .rodata.*) } :data
    .tables ALIGN(4096) : { *(.tables) }
    .data ALIGN(4096) : { *(.data .data.* .got .got.*) }
    .init_array : { KEEP(*(.init_array .init_array.* .ctors .ctors.*)) }
    .bss : { *(.bss .bss.* COMMON) *(.stacks) }
    /DISCARD/ : { *(.eh_frame .note .note.* .comment) }
}

ASSERT(_start == 0x100000, "a flat image starts at its first byte: put _start first in the section .start")
ASSERT(SIZEOF(.init_array) == 0, "the guest kit runs no constructors: call them from main")
