/* What a guest may rely on: the ports, and the layout of the built-in machine. Host and guest share this. */
#ifndef RINGSIDE_ABI_H
#define RINGSIDE_ABI_H

#define RS_PORT_CONSOLE 0xe9  /* each byte written is printed */
#define RS_PORT_EXIT    0xf4  /* a write of any width ends the run with that status */
#define RS_PORT_BUILTIN 0xf8  /* the built-in handlers and the end of a snippet report here */
#define RS_PORT_SERIAL  0x3f8 /* a 16550 */

/* A flat image is loaded and entered here. From here up, RAM is open to CPL 3. */
#define RS_LOAD_ADDRESS 0x100000

/* From here to 4 GiB there is never RAM. */
#define RS_DEVICE_HOLE 0xfec00000
/* Mapped by the built-in page tables, with no device behind it: every access is an MMIO exit. */
#define RS_EMPTY_MMIO  0xfed00000

/* The built-in GDT. Its order is Linux's, which suits SYSCALL, SYSRET, SYSENTER and SYSEXIT at once. */
#define RS_SEL_KERNEL_CS32 0x08
#define RS_SEL_KERNEL_CS   0x10 /* 32-bit in legacy mode */
#define RS_SEL_KERNEL_SS   0x18
#define RS_SEL_USER_CS32   0x23
#define RS_SEL_USER_SS     0x2b
#define RS_SEL_USER_CS     0x33
#define RS_SEL_USER_SS_2   0x3b /* where the 64-bit SYSEXIT expects its stack segment */
#define RS_SEL_TSS         0x40
#define RS_SEL_GATE_OPEN   0x53 /* a call gate of DPL 3 */
#define RS_SEL_GATE_CLOSED 0x60 /* a call gate of DPL 0 */
#define RS_SEL_RING1_CS32  0x71
#define RS_SEL_RING1_CS    0x79
#define RS_SEL_RING1_SS    0x81
#define RS_SEL_RING2_CS32  0x8a
#define RS_SEL_RING2_CS    0x92
#define RS_SEL_RING2_SS    0x9a

/* Vectors 3, 4 and this one are open to CPL 3 in the built-in IDT. All 256 gates are present. */
#define RS_VECTOR_OPEN 0x80

/* The built-in tables. All lie below RS_LOAD_ADDRESS, in supervisor pages. */
#define RS_GDT_ADDRESS        0x1000
#define RS_GDT_SIZE           0x100 /* entries from 0xa0 up are empty */
#define RS_IDT_ADDRESS        0x2000
#define RS_TSS_ADDRESS        0x3000 /* its I/O bitmap opens every port */
#define RS_HANDLERS_ADDRESS   0x6000
#define RS_BOOT_INFO_ADDRESS  0x8000 /* what a Multiboot kernel is told */
#define RS_BOOT_INFO_SIZE     0x18000
#define RS_DOUBLE_FAULT_STACK 0x22000
#define RS_KERNEL_STACK       0x30000 /* the TSS's stack for CPL 0, and SYSENTER_ESP */
#define RS_PAGE_TABLES        0x30000

/* The built-in handlers: one for each vector, then one for each other way in. */
#define RS_HANDLER_SIZE      4
#define RS_HANDLER_LSTAR     256
#define RS_HANDLER_CSTAR     257
#define RS_HANDLER_STAR      258
#define RS_HANDLER_SYSENTER  259
#define RS_HANDLER_CALL_GATE 260
#define RS_HANDLER_COUNT     261

#define RS_HANDLER_ADDRESS(index) (RS_HANDLERS_ADDRESS + RS_HANDLER_SIZE * (index))

#endif
