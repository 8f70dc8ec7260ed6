/* Builds the built-in machine that ringside/abi.h describes. */
#include "machine/firmware.h"

#include "arch/segment.h"

#include <stdlib.h>
#include <string.h>

extern const uint8_t firmware_handlers[RS_HANDLER_COUNT * RS_HANDLER_SIZE];

#define LARGE_PAGE   (UINT64_C(1) << 21)
#define ENTRIES      512
#define REPORT_SIZE  2 /* the OUT that starts each handler */
#define TSS_LIMIT    (X86_TSS_SIZE + X86_IO_BITMAP_SIZE)
#define DEVICES_END  0xff000000
#define SYSCALL_MASK (X86_FLAG_TF | X86_FLAG_IF | X86_FLAG_DF | X86_FLAG_NT | X86_FLAG_AC)

/* The pages of the page tables: a directory for each GiB comes last. */
enum {
    PML4,
    PDPT,
    FIRST_TABLE, /* the first 2 MiB, in small pages */
    DEVICE_DIRECTORY,
    DIRECTORIES,
};

static const struct {
    uint16_t code32, code64, stack;
} rings[4] = {
    {RS_SEL_KERNEL_CS32, RS_SEL_KERNEL_CS, RS_SEL_KERNEL_SS},
    {RS_SEL_RING1_CS32, RS_SEL_RING1_CS, RS_SEL_RING1_SS},
    {RS_SEL_RING2_CS32, RS_SEL_RING2_CS, RS_SEL_RING2_SS},
    {RS_SEL_USER_CS32, RS_SEL_USER_CS, RS_SEL_USER_SS},
};

/* Accessed and dirty bits are set from the start, so that running on these tables never changes them. */
bool firmware_open(firmware *f, uint64_t ram_size)
{
    const uint64_t open = X86_PTE_P | X86_PTE_W | X86_PTE_U | X86_PTE_A, leaf = open | X86_PTE_D;
    size_t directories = (ram_size + ENTRIES * LARGE_PAGE - 1) / (ENTRIES * LARGE_PAGE);
    uint64_t(*tables)[ENTRIES] = calloc(DIRECTORIES + directories, X86_PAGE_SIZE);
    *f = (firmware){.page_tables = (uint8_t *)tables,
                    .page_tables_size = (DIRECTORIES + directories) * X86_PAGE_SIZE};
    if (!tables)
        return false;

    tables[PML4][0] = (RS_PAGE_TABLES + PDPT * X86_PAGE_SIZE) | open;
    for (uint64_t page = 0; page < LARGE_PAGE; page += X86_PAGE_SIZE)
        tables[FIRST_TABLE][page / X86_PAGE_SIZE] =
            page | (page < RS_LOAD_ADDRESS ? leaf & ~X86_PTE_U : leaf);
    for (uint64_t page = 0; page < ram_size || page < DEVICES_END; page += LARGE_PAGE) {
        if (page >= ram_size && page < RS_DEVICE_HOLE)
            page = RS_DEVICE_HOLE;
        size_t gib = page / (ENTRIES * LARGE_PAGE),
               directory = gib == 3 ? DEVICE_DIRECTORY : DIRECTORIES + gib;
        tables[PDPT][gib] = (RS_PAGE_TABLES + directory * X86_PAGE_SIZE) | open;
        if (page < DEVICES_END || page > UINT32_MAX)
            tables[directory][page / LARGE_PAGE % ENTRIES] = page | leaf | X86_PTE_PS;
    }
    tables[DIRECTORIES][0] = (RS_PAGE_TABLES + FIRST_TABLE * X86_PAGE_SIZE) | open;
    return true;
}

void firmware_close(firmware *f)
{
    free(f->page_tables);
}

static void put_segment(uint8_t *gdt, rs_segment segment, bool long_mode)
{
    x86_encode_segment(gdt + (segment.selector & ~7U), &segment, long_mode);
}

static void build_gdt(uint8_t *gdt, const rs_segment *tss, bool long_mode)
{
    for (unsigned cpl = 0; cpl < COUNT_OF(rings); cpl++) {
        put_segment(gdt, x86_flat_code(rings[cpl].code32, cpl, false), long_mode);
        put_segment(gdt, x86_flat_code(rings[cpl].code64, cpl, long_mode), long_mode);
        put_segment(gdt, x86_flat_data(rings[cpl].stack, cpl), long_mode);
    }
    put_segment(gdt, x86_flat_data(RS_SEL_USER_SS_2, 3), long_mode);
    put_segment(gdt, *tss, long_mode);
    unsigned gate = X86_SEG_P | X86_TYPE_CALL_GATE;
    uint64_t handler = RS_HANDLER_ADDRESS(RS_HANDLER_CALL_GATE);
    x86_encode_gate(gdt + (RS_SEL_GATE_OPEN & ~7), RS_SEL_KERNEL_CS, handler, gate | X86_SEG_DPL, 0,
                    long_mode);
    x86_encode_gate(gdt + RS_SEL_GATE_CLOSED, RS_SEL_KERNEL_CS, handler, gate, 0, long_mode);
}

static size_t gate_size(bool long_mode)
{
    return long_mode ? 16 : 8;
}

static void build_gate(uint8_t *entry, unsigned vector, bool long_mode)
{
    bool open = vector == X86_BP || vector == X86_OF || vector == RS_VECTOR_OPEN;
    x86_encode_gate(entry, RS_SEL_KERNEL_CS, RS_HANDLER_ADDRESS(vector),
                    X86_SEG_P | X86_TYPE_INTERRUPT_GATE | (open ? X86_SEG_DPL : 0), vector == X86_DF,
                    long_mode);
}

static void put(ram *ram, uint64_t address, uint64_t value, size_t size)
{
    memcpy(ram_at(ram, address, size, true), &value, size);
}

static void build_tss(ram *ram, bool long_mode)
{
    put(ram, RS_TSS_ADDRESS + X86_TSS_SP0, RS_KERNEL_STACK, 4);
    if (long_mode)
        put(ram, RS_TSS_ADDRESS + X86_TSS_IST1, RS_DOUBLE_FAULT_STACK, 8);
    else
        put(ram, RS_TSS_ADDRESS + X86_TSS_SS0, RS_SEL_KERNEL_SS, 2);
    put(ram, RS_TSS_ADDRESS + X86_TSS_IO_BASE, X86_TSS_SIZE, 2);
    put(ram, RS_TSS_ADDRESS + TSS_LIMIT, 0xff, 1);
}

void firmware_install(firmware *f, ram *ram, rs_mode mode, unsigned cpl, rs_cpu *cpu)
{
    bool long_mode = mode != RS_MODE_LEGACY;
    *cpu = (rs_cpu){
        .rflags = X86_FLAG_FIXED,
        .tr = {RS_TSS_ADDRESS, TSS_LIMIT, RS_SEL_TSS, X86_SEG_P | X86_TYPE_TSS | X86_TYPE_BUSY},
        .gdtr = {RS_GDT_ADDRESS, RS_GDT_SIZE - 1},
        .idtr = {RS_IDT_ADDRESS, X86_VECTORS * gate_size(long_mode) - 1},
        .cr0 = X86_CR0_PE | X86_CR0_MP | X86_CR0_ET | X86_CR0_NE | X86_CR0_WP | (long_mode ? X86_CR0_PG : 0),
        .cr3 = long_mode ? RS_PAGE_TABLES : 0,
        .cr4 = X86_CR4_OSFXSR | X86_CR4_OSXMMEXCPT | (long_mode ? X86_CR4_PAE : 0),
        .efer = X86_EFER_SCE | (long_mode ? X86_EFER_LME | X86_EFER_LMA : 0),
        .msr =
            {
                .star = (uint64_t)RS_SEL_USER_CS32 << 48 | (uint64_t)RS_SEL_KERNEL_CS << 32 |
                        RS_HANDLER_ADDRESS(RS_HANDLER_STAR),
                .lstar = RS_HANDLER_ADDRESS(RS_HANDLER_LSTAR),
                .cstar = RS_HANDLER_ADDRESS(RS_HANDLER_CSTAR),
                .fmask = SYSCALL_MASK,
                .sysenter_cs = RS_SEL_KERNEL_CS,
                .sysenter_esp = RS_KERNEL_STACK,
                .sysenter_eip = RS_HANDLER_ADDRESS(RS_HANDLER_SYSENTER),
            },
        .debug = {.dr6 = X86_DR6_FIXED, .dr7 = X86_DR7_FIXED},
    };
    for (unsigned i = 0; i < RS_SEGMENT_COUNT; i++)
        cpu->segment[i] = x86_flat_data(RS_SEL_USER_SS, 3);
    cpu->segment[RS_CS] =
        x86_flat_code(mode == RS_MODE_64 ? rings[cpl].code64 : rings[cpl].code32, cpl, mode == RS_MODE_64);
    cpu->segment[RS_SS] = x86_flat_data(rings[cpl].stack, cpl);

    uint8_t *idt = ram_at(ram, RS_IDT_ADDRESS, cpu->idtr.limit + 1, true);
    for (unsigned vector = 0; vector < X86_VECTORS; vector++)
        build_gate(idt + vector * gate_size(long_mode), vector, long_mode);
    build_gdt(ram_at(ram, RS_GDT_ADDRESS, RS_GDT_SIZE, true), &cpu->tr, long_mode);
    build_tss(ram, long_mode);
    memcpy(ram_at(ram, RS_HANDLERS_ADDRESS, sizeof firmware_handlers, true), firmware_handlers,
           sizeof firmware_handlers);
    if (long_mode)
        memcpy(ram_at(ram, RS_PAGE_TABLES, f->page_tables_size, true), f->page_tables, f->page_tables_size);
    f->paged = long_mode;
    f->snippet_end = 0;
}

void firmware_end_snippet(firmware *f, ram *ram, uint64_t address)
{
    memcpy(ram_at(ram, address, RS_HANDLER_SIZE, true), firmware_handlers, RS_HANDLER_SIZE);
    f->snippet_end = address;
}

bool firmware_tables_changed(const firmware *f, ram *ram)
{
    return f->paged && memcmp(ram_at(ram, RS_PAGE_TABLES, f->page_tables_size, false), f->page_tables,
                              f->page_tables_size) != 0;
}

int firmware_recognise(const firmware *f, rs_cpu *cpu)
{
    uint64_t address = x86_code_address(cpu, cpu->rip) - REPORT_SIZE, offset = address - RS_HANDLERS_ADDRESS;
    bool ends_snippet = f->snippet_end && address == f->snippet_end;
    if (!ends_snippet && (offset >= sizeof firmware_handlers || offset % RS_HANDLER_SIZE != 0))
        return FIRMWARE_NOTHING;
    cpu->rip -= REPORT_SIZE;
    return ends_snippet ? FIRMWARE_SNIPPET_END : (int)(offset / RS_HANDLER_SIZE);
}

bool firmware_gate_is_stranded(ram *ram, const rs_cpu *cpu, uint8_t vector)
{
    bool long_mode = x86_long_mode(cpu);
    size_t size = gate_size(long_mode);
    uint8_t gate[16];
    build_gate(gate, vector, long_mode);
    return cpu->idtr.base == RS_IDT_ADDRESS && cpu->idtr.limit == X86_VECTORS * size - 1 &&
           cpu->gdtr.base != RS_GDT_ADDRESS && cpu->gdtr.limit >= 15 &&
           memcmp(ram_at(ram, RS_IDT_ADDRESS + vector * size, size, false), gate, size) == 0;
}
