/* Decoding any bytes, and the two searches that must not miss an instruction: the stride and the scan. */
#include "fuzz.h"

#include "arch/scan.h"
#include "arch/stride.h"

#include <string.h>

static void check_decode(const uint8_t *bytes, size_t size, unsigned bits, uint64_t rip)
{
    x86_insn insn, again;
    rs_text text;
    require(rs_disassemble(bytes, size, bits, rip, &text) <= size && text.text[0]);
    if (!x86_decode(bytes, size, bits, rip, &insn)) {
        require(size < RS_MAX_INSTRUCTION);
        return;
    }
    require(insn.length > 0 && insn.length <= size && insn.length <= RS_MAX_INSTRUCTION);
    require(memcmp(insn.bytes, bytes, insn.length) == 0 && insn.memory_count <= COUNT_OF(insn.memory));
    /* What follows an instruction makes no difference to it. */
    if (!insn.unknown && !insn.invalid)
        require(x86_decode(bytes, insn.length, bits, rip, &again) && again.length == insn.length &&
                again.op == insn.op && again.flow == insn.flow);
}

static bool is_plain(const void *context, const x86_insn *insn)
{
    (void)context;
    return insn->op == X86_OP_OTHER;
}

static bool is_stop(const x86_stride *stride, uint64_t rip)
{
    for (unsigned i = 0; i < stride->stop_count; i++)
        if (stride->stop[i] == rip)
            return true;
    return false;
}

/* Every path from the start must meet only plain code until it reaches a stop. */
static void check_stride(uint8_t *page, unsigned offset, uint64_t base, unsigned bits, bool ends_at_stores)
{
    x86_stride stride;
    x86_find_stride(page, offset, base + offset, bits, &(x86_stride_rules){is_plain, NULL, ends_at_stores},
                    &stride);
    require(stride.stop_count <= X86_STRIDE_STOPS && x86_stride_intact(&stride, page));

    bool visited[X86_PAGE_SIZE] = {0};
    uint64_t pending[2 * X86_STRIDE_BYTES + 1] = {base + offset};
    unsigned seen = 0;
    for (unsigned count = stride.instructions > 0; count > 0;) {
        uint64_t rip = pending[--count], at = rip - base;
        if (is_stop(&stride, rip) || (at < X86_PAGE_SIZE && visited[at]))
            continue;
        x86_insn insn;
        require(at < X86_PAGE_SIZE && x86_decode(page + at, X86_PAGE_SIZE - at, bits, rip, &insn));
        require(is_plain(NULL, &insn) && insn.flow != X86_FLOW_UNKNOWN && ++seen <= stride.instructions);
        visited[at] = true;
        page[at + insn.length - 1] ^= 1;
        require(!x86_stride_intact(&stride, page));
        page[at + insn.length - 1] ^= 1;

        unsigned first = count;
        if (insn.flow == X86_FLOW_NEXT || insn.flow == X86_FLOW_BRANCH)
            pending[count++] = insn.next;
        if (insn.flow != X86_FLOW_NEXT && insn.flow != X86_FLOW_NONE)
            pending[count++] = insn.target;
        require(!insn.stores || stride.stores);
        for (; insn.stores && ends_at_stores && first < count; first++)
            require(is_stop(&stride, pending[first]));
    }
    require(seen == stride.instructions);
}

static unsigned site_kind(const x86_insn *insn)
{
    static const unsigned kinds[X86_OP_OTHER + 1] = {[X86_OP_LIDT] = X86_SITE_LIDT,
                                                     [X86_OP_VMCALL] = X86_SITE_VMCALL,
                                                     [X86_OP_VMMCALL] = X86_SITE_VMMCALL};
    if (insn->invalid)
        return 0;
    if (insn->op == X86_OP_CALL_FAR || insn->op == X86_OP_JMP_FAR)
        return insn->rex_w ? X86_SITE_WIDE_FAR : 0;
    if (insn->op == X86_OP_SYSRET)
        return insn->rex_w ? X86_SITE_SYSRET64 : X86_SITE_SYSRET32;
    if (insn->op == X86_OP_MOV_TO_DR)
        return insn->reg == 7 ? X86_SITE_DR7 : 0;
    return insn->writes_cr && insn->reg == 3 ? X86_SITE_CR3 : kinds[insn->op];
}

static void note_site(void *context, unsigned kind, size_t start)
{
    require(start < X86_PAGE_SIZE);
    ((uint8_t *)context)[start] |= kind;
}

/* The scan must report the first instruction, prefixes and all, if that is of a kind that it looks for. */
static void check_scan(const uint8_t *bytes, size_t size)
{
    uint8_t found[X86_PAGE_SIZE] = {0};
    x86_insn insn;
    x86_scan(bytes, size, 0, size, ~0U, note_site, found);
    if (x86_decode(bytes, size, 64, 0, &insn))
        require((found[0] & site_kind(&insn)) == site_kind(&insn));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint64_t bases[] = {0, 0xf000, 0xfffff000, 0x7ffffffff000};
    fuzz_input input = {data, size < X86_PAGE_SIZE ? size : X86_PAGE_SIZE};
    unsigned choices = take(&input, 1), bits = 64 >> choices % 3;
    uint64_t base = x86_truncate(bases[choices >> 2 & 3], bits / 8);
    check_decode(input.bytes, input.size, bits, base);
    check_scan(input.bytes, input.size);

    /* The code lies at the start or the end of a page of INT3s, and may be entered in its middle. */
    uint8_t page[X86_PAGE_SIZE];
    unsigned offset = choices & 0x10 ? sizeof page - input.size : 0;
    memset(page, 0xcc, sizeof page);
    memcpy(page + offset, input.bytes, input.size);
    offset += choices & 0x20 ? input.size / 2 : 0;
    check_stride(page, offset % sizeof page, base, bits, choices & 0x40);
    return 0;
}
