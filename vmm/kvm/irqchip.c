/* Programs the PICs and the PIT through their saved state. */
#include "kvm/irqchip.h"

static const struct {
    unsigned chip;
    uint8_t first_vector, mask;
} pics[] = {
    {.chip = KVM_IRQCHIP_PIC_MASTER,
     .first_vector = 0x08,
     .mask = 0xf8}, /* the timer, keyboard and cascade */
    {.chip = KVM_IRQCHIP_PIC_SLAVE, .first_vector = 0x70, .mask = 0xff},
};

void irqchip_program_as_bios(vm *vm)
{
    enum {
        RATE_GENERATOR = 2,
        LOW_BYTE_THEN_HIGH = 3,
    };
    for (size_t i = 0; i < sizeof pics / sizeof *pics; i++) {
        struct kvm_irqchip state = {.chip_id = pics[i].chip};
        VM_IOCTL(vm, vm->fd, KVM_GET_IRQCHIP, &state);
        state.chip.pic.irq_base = pics[i].first_vector;
        state.chip.pic.imr = pics[i].mask;
        VM_IOCTL(vm, vm->fd, KVM_SET_IRQCHIP, &state);
    }
    struct kvm_pit_state2 pit = {0};
    struct kvm_pit_channel_state *timer = &pit.channels[0];
    VM_IOCTL(vm, vm->fd, KVM_GET_PIT2, &pit);
    timer->count = UINT16_MAX + 1;
    timer->mode = RATE_GENERATOR;
    timer->rw_mode = timer->read_state = timer->write_state = LOW_BYTE_THEN_HIGH;
    VM_IOCTL(vm, vm->fd, KVM_SET_PIT2, &pit);
}
