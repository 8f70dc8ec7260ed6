/* Loaded at 1 MiB and linked OFFSET above that, with a virtual entry point. */
ENTRY(_start)
PHDRS { text PT_LOAD; data PT_LOAD; }
SECTIONS {
    . = OFFSET + 1M;
    .text : AT(ADDR(.text) - OFFSET) { *(.multiboot) *(.text) } :text
    .data ALIGN(4K) : AT(ADDR(.data) - OFFSET) { *(.data) data_end = .; } :data
    .bss ALIGN(4K) : AT(ADDR(.bss) - OFFSET) { *(.bss) bss_end = .; } :data
    /DISCARD/ : { *(.note*) }
}
