/* CPUID, MSRs, ports and the time-stamp counter. */
#include <ringside/guest.h>

guest_cpuid_leaf guest_cpuid(uint32_t leaf, uint32_t subleaf)
{
    guest_cpuid_leaf r;
    __asm__ volatile("cpuid" : "=a"(r.eax), "=b"(r.ebx), "=c"(r.ecx), "=d"(r.edx) : "a"(leaf), "c"(subleaf));
    return r;
}

const char *guest_vendor(void)
{
    static uint32_t name[4];
    guest_cpuid_leaf leaf = guest_cpuid(0, 0);
    name[0] = leaf.ebx;
    name[1] = leaf.edx;
    name[2] = leaf.ecx;
    return (const char *)name;
}

bool guest_is_amd(void)
{
    return strcmp(guest_vendor(), "AuthenticAMD") == 0;
}

uint64_t guest_rdmsr(uint32_t msr)
{
    uint32_t low, high;
    __asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr));
    return (uint64_t)high << 32 | low;
}

void guest_wrmsr(uint32_t msr, uint64_t value)
{
    __asm__ volatile("wrmsr" : : "c"(msr), "a"((uint32_t)value), "d"((uint32_t)(value >> 32)) : "memory");
}

uint8_t guest_inb(uint16_t port)
{
    uint8_t value;
    __asm__ volatile("inb %1, %0" : "=a"(value) : "Nd"(port));
    return value;
}

void guest_outb(uint16_t port, uint8_t value)
{
    __asm__ volatile("outb %0, %1" : : "a"(value), "Nd"(port));
}

void exit(int status)
{
    for (;;)
        __asm__ volatile("outl %0, %1" : : "a"(status), "N"(RS_PORT_EXIT) : "memory");
}

uint64_t guest_ticks(void)
{
    uint32_t low, high;
    __asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}

/* The pointer is volatile so that the empty function is called just as the other is. */
static uint64_t fastest_call(volatile guest_code code, unsigned repeats)
{
    uint64_t fastest = UINT64_MAX;
    while (repeats-- > 0) {
        uint64_t start = guest_ticks();
        code();
        uint64_t ticks = guest_ticks() - start;
        fastest = ticks < fastest ? ticks : fastest;
    }
    return fastest;
}

uint64_t guest_time(guest_code code, unsigned repeats)
{
    assert(repeats > 0);
    uint64_t overhead = fastest_call(GUEST_ASM(""), repeats), ticks = fastest_call(code, repeats);
    return ticks > overhead ? ticks - overhead : 0;
}
