/* The vCPU's registers, in the project's own types. */
#include "kvm/vcpu.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

static struct kvm_sync_regs *synced_registers(vm *vm)
{
    struct kvm_sync_regs *sync = &vm->run->s.regs;
    if (!vm->synced)
        vm->synced = VM_IOCTL(vm, vm->vcpu, KVM_GET_REGS, &sync->regs) &&
                     VM_IOCTL(vm, vm->vcpu, KVM_GET_SREGS, &sync->sregs);
    return sync;
}

/* KVM's order of the first eight registers. */
static const uint8_t kvm_order[8] = {RS_RAX, RS_RBX, RS_RCX, RS_RDX, RS_RSI, RS_RDI, RS_RSP, RS_RBP};
static const uint8_t kvm_segment_order[RS_SEGMENT_COUNT] = {RS_CS, RS_DS, RS_ES, RS_FS, RS_GS, RS_SS};

static unsigned gpr_at(unsigned position)
{
    return position < 8 ? kvm_order[position] : position;
}

/* Both structures start with arrays in all but name. */
typedef union {
    struct kvm_regs named;
    uint64_t gpr[RS_GPR_COUNT];
} register_view;

typedef union {
    struct kvm_sregs named;
    struct kvm_segment segment[RS_SEGMENT_COUNT];
} system_view;

static rs_segment from_kvm(const struct kvm_segment *s)
{
    unsigned attributes = s->type | s->s << 4 | s->dpl << 5 | (s->present && !s->unusable) << 7 |
                          s->avl << 12 | s->l << 13 | s->db << 14 | s->g << 15;
    return (rs_segment){
        .base = s->base, .limit = s->limit, .selector = s->selector, .attributes = attributes};
}

static struct kvm_segment to_kvm(const rs_segment *s)
{
    unsigned a = s->attributes;
    return (struct kvm_segment){.base = s->base,
                                .limit = s->limit,
                                .selector = s->selector,
                                .type = a & 15,
                                .s = a >> 4 & 1,
                                .dpl = a >> 5 & 3,
                                .present = a >> 7 & 1,
                                .unusable = !(a & X86_SEG_P),
                                .avl = a >> 12 & 1,
                                .l = a >> 13 & 1,
                                .db = a >> 14 & 1,
                                .g = a >> 15};
}

void vcpu_get(vm *vm, rs_cpu *cpu)
{
    const struct kvm_sync_regs *sync = synced_registers(vm);
    const register_view regs = {sync->regs};
    const system_view sregs = {sync->sregs};
    for (unsigned i = 0; i < RS_GPR_COUNT; i++)
        cpu->gpr[gpr_at(i)] = regs.gpr[i];
    for (unsigned i = 0; i < RS_SEGMENT_COUNT; i++)
        cpu->segment[kvm_segment_order[i]] = from_kvm(&sregs.segment[i]);
    cpu->rip = regs.named.rip;
    cpu->rflags = regs.named.rflags;
    cpu->ldtr = from_kvm(&sregs.named.ldt);
    cpu->tr = from_kvm(&sregs.named.tr);
    cpu->gdtr = (rs_table){sregs.named.gdt.base, sregs.named.gdt.limit};
    cpu->idtr = (rs_table){sregs.named.idt.base, sregs.named.idt.limit};
    cpu->cr0 = sregs.named.cr0;
    cpu->cr2 = sregs.named.cr2;
    cpu->cr3 = sregs.named.cr3;
    cpu->cr4 = sregs.named.cr4;
    cpu->efer = sregs.named.efer;
}

static void put_registers(vm *vm, const rs_cpu *cpu)
{
    struct kvm_sync_regs *sync = synced_registers(vm);
    register_view regs = {.named = {.rip = cpu->rip, .rflags = cpu->rflags}};
    system_view sregs = {.named = {.tr = to_kvm(&cpu->tr),
                                   .ldt = to_kvm(&cpu->ldtr),
                                   .gdt = {.base = cpu->gdtr.base, .limit = cpu->gdtr.limit},
                                   .idt = {.base = cpu->idtr.base, .limit = cpu->idtr.limit},
                                   .cr0 = cpu->cr0,
                                   .cr2 = cpu->cr2,
                                   .cr3 = cpu->cr3,
                                   .cr4 = cpu->cr4,
                                   .cr8 = sync->sregs.cr8,
                                   .efer = cpu->efer,
                                   .apic_base = sync->sregs.apic_base}};
    for (unsigned i = 0; i < RS_GPR_COUNT; i++)
        regs.gpr[i] = cpu->gpr[gpr_at(i)];
    for (unsigned i = 0; i < RS_SEGMENT_COUNT; i++)
        sregs.segment[i] = to_kvm(&cpu->segment[kvm_segment_order[i]]);

    if (vm->caches_idle_tss)
        sregs.named.tr.type &= ~X86_TYPE_BUSY;

    sync->regs = regs.named;
    vm->run->kvm_dirty_regs |= KVM_SYNC_X86_REGS;
    if (memcmp(&sync->sregs, &sregs.named, sizeof sregs.named) != 0) {
        sync->sregs = sregs.named;
        vm->run->kvm_dirty_regs |= KVM_SYNC_X86_SREGS;
    }
}

/* In the order of rs_entry_msrs. */
static const uint32_t entry_msrs[] = {X86_MSR_STAR,         X86_MSR_LSTAR,         X86_MSR_CSTAR,
                                      X86_MSR_FMASK,        X86_MSR_SYSENTER_CS,   X86_MSR_SYSENTER_ESP,
                                      X86_MSR_SYSENTER_EIP, X86_MSR_KERNEL_GS_BASE};
#define ENTRY_MSRS (sizeof entry_msrs / sizeof *entry_msrs)

typedef union {
    rs_entry_msrs named;
    uint64_t value[ENTRY_MSRS];
} msr_view;

typedef struct {
    uint32_t count, padding;
    struct kvm_msr_entry entry[ENTRY_MSRS];
} msr_request;

static void transfer_msrs(vm *vm, bool set, msr_request *request)
{
    int done = 0;
    bool called = set ? VM_IOCTL_VALUE(vm, vm->vcpu, KVM_SET_MSRS, request, &done)
                      : VM_IOCTL_VALUE(vm, vm->vcpu, KVM_GET_MSRS, request, &done);
    errno = EINVAL;
    if (called && (uint32_t)done != request->count)
        vm_fail(vm, set ? "writing an entry MSR" : "reading an entry MSR");
}

void vcpu_get_msrs(vm *vm, rs_entry_msrs *msrs)
{
    msr_request request = {.count = ENTRY_MSRS};
    msr_view got;
    for (size_t i = 0; i < ENTRY_MSRS; i++)
        request.entry[i].index = entry_msrs[i];
    transfer_msrs(vm, false, &request);
    for (size_t i = 0; i < ENTRY_MSRS; i++)
        got.value[i] = request.entry[i].data;
    *msrs = vm->known.msr = got.named;
}

static void put_msrs(vm *vm, const rs_entry_msrs *msrs)
{
    const msr_view wanted = {*msrs}, known = {vm->known.msr};
    msr_request request = {0};
    for (size_t i = 0; i < ENTRY_MSRS; i++)
        if (wanted.value[i] != known.value[i])
            request.entry[request.count++] =
                (struct kvm_msr_entry){.index = entry_msrs[i], .data = wanted.value[i]};
    if (request.count > 0)
        transfer_msrs(vm, true, &request);
    vm->known.msr = *msrs;
}

void vcpu_get_debug_registers(vm *vm, rs_debug_registers *debug)
{
    struct kvm_debugregs got = {0};
    VM_IOCTL(vm, vm->vcpu, KVM_GET_DEBUGREGS, &got);
    *debug = vm->known.debug =
        (rs_debug_registers){{got.db[0], got.db[1], got.db[2], got.db[3]}, got.dr6, got.dr7};
}

void vcpu_put(vm *vm, const rs_cpu *cpu)
{
    const rs_debug_registers *debug = &cpu->debug;
    put_registers(vm, cpu);
    put_msrs(vm, &cpu->msr);
    if (memcmp(debug, &vm->known.debug, sizeof *debug) != 0) {
        struct kvm_debugregs request = {.dr6 = debug->dr6, .dr7 = debug->dr7};
        memcpy(request.db, debug->address, sizeof request.db);
        VM_IOCTL(vm, vm->vcpu, KVM_SET_DEBUGREGS, &request);
        vm->known.debug = *debug;
    }
}

uint64_t vcpu_get_xcr0(vm *vm)
{
    struct kvm_xcrs got = {0};
    if (!vm->xcr0 && VM_IOCTL(vm, vm->vcpu, KVM_GET_XCRS, &got))
        vm->xcr0 = got.xcrs[0].value;
    return vm->xcr0;
}

bool vcpu_set_xcr0(vm *vm, uint64_t value)
{
    vm->xcr0 = 0;
    return ioctl(vm->vcpu, KVM_SET_XCRS, &(struct kvm_xcrs){.nr_xcrs = 1, .xcrs = {{.value = value}}}) == 0;
}

bool vcpu_get_fpu(vm *vm, uint8_t area[RS_FPU_SIZE])
{
    struct kvm_xsave state = {0};
    bool got = VM_IOCTL(vm, vm->vcpu, KVM_GET_XSAVE, &state);
    memcpy(area, state.region, RS_FPU_SIZE);
    return got;
}

bool vcpu_set_fpu(vm *vm, const uint8_t area[RS_FPU_SIZE])
{
    enum {
        XSTATE_BV = RS_FPU_SIZE / sizeof(uint32_t),
        X87_AND_SSE = 3,
    };
    struct kvm_xsave state = {0};
    if (!VM_IOCTL(vm, vm->vcpu, KVM_GET_XSAVE, &state))
        return false;
    memcpy(state.region, area, RS_FPU_SIZE);
    state.region[XSTATE_BV] |= X87_AND_SSE;
    /* A bad MXCSR is the caller's mistake and leaves the VM sound. */
    return ioctl(vm->vcpu, KVM_SET_XSAVE, &state) == 0 ||
           rs_fail(&vm->error, "KVM refused these x87 and SSE registers");
}
