/* A RAM with no VM, for the model's tests. */
#include "support/model.h"

#include "cli/values.h"
#include "machine/firmware.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint8_t bytes[RS_MIN_MEMORY];

static uint8_t *map(void *context, uint64_t address, size_t size, bool write)
{
    return ram_at(context, address, size, write);
}

x86 model_for(rs_vendor vendor, rs_mode mode, unsigned cpl)
{
    static uint64_t ignored[sizeof bytes / X86_PAGE_SIZE / 64];
    static ram memory = {.size = sizeof bytes, .bytes = bytes, .changed = ignored, .unread = ignored};
    x86 m = {.vendor = x86_vendor_of(vendor), .memory = {map, &memory}, .physical_bits = 40};
    firmware built_in;
    memset(bytes, 0, sizeof bytes);
    assert_true(firmware_open(&built_in, sizeof bytes));
    firmware_install(&built_in, &memory, mode, cpl, &m.cpu);
    firmware_close(&built_in);
    m.cpu.rip = RS_LOAD_ADDRESS;
    m.cpu.gpr[RS_RSP] = MODEL_STACK;
    return m;
}

void model_put(uint64_t address, uint64_t value, size_t size)
{
    memcpy(bytes + address, &value, size);
}

uint64_t model_get(uint64_t address, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, bytes + address, size);
    return value;
}

x86_outcome model_run(x86 *m, const char *hex)
{
    rs_error error;
    uint8_t *code = NULL;
    size_t size = 0;
    x86_insn insn;
    assert_ok(parse_hex(hex, &code, &size, &error), error);
    assert_int_equal(x86_poke(m, m->cpu.rip, code, size), size);
    free(code);
    assert_true(x86_fetch(m, m->cpu.rip, &insn));
    assert_true(x86_is_modelled(&m->cpu, &insn));
    return x86_execute(m, &insn);
}

rs_text model_describe(const x86 *m, const x86_outcome *outcome, const char *hex)
{
    static const char *const ways_in[] = {"lstar", "cstar", "star", "sysenter", "gate"};
    uint64_t handler = (m->cpu.rip - RS_HANDLERS_ADDRESS) / RS_HANDLER_SIZE;
    rs_text out = {""};
    FILE *text = fmemopen(out.text, sizeof out.text, "w");
    for (unsigned i = 0; i < outcome->faults.count; i++)
        fprintf(text, "%s%s", i > 0 ? " " : "", rs_fault_name(&outcome->faults.fault[i]).text);
    if (outcome->kind != X86_CONTINUES)
        fputs(outcome->kind == X86_REFUSED ? "refused" : " shutdown", text);
    else if (outcome->faults.count > 0)
        assert_int_equal(handler, outcome->faults.fault[outcome->faults.count - 1].vector);
    else if (handler < X86_VECTORS)
        fprintf(text, "vector %#x", (unsigned)handler);
    else if (handler < RS_HANDLER_COUNT)
        fputs(ways_in[handler - X86_VECTORS], text);
    else if (m->cpu.rip == RS_LOAD_ADDRESS + strlen(hex) / 2)
        fputs("next", text);
    else
        fprintf(text, "0x%" PRIx64, m->cpu.rip);
    fclose(text);
    return out;
}

rs_text model_outcome(rs_vendor vendor, rs_mode mode, unsigned cpl, const char *hex)
{
    x86 m = model_for(vendor, mode, cpl);
    x86_outcome outcome = model_run(&m, hex);
    return model_describe(&m, &outcome, hex);
}
