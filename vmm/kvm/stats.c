/* The vCPU's statistics descriptor, which needs no privilege beyond /dev/kvm. */
#include "kvm/vm.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_WORDS 1024

static size_t descriptor_size(const vm *vm)
{
    return sizeof(struct kvm_stats_desc) + vm->stat_header.name_size;
}

static bool open_stats(vm *vm)
{
    struct kvm_stats_header *header = &vm->stat_header;
    if (!VM_IOCTL_VALUE(vm, vm->vcpu, KVM_GET_STATS_FD, 0, &vm->stats))
        return false;
    if (pread(vm->stats, header, sizeof *header, 0) != sizeof *header)
        return vm_fail(vm, "reading KVM's statistics");
    size_t size = header->num_desc * descriptor_size(vm);
    vm->stat_descriptors = malloc(size);
    return (vm->stat_descriptors &&
            pread(vm->stats, vm->stat_descriptors, size, header->desc_offset) == (ssize_t)size) ||
           vm_fail(vm, "reading KVM's statistics");
}

bool vm_read_counters(vm *vm, rs_counters *counters)
{
    uint64_t words[MAX_WORDS];
    counters->count = 0;
    if (vm->broken || (vm->stats < 0 && !open_stats(vm)))
        return false;
    ssize_t size = pread(vm->stats, words, sizeof words, vm->stat_header.data_offset);
    if (size < 0)
        return vm_fail(vm, "reading KVM's statistics");
    for (size_t i = 0; i < vm->stat_header.num_desc && counters->count < RS_MAX_COUNTERS; i++) {
        const struct kvm_stats_desc *stat = (const void *)(vm->stat_descriptors + i * descriptor_size(vm));
        bool is_count = (stat->flags & (KVM_STATS_TYPE_MASK | KVM_STATS_UNIT_MASK)) ==
                        (KVM_STATS_TYPE_CUMULATIVE | KVM_STATS_UNIT_NONE);
        if (is_count && stat->offset + sizeof *words <= (size_t)size) {
            counters->counter[counters->count].name = stat->name;
            counters->counter[counters->count++].value = words[stat->offset / sizeof *words];
        }
    }
    return true;
}

uint64_t rs_counter(const rs_counters *counters, const char *name)
{
    for (size_t i = 0; i < counters->count; i++)
        if (strcmp(counters->counter[i].name, name) == 0)
            return counters->counter[i].value;
    return 0;
}
