/* Puts the built-in machine into a cell's state from outside, so that no guest code has to work first. */
#include "matrix/scene.h"

#include <string.h>

/* The two stacks are not 16-byte aligned, which shows whether a delivery aligns them. */
#define FAR_POINTER    0x1f0000
#define OTHER_STACK    0x1f0808
#define STACK          0x1f0f08
#define SYSENTER_STACK (RS_KERNEL_STACK - 0x400) /* not the TSS's */
#define NOT_CANONICAL  (UINT64_C(1) << 62)

#define START_FLAGS (X86_FLAG_FIXED | X86_FLAG_CF | X86_FLAG_ZF | X86_FLAG_IF | X86_FLAG_DF)

/* Offsets in a gate. */
enum {
    GATE_IST = 4,
    GATE_ACCESS = 5,
};

static uint64_t append(matrix_snippet *snippet, const matrix_code *code)
{
    if (code) {
        memcpy(snippet->bytes + snippet->size, code->bytes, code->size);
        snippet->size += code->size;
    }
    return RS_LOAD_ADDRESS + snippet->size;
}

matrix_snippet scene_snippet(const matrix_place *place)
{
    const matrix_condition *condition = place->condition;
    matrix_snippet snippet = {0};
    append(&snippet, &code_nop);
    snippet.at = append(&snippet, condition->steps ? &code_popf : NULL);
    if (condition->prefix)
        snippet.bytes[snippet.size++] = condition->prefix;
    snippet.next = append(&snippet, place->instruction->code);
    snippet.landing = append(&snippet, place->instruction->jumps ? &code_ud2 : NULL);
    append(&snippet, condition->then);
    return snippet;
}

unsigned scene_stack_width(const matrix_scene *scene)
{
    return scene->place.mode == RS_MODE_64 ? 8 : 4;
}

static void store(const matrix_scene *scene, uint64_t address, uint64_t value, size_t size)
{
    rs_write(scene->machine, address, &value, size);
}

static void store_frame(const matrix_scene *scene, const uint64_t *words, size_t count)
{
    size_t width = scene->place.instruction->wide ? 8 : 4;
    uint8_t frame[5 * sizeof *words];
    for (size_t i = 0; i < count; i++)
        memcpy(frame + i * width, &words[i], width);
    rs_write(scene->machine, STACK, frame, count * width);
}

static void choose_destination(matrix_scene *scene)
{
    const matrix_condition *condition = scene->place.condition;
    rs_mode mode = scene->place.mode;
    const uint16_t selectors[][2] = {
        [TO_SAME_RING] = {scene->cpu.segment[RS_CS].selector, scene->cpu.segment[RS_SS].selector},
        [TO_KERNEL] = {mode == RS_MODE_64 ? RS_SEL_KERNEL_CS : RS_SEL_KERNEL_CS32, RS_SEL_KERNEL_SS},
        [TO_USER] = {mode == RS_MODE_64 ? RS_SEL_USER_CS : RS_SEL_USER_CS32, RS_SEL_USER_SS},
        [TO_USER_32] = {RS_SEL_USER_CS32, RS_SEL_USER_SS},
        [TO_NULL] = {0, RS_SEL_KERNEL_SS},
    };
    scene->cs = selectors[condition->to][0];
    scene->ss = selectors[condition->to][1] & ~(condition->ss_rpl0 ? 3 : 0);
    scene->rip = scene->snippet.landing | (condition->wild_target ? NOT_CANONICAL : 0);
    scene->rsp = OTHER_STACK | (condition->wild_stack ? NOT_CANONICAL : 0);
    scene->rflags = scene->cpu.rflags ^ X86_FLAG_CF ^ condition->new_flags;
}

static void set_registers(rs_cpu *cpu, const matrix_condition *condition)
{
    for (unsigned i = 0; i < RS_GPR_COUNT; i++)
        cpu->gpr[i] = 0x01010101U * (i + 1);
    cpu->gpr[RS_RSP] = STACK;
    cpu->rflags = START_FLAGS ^ condition->flags;
    cpu->msr.sysenter_esp = SYSENTER_STACK;
    cpu->msr.sysenter_cs ^= condition->sysenter_cs;
    if (condition->sce_off)
        cpu->efer &= ~(uint64_t)X86_EFER_SCE;
    if (condition->fmask_zero)
        cpu->msr.fmask = 0;
    if (condition->star_rpl0)
        cpu->msr.star &= ~(UINT64_C(3) << 48);
    if (condition->null_ss)
        cpu->segment[RS_SS] = (rs_segment){0};
}

bool scene_build(matrix_scene *scene, const matrix_place *place, rs_machine *machine, rs_error *error)
{
    *scene = (matrix_scene){.place = *place, .snippet = scene_snippet(place), .machine = machine};
    rs_image *image = rs_image_from_code(scene->snippet.bytes, scene->snippet.size, error);
    bool loaded = image && rs_load(machine, image, &(rs_boot){.cpl = place->cpl, .mode = place->mode}, error);
    rs_image_close(image);
    if (!loaded)
        return false;

    rs_get_cpu(machine, &scene->cpu);
    set_registers(&scene->cpu, place->condition);
    choose_destination(scene);
    if (place->instruction->arrange)
        place->instruction->arrange(scene);

    rs_cpu start = scene->cpu;
    scene->cpu.rip = scene->snippet.at;
    if (place->condition->steps) {
        scene->cpu.rflags |= X86_FLAG_TF;
        start.gpr[RS_RSP] -= scene_stack_width(scene);
        store(scene, start.gpr[RS_RSP], scene->cpu.rflags, scene_stack_width(scene));
    }
    rs_set_cpu(machine, &start);
    return true;
}

void arrange_sysret(matrix_scene *scene)
{
    scene->cpu.gpr[RS_RCX] = scene->rip;
    scene->cpu.gpr[RS_R11] = scene->rflags;
}

void arrange_sysexit(matrix_scene *scene)
{
    scene->cpu.gpr[RS_RDX] = scene->rip;
    scene->cpu.gpr[RS_RCX] = scene->rsp;
}

static void set_gate(matrix_scene *scene, uint64_t address, uint8_t usual_type)
{
    uint8_t chosen = scene->place.condition->gate;
    scene->gate = chosen ? chosen : X86_SEG_P | DPL(3) | usual_type;
    store(scene, address + GATE_ACCESS, scene->gate, 1);
}

void arrange_interrupt(matrix_scene *scene)
{
    const matrix_place *place = &scene->place;
    size_t size = place->mode == RS_MODE_LEGACY ? 8 : 16, offset = place->instruction->vector * size;
    set_gate(scene, RS_IDT_ADDRESS + offset, X86_TYPE_INTERRUPT_GATE);
    if (place->condition->uses_ist)
        store(scene, RS_IDT_ADDRESS + offset + GATE_IST, 1, 1);
    if (place->condition->short_idt)
        scene->cpu.idtr.limit = offset + size - 2;
}

void arrange_into(matrix_scene *scene)
{
    scene->cpu.rflags ^= X86_FLAG_OF;
    arrange_interrupt(scene);
}

void arrange_far(matrix_scene *scene)
{
    size_t offset_size = scene->place.condition->long_pointer ? 8 : 4;
    store(scene, FAR_POINTER, scene->rip, offset_size);
    store(scene, FAR_POINTER + offset_size, scene->cs, sizeof scene->cs);
    scene->cpu.gpr[RS_RBX] = FAR_POINTER;
}

void arrange_gate(matrix_scene *scene)
{
    uint16_t offset = RS_SEL_GATE_OPEN & ~3;
    scene->cs = offset | (scene->place.condition->gate_rpl3 ? 3 : 0);
    set_gate(scene, RS_GDT_ADDRESS + offset, X86_TYPE_CALL_GATE);
    arrange_far(scene);
}

void arrange_retf(matrix_scene *scene)
{
    store_frame(scene, (uint64_t[]){scene->rip, scene->cs, scene->rsp, scene->ss}, 4);
}

void arrange_iret(matrix_scene *scene)
{
    store_frame(scene, (uint64_t[]){scene->rip, scene->cs, scene->rflags, scene->rsp, scene->ss}, 5);
}

void arrange_sti(matrix_scene *scene)
{
    scene->cpu.rflags ^= X86_FLAG_IF;
}

void arrange_popf(matrix_scene *scene)
{
    scene->rflags ^= X86_FLAG_IF;
    store(scene, STACK, scene->rflags, scene_stack_width(scene));
}

void arrange_swapgs(matrix_scene *scene)
{
    scene->cpu.segment[RS_GS].base = 0x12345000;
    scene->cpu.msr.kernel_gs_base = 0xffff800067890000;
}

void arrange_rdmsr(matrix_scene *scene)
{
    scene->cpu.gpr[RS_RCX] = scene->place.condition->index;
}

void arrange_wrmsr(matrix_scene *scene)
{
    arrange_rdmsr(scene);
    scene->cpu.gpr[RS_RAX] = (uint32_t)scene->place.condition->value;
    scene->cpu.gpr[RS_RDX] = scene->place.condition->value >> 32;
}

/* Subleaf 2 of the last leaf, the size and place of the AVX state, does not depend on XCR0. */
void arrange_cpuid(matrix_scene *scene)
{
    uint32_t leaf0[4];
    rs_cpuid(scene->machine, 0, 0, leaf0);
    scene->last_leaf = leaf0[0];
    scene->cpu.gpr[RS_RAX] = scene->place.condition->index;
    scene->cpu.gpr[RS_RCX] = 2;
    rs_cpuid(scene->machine, scene->last_leaf, scene->cpu.gpr[RS_RCX], scene->last_leaf_registers);
}
