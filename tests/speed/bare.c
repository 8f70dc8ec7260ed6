/* The least that a monitor can do, to measure against: bare IMAGE runs a flat image at CPL 0 until it exits.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <ringside/ringside.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

static long checked(long result, const char *what)
{
    if (result < 0)
        err(RS_STATUS_ERROR, "%s", what);
    return result;
}

#define CHECKED(call) checked((long)(call), #call)

static void enter_long_mode(int vcpu, uint64_t *ram)
{
    enum {
        ENTRIES = 512,
        BITS = X86_PTE_P | X86_PTE_W,
    };
    ram[ENTRIES] = 2 * X86_PAGE_SIZE | BITS;
    ram[2 * ENTRIES] = 3 * X86_PAGE_SIZE | BITS;
    /* Small pages, as in vmm: a host that emulates the guest pays for each level. */
    ram[3 * ENTRIES] = 4 * X86_PAGE_SIZE | BITS;
    ram[4 * ENTRIES + RS_LOAD_ADDRESS / X86_PAGE_SIZE] = RS_LOAD_ADDRESS | BITS;

    struct kvm_sregs sregs;
    CHECKED(ioctl(vcpu, KVM_GET_SREGS, &sregs));
    sregs.ss =
        (struct kvm_segment){.limit = UINT32_MAX, .selector = 16, .type = 3, .present = 1, .s = 1, .g = 1};
    sregs.cs = sregs.ss;
    sregs.cs.selector = 8;
    sregs.cs.type = 11;
    sregs.cs.l = 1;
    sregs.cr0 = X86_CR0_PE | X86_CR0_ET | X86_CR0_NE | X86_CR0_PG;
    sregs.cr3 = X86_PAGE_SIZE;
    sregs.cr4 = X86_CR4_PAE;
    sregs.efer = X86_EFER_LME | X86_EFER_LMA;
    CHECKED(ioctl(vcpu, KVM_SET_SREGS, &sregs));
    CHECKED(ioctl(vcpu, KVM_SET_REGS, &(struct kvm_regs){.rip = RS_LOAD_ADDRESS, .rflags = X86_FLAG_FIXED}));
}

int main(int argc, char **argv)
{
    static struct {
        uint32_t count, padding;
        struct kvm_cpuid_entry2 entry[256];
    } cpuid = {.count = 256};
    if (argc != 2)
        errx(RS_STATUS_ERROR, "usage: bare IMAGE");
    char *ram = (char *)CHECKED(
        mmap(NULL, RS_DEFAULT_MEMORY, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    CHECKED(madvise(ram, RS_DEFAULT_MEMORY, MADV_NOHUGEPAGE));
    CHECKED(read(CHECKED(open(argv[1], O_RDONLY)), ram + RS_LOAD_ADDRESS, RS_LOAD_ADDRESS));

    int kvm = CHECKED(open("/dev/kvm", O_RDWR)), vm = CHECKED(ioctl(kvm, KVM_CREATE_VM, 0));
    struct kvm_userspace_memory_region slot = {.memory_size = RS_DEFAULT_MEMORY,
                                               .userspace_addr = (uintptr_t)ram};
    CHECKED(ioctl(vm, KVM_SET_USER_MEMORY_REGION, &slot));
    int vcpu = CHECKED(ioctl(vm, KVM_CREATE_VCPU, 0));
    CHECKED(ioctl(kvm, KVM_GET_SUPPORTED_CPUID, &cpuid));
    CHECKED(ioctl(vcpu, KVM_SET_CPUID2, &cpuid));
    struct kvm_run *run =
        (void *)CHECKED(mmap(NULL, 2 * X86_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, vcpu, 0));
    enter_long_mode(vcpu, (uint64_t *)ram);

    do
        CHECKED(ioctl(vcpu, KVM_RUN, 0));
    while (run->exit_reason == KVM_EXIT_IO && run->io.port != RS_PORT_EXIT);
    return run->exit_reason == KVM_EXIT_IO ? ((uint8_t *)run)[run->io.data_offset] : RS_STATUS_ERROR;
}
