/* Follows direct branches from one instruction, and keeps the longest stride that has few enough ways out. */
#include "arch/stride.h"

#include <string.h>

#define MAX_EDGES 16

typedef struct {
    uint64_t rip;
    bool final; /* a stop, rather than code still to explore */
} edge;

enum {
    UNSEEN,
    STARTS, /* an explored instruction starts at this byte */
    COVERED,
};

typedef struct {
    uint64_t page_rip; /* the offset in CS of the page's first byte */
    uint8_t seen[X86_PAGE_SIZE];
    edge edges[MAX_EDGES + 2];
    unsigned edge_count;
} explorer;

static unsigned seen_at(const explorer *e, uint64_t rip)
{
    return rip - e->page_rip < X86_PAGE_SIZE ? e->seen[rip - e->page_rip] : UNSEEN;
}

static void add_edge(explorer *e, uint64_t rip, bool final)
{
    if (seen_at(e, rip) == STARTS)
        return;
    unsigned i = 0;
    while (i < e->edge_count && e->edges[i].rip != rip)
        i++;
    if (i == e->edge_count)
        e->edges[e->edge_count++] = (edge){.rip = rip};
    e->edges[i].final |= final || rip - e->page_rip >= X86_PAGE_SIZE;
}

static unsigned successors(const x86_insn *insn, uint64_t next[2])
{
    unsigned count = 0;
    if (insn->flow == X86_FLOW_NEXT || insn->flow == X86_FLOW_BRANCH)
        next[count++] = insn->next;
    if (insn->flow == X86_FLOW_BRANCH || insn->flow == X86_FLOW_JUMP || insn->flow == X86_FLOW_CALL)
        next[count++] = insn->target;
    return count;
}

/* Instructions that share bytes are left out, since a stop may be planted as a byte of code. */
static bool fits(const explorer *e, const x86_insn *insn, bool seals)
{
    uint64_t next[2];
    for (unsigned i = 0; i < insn->length; i++)
        if (seen_at(e, insn->rip + i) != UNSEEN)
            return false;
    for (unsigned i = 0; i < e->edge_count; i++)
        if (e->edges[i].rip - insn->rip - 1 < insn->length - 1U)
            return false;
    for (unsigned i = successors(insn, next); i-- > 0;) {
        unsigned seen = next[i] == insn->rip ? STARTS : seen_at(e, next[i]);
        if (seen == COVERED || (seen == STARTS && seals) || next[i] - insn->rip - 1 < insn->length - 1U ||
            !x86_canonical(next[i]))
            return false;
    }
    return true;
}

/* The open edge with the lowest address: that closes a loop before the code after it is tried. */
static edge *next_open(explorer *e)
{
    edge *lowest = NULL;
    for (unsigned i = 0; i < e->edge_count; i++)
        if (!e->edges[i].final && (!lowest || e->edges[i].rip < lowest->rip))
            lowest = &e->edges[i];
    return lowest;
}

static bool record(x86_stride *stride, size_t *used, unsigned offset, const x86_insn *insn)
{
    unsigned last = stride->run_count - 1U;
    bool extends = stride->run_count > 0 && stride->run[last].offset + stride->run[last].size == offset;
    if (*used + insn->length > X86_STRIDE_BYTES || (!extends && stride->run_count == X86_STRIDE_RUNS))
        return false;
    if (!extends) {
        last = stride->run_count++;
        stride->run[last].offset = offset;
        stride->run[last].size = 0;
    }
    stride->run[last].size += insn->length;
    memcpy(stride->bytes + *used, insn->bytes, insn->length);
    *used += insn->length;
    stride->instructions++;
    stride->stores |= insn->stores;
    return true;
}

void x86_find_stride(const uint8_t *page, unsigned offset, uint64_t rip, unsigned bits,
                     const x86_stride_rules *rules, x86_stride *stride)
{
    explorer e = {.page_rip = rip - offset, .edges = {{.rip = rip}}, .edge_count = 1};
    x86_stride growing = {0};
    size_t used = 0;
    memset(stride, 0, offsetof(x86_stride, bytes));
    for (edge *open; e.edge_count <= MAX_EDGES && (open = next_open(&e));) {
        unsigned at = open->rip - e.page_rip;
        x86_insn insn;
        bool plain = x86_decode(page + at, X86_PAGE_SIZE - at, bits, open->rip, &insn) &&
                     insn.flow != X86_FLOW_UNKNOWN && rules->is_plain(rules->context, &insn);
        bool seals = insn.stores && rules->ends_at_stores;
        if (!plain || !fits(&e, &insn, seals) || !record(&growing, &used, at, &insn)) {
            open->final = true;
            continue;
        }
        *open = e.edges[--e.edge_count];
        memset(e.seen + at, COVERED, insn.length);
        e.seen[at] = STARTS;
        uint64_t next[2];
        for (unsigned i = successors(&insn, next); i-- > 0;) {
            growing.loops |= next[i] <= insn.rip && seen_at(&e, next[i]) == STARTS;
            add_edge(&e, next[i], seals);
        }

        if (e.edge_count <= X86_STRIDE_STOPS) {
            growing.stop_count = e.edge_count;
            for (unsigned i = 0; i < e.edge_count; i++)
                growing.stop[i] = e.edges[i].rip;
            memcpy(stride, &growing, offsetof(x86_stride, bytes));
        }
    }
    memcpy(stride->bytes, growing.bytes, used);
}

bool x86_stride_intact(const x86_stride *stride, const uint8_t *page)
{
    const uint8_t *bytes = stride->bytes;
    for (unsigned i = 0; i < stride->run_count; bytes += stride->run[i++].size)
        if (memcmp(page + stride->run[i].offset, bytes, stride->run[i].size) != 0)
            return false;
    return true;
}
