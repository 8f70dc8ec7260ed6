/* Creating, configuring and closing a VM. */
#include "kvm/vm.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

bool vm_fail(vm *vm, const char *what)
{
    if (!vm->broken)
        rs_fail(&vm->error, "%s failed: %s", what, strerror(errno));
    vm->broken = true;
    return false;
}

bool vm_ioctl(vm *vm, int fd, unsigned long request, const char *name, uintptr_t argument, int *value)
{
    int result = (int)TEMP_FAILURE_RETRY(ioctl(fd, request, argument));
    if (value)
        *value = result;
    return result >= 0 || vm_fail(vm, name);
}

static bool open_device(vm *vm)
{
    /* Its ioctls need no more than O_RDONLY, so a seccomp filter can forbid opening anything for writing. */
    vm->kvm = access("/dev/kvm", W_OK) == 0 ? open("/dev/kvm", O_RDONLY | O_CLOEXEC) : -1;
    if (vm->kvm >= 0)
        return true;
    const char *fix = "";
    if (errno == EACCES || errno == EPERM)
        fix = "; join the group that owns it (sudo usermod -aG kvm $USER) and log in again";
    else if (errno == ENOENT || errno == ENODEV || errno == ENXIO)
        fix = "; enable virtualization and load kvm_intel or kvm_amd, or use a lab (scripts/lab svm -- vmm "
              "...)";
    else if (errno == EMFILE)
        fix = "; raise the limit with ulimit -n";
    vm->broken = true;
    return rs_fail(&vm->error, "cannot open /dev/kvm: %s%s", strerror(errno), fix);
}

static bool require(vm *vm, unsigned long capability, unsigned bits, const char *name)
{
    int offered = 0;
    if (!VM_IOCTL_VALUE(vm, vm->fd, KVM_CHECK_EXTENSION, capability, &offered))
        return false;
    vm->broken = offered == 0 || (offered & bits) != bits;
    return !vm->broken || rs_fail(&vm->error, "this kernel's KVM lacks %s; Linux 5.19 or later has it", name);
}

#define REQUIRE(vm, capability, bits) require(vm, capability, bits, #capability)

static bool enable(vm *vm, int fd, uint32_t capability, uint64_t argument)
{
    struct kvm_enable_cap request = {.cap = capability, .args = {argument}};
    return VM_IOCTL(vm, fd, KVM_ENABLE_CAP, &request);
}

bool vm_open(vm *vm, bool irqchip)
{
    memset(vm, 0, sizeof *vm);
    vm->kvm = vm->fd = vm->vcpu = vm->stats = -1;
    vm->irqchip = irqchip;
    return open_device(vm) && VM_IOCTL_VALUE(vm, vm->kvm, KVM_CREATE_VM, 0, &vm->fd) &&
           REQUIRE(vm, KVM_CAP_SYNC_REGS, KVM_SYNC_X86_REGS | KVM_SYNC_X86_SREGS) &&
           REQUIRE(vm, KVM_CAP_SET_GUEST_DEBUG2, KVM_GUESTDBG_BLOCKIRQ) &&
           REQUIRE(vm, KVM_CAP_DISABLE_QUIRKS2, KVM_X86_QUIRK_FIX_HYPERCALL_INSN) &&
           REQUIRE(vm, KVM_CAP_BINARY_STATS_FD, 0);
}

/* The irqchip comes as late as it can: every change to slots or filters is slower once it exists. */
bool vm_add_vcpu(vm *vm)
{
    struct kvm_pit_config pit = {.flags = KVM_PIT_SPEAKER_DUMMY};
    int size = 0;
    if (vm->irqchip &&
        !(VM_IOCTL(vm, vm->fd, KVM_CREATE_IRQCHIP, 0) && VM_IOCTL(vm, vm->fd, KVM_CREATE_PIT2, &pit)))
        return false;
    if (!VM_IOCTL_VALUE(vm, vm->fd, KVM_CREATE_VCPU, 0, &vm->vcpu) ||
        !VM_IOCTL_VALUE(vm, vm->kvm, KVM_GET_VCPU_MMAP_SIZE, 0, &size))
        return false;
    void *run = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, vm->vcpu, 0);
    if (run == MAP_FAILED)
        return vm_fail(vm, "mapping the vCPU");
    vm->run = run;
    vm->run_size = size;
    return enable(vm, vm->vcpu, KVM_CAP_ENFORCE_PV_FEATURE_CPUID, 1);
}

void vm_close(vm *vm)
{
    if (vm->run)
        munmap(vm->run, vm->run_size);
    const int fds[] = {vm->stats, vm->vcpu, vm->fd, vm->kvm};
    for (size_t i = 0; i < sizeof fds / sizeof *fds; i++)
        if (fds[i] >= 0)
            close(fds[i]);
    free(vm->stat_descriptors);
}

bool vm_supported_cpuid(vm *vm, vm_cpuid *cpuid)
{
    cpuid->count = VM_MAX_CPUID;
    return VM_IOCTL(vm, vm->kvm, KVM_GET_SUPPORTED_CPUID, cpuid);
}

bool vm_set_cpuid(vm *vm, vm_cpuid *cpuid)
{
    if (!VM_IOCTL(vm, vm->vcpu, KVM_SET_CPUID2, cpuid))
        return false;
    cpuid->count = VM_MAX_CPUID;
    return VM_IOCTL(vm, vm->vcpu, KVM_GET_CPUID2, cpuid);
}

uint32_t vm_tsc_khz(vm *vm)
{
    int khz = 0;
    return VM_IOCTL_VALUE(vm, vm->vcpu, KVM_GET_TSC_KHZ, 0, &khz) ? khz : 0;
}

bool vm_intercept(vm *vm, const uint32_t *msrs, size_t count)
{
    uint8_t denied[8] = {0};
    struct kvm_msr_filter filter = {.flags = KVM_MSR_FILTER_DEFAULT_ALLOW};
    for (size_t i = 0; i < count && i < KVM_MSR_FILTER_MAX_RANGES; i++)
        filter.ranges[i] = (struct kvm_msr_filter_range){.flags = KVM_MSR_FILTER_READ | KVM_MSR_FILTER_WRITE,
                                                         .nmsrs = 1,
                                                         .base = msrs[i],
                                                         .bitmap = denied};
    return enable(vm, vm->fd, KVM_CAP_X86_USER_SPACE_MSR, KVM_MSR_EXIT_REASON_FILTER) &&
           enable(vm, vm->fd, KVM_CAP_EXIT_ON_EMULATION_FAILURE, 1) &&
           enable(vm, vm->fd, KVM_CAP_DISABLE_QUIRKS2, KVM_X86_QUIRK_FIX_HYPERCALL_INSN) &&
           VM_IOCTL(vm, vm->fd, KVM_X86_SET_MSR_FILTER, &filter);
}

void vm_set_irq(vm *vm, unsigned line, bool level)
{
    struct kvm_irq_level request = {.irq = line, .level = level};
    if (vm->irqchip)
        VM_IOCTL(vm, vm->fd, KVM_IRQ_LINE, &request);
}
