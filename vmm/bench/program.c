/* Lays out an arm's set-up, loops, handlers and page tables, on top of the built-in machine. */
#include "bench/program.h"

#include "report/text.h"

#include <stdlib.h>
#include <string.h>

#define ENTRIES    512
#define LARGE_PAGE (ENTRIES * X86_PAGE_SIZE)
#define GATE_SIZE  16

extern const bench_frame bench_frame64, bench_frame32;

static uint64_t put(rs_machine *machine, uint64_t address, const bench_piece *piece)
{
    return address + rs_write(machine, address, piece->bytes, piece->size);
}

static bench_routine put_loop(rs_machine *machine, const bench_frame *frame, const bench_program *program,
                              uint32_t copies, uint64_t address)
{
    const bench_keeping *keeping = program->owns_registers ? &frame->in_memory : &frame->in_registers;
    const bench_piece *body = program->body, *restore = &keeping->restore, *repeat = &keeping->repeat;
    size_t size = frame->start.size + restore->size + copies * body->size + repeat->size + frame->stop.size;
    uint8_t *code = must(malloc(size)), *at = mempcpy(code, frame->start.bytes, frame->start.size);
    uint8_t *first = at = mempcpy(at, restore->bytes, restore->size);
    for (uint32_t i = 0; i < copies; i++)
        at = mempcpy(at, body->bytes, body->size);
    at = mempcpy(at, repeat->bytes, repeat->size);
    int32_t back = (int32_t)(first - at);
    memcpy(at - sizeof back, &back, sizeof back);
    memcpy(at, frame->stop.bytes, frame->stop.size);

    uint64_t entry = address - (first - code), end = put(machine, entry, &(bench_piece){code, size});
    free(code);
    return (bench_routine){entry, end, copies};
}

/* Interrupt gates and call gates keep their offsets alike: SDM volume 3, figures 5-9 and 6-8. */
static void aim_gate(rs_machine *machine, uint64_t gate, uint32_t target)
{
    rs_write(machine, gate, &(uint16_t){target & UINT16_MAX}, 2);
    rs_write(machine, gate + 6, &(uint16_t){target >> 16}, 2);
}

static void open_door(rs_machine *machine, rs_cpu *cpu, unsigned door, uint32_t handler)
{
    if (door == RS_HANDLER_LSTAR)
        cpu->msr.lstar = handler;
    else if (door == RS_HANDLER_CSTAR)
        cpu->msr.cstar = handler;
    else if (door == RS_HANDLER_SYSENTER)
        cpu->msr.sysenter_eip = handler;
    else if (door == RS_HANDLER_CALL_GATE)
        aim_gate(machine, RS_GDT_ADDRESS + (RS_SEL_GATE_OPEN & ~7), handler);
    else
        aim_gate(machine, RS_IDT_ADDRESS + door * GATE_SIZE, handler);
}

/* Two address spaces of small pages, which differ only in whether they map the task. Each row is a page. */
enum {
    KERNEL,
    USER,
    SPACES,
    ROOT = 0,
    POINTERS = ROOT + SPACES,
    DIRECTORY = POINTERS + SPACES,
    LOW_TABLE = DIRECTORY + SPACES,
    WORKING_SET_TABLES = LOW_TABLE + SPACES,
};

_Static_assert(BENCH_USER_ROOT == BENCH_KERNEL_ROOT + USER * X86_PAGE_SIZE && BENCH_PAGES == LARGE_PAGE,
               "the tables are laid out as the kernel expects");

static void put_tables(rs_machine *machine, uint32_t working_set)
{
    const uint64_t open = X86_PTE_P | X86_PTE_W | X86_PTE_U | X86_PTE_A, leaf = open | X86_PTE_D;
    size_t large_pages = (size_t)working_set * BENCH_PAGE_STRIDE / LARGE_PAGE + 1;
    size_t count = WORKING_SET_TABLES + large_pages;
    uint64_t(*tables)[ENTRIES] = must(calloc(count, X86_PAGE_SIZE));
    for (uint64_t space = KERNEL; space < SPACES; space++) {
        for (uint64_t level = ROOT + space; level < LOW_TABLE; level += SPACES)
            tables[level][0] = (BENCH_KERNEL_ROOT + (level + SPACES) * X86_PAGE_SIZE) | open;
        for (uint64_t i = 0; i < large_pages; i++)
            tables[DIRECTORY + space][1 + i] =
                (BENCH_KERNEL_ROOT + (WORKING_SET_TABLES + i) * X86_PAGE_SIZE) | open;
        for (uint64_t page = 0; page < LARGE_PAGE; page += X86_PAGE_SIZE)
            tables[LOW_TABLE + space][page / X86_PAGE_SIZE] =
                page | (page < RS_LOAD_ADDRESS ? leaf & ~X86_PTE_U : leaf);
    }
    tables[LOW_TABLE + USER][BENCH_TASK / X86_PAGE_SIZE] = 0;
    for (uint64_t i = 0; i < large_pages * ENTRIES; i++)
        tables[WORKING_SET_TABLES + i / ENTRIES][i % ENTRIES] = (BENCH_PAGES + i * X86_PAGE_SIZE) | leaf;
    rs_write(machine, BENCH_KERNEL_ROOT, tables, count * X86_PAGE_SIZE);
    free(tables);
}

static void start_task(const bench_guest *guest, bench_tables tables, rs_cpu *cpu)
{
    const uint32_t parent = 1;
    put_tables(guest->machine, guest->working_set);
    rs_write(guest->machine, BENCH_TASK, &parent, sizeof parent);
    cpu->gpr[RS_R12] = guest->working_set;
    cpu->cr3 = tables == TABLES_SHARED ? BENCH_KERNEL_ROOT : BENCH_USER_ROOT;
    if (tables == TABLES_ISOLATED_PCID) {
        cpu->cr3 |= BENCH_USER_PCID;
        cpu->cr4 |= X86_CR4_PCIDE;
    }
}

bool bench_load(const bench_guest *guest, const bench_program *program, bench_shape shape,
                bench_routines *routines, rs_error *error)
{
    rs_machine *machine = guest->machine;
    const bench_frame *frame = program->mode == RS_MODE_64 ? &bench_frame64 : &bench_frame32;
    rs_image *image =
        rs_image_from_bytes("bench", frame->stop.bytes, frame->stop.size, RS_LOADER_FLAT, error);
    bool loaded =
        image && rs_load(machine, image, &(rs_boot){.cpl = program->cpl, .mode = program->mode}, error);
    rs_image_close(image);
    if (!loaded)
        return false;

    uint64_t stop = program->setup ? put(machine, RS_LOAD_ADDRESS, program->setup) : RS_LOAD_ADDRESS;
    routines->setup = (bench_routine){.entry = RS_LOAD_ADDRESS, .end = put(machine, stop, &frame->stop)};
    routines->loop = put_loop(machine, frame, program, shape.copies, BENCH_LOOP);
    routines->baseline = put_loop(machine, frame, program, bench_baseline_copies(shape), BENCH_BASELINE);

    rs_cpu cpu;
    rs_get_cpu(machine, &cpu);
    cpu.rflags |= program->flags;
    cpu.gpr[RS_RBX] = program->rbx;
    if (program->tables != TABLES_BUILT_IN)
        start_task(guest, program->tables, &cpu);
    for (unsigned i = 0; i < BENCH_MAX_HANDLERS && program->handlers[i].code; i++) {
        uint32_t address = BENCH_HANDLERS + i * BENCH_HANDLER_ROOM;
        open_door(machine, &cpu, program->handlers[i].door, address);
        put(machine, address, program->handlers[i].code);
    }
    rs_set_cpu(machine, &cpu);
    return true;
}
