/* One table gives the target description and the place of each value. The features are gdb's standard ones.
 */
#include "gdb/registers.h"

#include <stdio.h>
#include <string.h>

typedef enum {
    CORE,
    SSE,
    SEGMENTS,
    SYSTEM,
} feature;

enum {
    WORD = 0, /* as a size: that of a general register */
    FXSAVE_STATUS = 2,
    FXSAVE_TAGS = 4,
    FXSAVE_MXCSR = 24,
    FXSAVE_ST = 32,
    FXSAVE_XMM = 160,
    FXSAVE_SLOT = 16,
};

typedef struct {
    feature feature;
    const char *name, *name_32; /* the second is NULL if i386 lacks it */
    const char *type;
    size_t offset;
    uint8_t size, stored; /* for gdb, and in gdb_registers */
    bool fixed;
} row;

#define CPU(field) offsetof(gdb_registers, cpu.field)
#define FPU(at)    (offsetof(gdb_registers, fpu) + (at))

#define GENERAL(name, name_32, type, field)                                                                  \
    {                                                                                                        \
        CORE, name, name_32, type, CPU(field), WORD, WORD, false                                             \
    }
#define SELECTOR(name, index)                                                                                \
    {                                                                                                        \
        CORE, name, name, "int32", CPU(segment[index].selector), 4, 2, true                                  \
    }
#define ST(n)                                                                                                \
    {                                                                                                        \
        CORE, "st" #n, "st" #n, "i387_ext", FPU(FXSAVE_ST + FXSAVE_SLOT * n), 10, 10, false                  \
    }
#define X87(name, at, stored)                                                                                \
    {                                                                                                        \
        CORE, name, name, "int32\" group=\"float", FPU(at), 4, stored, at == FXSAVE_TAGS                     \
    }
#define XMM(n, name_32)                                                                                      \
    {                                                                                                        \
        SSE, "xmm" #n, name_32, "vec128", FPU(FXSAVE_XMM + FXSAVE_SLOT * n), 16, 16, false                   \
    }
#define CONTROL(name, field)                                                                                 \
    {                                                                                                        \
        SYSTEM, name, name, "uint64", CPU(field), 8, 8, true                                                 \
    }

/* clang-format off */
static const row rows[] = {
    GENERAL("rax", "eax", "int", gpr[RS_RAX]),      GENERAL("rbx", "ebx", "int", gpr[RS_RBX]),
    GENERAL("rcx", "ecx", "int", gpr[RS_RCX]),      GENERAL("rdx", "edx", "int", gpr[RS_RDX]),
    GENERAL("rsi", "esi", "int", gpr[RS_RSI]),      GENERAL("rdi", "edi", "int", gpr[RS_RDI]),
    GENERAL("rbp", "ebp", "data_ptr", gpr[RS_RBP]), GENERAL("rsp", "esp", "data_ptr", gpr[RS_RSP]),
    GENERAL("r8", NULL, "int", gpr[RS_R8]),         GENERAL("r9", NULL, "int", gpr[RS_R9]),
    GENERAL("r10", NULL, "int", gpr[RS_R10]),       GENERAL("r11", NULL, "int", gpr[RS_R11]),
    GENERAL("r12", NULL, "int", gpr[RS_R12]),       GENERAL("r13", NULL, "int", gpr[RS_R13]),
    GENERAL("r14", NULL, "int", gpr[RS_R14]),       GENERAL("r15", NULL, "int", gpr[RS_R15]),
    GENERAL("rip", "eip", "code_ptr", rip),
    {CORE, "eflags", "eflags", "i386_eflags", CPU(rflags), 4, 4, false},
    SELECTOR("cs", RS_CS), SELECTOR("ss", RS_SS), SELECTOR("ds", RS_DS),
    SELECTOR("es", RS_ES), SELECTOR("fs", RS_FS), SELECTOR("gs", RS_GS),
    ST(0), ST(1), ST(2), ST(3), ST(4), ST(5), ST(6), ST(7),
    X87("fctrl", 0, 2), X87("fstat", 2, 2), X87("ftag", FXSAVE_TAGS, 1), X87("fiseg", 12, 4),
    X87("fioff", 8, 4), X87("foseg", 20, 4), X87("fooff", 16, 4), X87("fop", 6, 2),

    XMM(0, "xmm0"), XMM(1, "xmm1"), XMM(2, "xmm2"), XMM(3, "xmm3"),
    XMM(4, "xmm4"), XMM(5, "xmm5"), XMM(6, "xmm6"), XMM(7, "xmm7"),
    XMM(8, NULL), XMM(9, NULL), XMM(10, NULL), XMM(11, NULL),
    XMM(12, NULL), XMM(13, NULL), XMM(14, NULL), XMM(15, NULL),
    {SSE, "mxcsr", "mxcsr", "int32\" group=\"vector", FPU(FXSAVE_MXCSR), 4, 2, false},

    {SEGMENTS, "fs_base", NULL, "int", CPU(segment[RS_FS].base), WORD, WORD, true},
    {SEGMENTS, "gs_base", NULL, "int", CPU(segment[RS_GS].base), WORD, WORD, true},

    CONTROL("cr0", cr0), CONTROL("cr2", cr2), CONTROL("cr3", cr3), CONTROL("cr4", cr4), CONTROL("efer", efer),
    CONTROL("gdt_base", gdtr.base), CONTROL("gdt_limit", gdtr.limit),
    CONTROL("idt_base", idtr.base), CONTROL("idt_limit", idtr.limit), CONTROL("tss_base", tr.base),
    CONTROL("k_gs_base", msr.kernel_gs_base), CONTROL("star", msr.star), CONTROL("lstar", msr.lstar),
    CONTROL("cstar", msr.cstar), CONTROL("fmask", msr.fmask), CONTROL("sysenter_cs", msr.sysenter_cs),
    CONTROL("sysenter_esp", msr.sysenter_esp), CONTROL("sysenter_eip", msr.sysenter_eip),
};

#define FLAG(name, bit)           "<field name=\"" name "\" start=\"" #bit "\" end=\"" #bit "\"/>"
#define VECTOR(id, type, count)   "<vector id=\"" id "\" type=\"" type "\" count=\"" #count "\"/>"
#define VIEW(name, type)          "<field name=\"" name "\" type=\"" type "\"/>"

static const struct {
    const char *name, *types;
} features[] = {
    [CORE] = {"org.gnu.gdb.i386.core", "<flags id=\"i386_eflags\" size=\"4\">"
              FLAG("CF", 0) FLAG("PF", 2) FLAG("AF", 4) FLAG("ZF", 6) FLAG("SF", 7) FLAG("TF", 8) FLAG("IF", 9)
              FLAG("DF", 10) FLAG("OF", 11) "<field name=\"IOPL\" start=\"12\" end=\"13\"/>" FLAG("NT", 14)
              FLAG("RF", 16) FLAG("VM", 17) FLAG("AC", 18) FLAG("VIF", 19) FLAG("VIP", 20) FLAG("ID", 21)
              "</flags>"},
    [SSE] = {"org.gnu.gdb.i386.sse",
             VECTOR("v4f", "ieee_single", 4) VECTOR("v2d", "ieee_double", 2) VECTOR("v16i8", "int8", 16)
             VECTOR("v8i16", "int16", 8) VECTOR("v4i32", "int32", 4) VECTOR("v2i64", "int64", 2)
             "<union id=\"vec128\">"
             VIEW("v4_float", "v4f") VIEW("v2_double", "v2d") VIEW("v16_int8", "v16i8") VIEW("v8_int16", "v8i16")
             VIEW("v4_int32", "v4i32") VIEW("v2_int64", "v2i64") VIEW("uint128", "uint128") "</union>"},
    [SEGMENTS] = {"org.gnu.gdb.i386.segments", ""},
    [SYSTEM] = {"ringside.system", ""},
};
/* clang-format on */

/* The row as it is for this width. Its name is NULL past the last. */
static row find_row(unsigned bits, uint64_t number)
{
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        row r = rows[i];
        r.name = bits == 64 ? r.name : r.name_32;
        if (r.size == WORD)
            r.size = r.stored = bits / 8;
        if (r.name && number-- == 0)
            return r;
    }
    return (row){0};
}

void registers_describe(unsigned bits, char xml[GDB_MAX_DESCRIPTION])
{
    size_t used =
        snprintf(xml, GDB_MAX_DESCRIPTION, "<?xml version=\"1.0\"?><target><architecture>%s</architecture>",
                 bits == 64 ? "i386:x86-64" : "i386");
    row r;
    for (unsigned number = 0; (r = find_row(bits, number)).name; number++) {
        if (number == 0 || r.feature != find_row(bits, number - 1).feature)
            used +=
                snprintf(xml + used, GDB_MAX_DESCRIPTION - used, "%s<feature name=\"%s\">%s",
                         number > 0 ? "</feature>" : "", features[r.feature].name, features[r.feature].types);
        used += snprintf(xml + used, GDB_MAX_DESCRIPTION - used,
                         "<reg name=\"%s\" bitsize=\"%d\" type=\"%s\"/>", r.name, 8 * r.size, r.type);
    }
    snprintf(xml + used, GDB_MAX_DESCRIPTION - used, "</feature></target>");
}

/* FXSAVE keeps one bit for each x87 register, and gdb wants the two of FSAVE (SDM volume 1, 10.5.1.1). */
static uint16_t full_tags(const uint8_t *fpu)
{
    enum {
        VALID,
        ZERO,
        SPECIAL,
        EMPTY
    };
    uint16_t tags = 0;
    for (unsigned i = 0; i < 8; i++) {
        struct {
            uint64_t significand;
            uint16_t exponent;
        } value;
        memcpy(&value, fpu + FXSAVE_ST + FXSAVE_SLOT * ((i - (fpu[FXSAVE_STATUS + 1] >> 3)) % 8),
               sizeof value);
        unsigned exponent = value.exponent & INT16_MAX;
        bool is_normal = exponent > 0 && exponent < INT16_MAX && value.significand >> 63;
        unsigned tag = is_normal ? VALID : exponent == 0 && value.significand == 0 ? ZERO : SPECIAL;
        tags |= (fpu[FXSAVE_TAGS] >> i & 1 ? tag : EMPTY) << 2 * i;
    }
    return tags;
}

size_t registers_get(const gdb_registers *r, unsigned bits, uint64_t number, uint8_t value[GDB_MAX_REGISTER])
{
    row found = find_row(bits, number);
    memset(value, 0, GDB_MAX_REGISTER);
    if (found.offset == FPU(FXSAVE_TAGS))
        memcpy(value, &(uint16_t){full_tags(r->fpu)}, sizeof(uint16_t));
    else
        memcpy(value, (const uint8_t *)r + found.offset, found.stored);
    return found.size;
}

bool registers_set(gdb_registers *r, unsigned bits, uint64_t number, const uint8_t value[GDB_MAX_REGISTER])
{
    row found = find_row(bits, number);
    uint8_t now[GDB_MAX_REGISTER];
    uint64_t mode_flag = r->cpu.rflags & X86_FLAG_VM;
    registers_get(r, bits, number, now);
    if (!found.name || found.fixed)
        return found.name && memcmp(now, value, found.size) == 0;
    memcpy((uint8_t *)r + found.offset, value, found.stored);
    r->cpu.rflags = (r->cpu.rflags & X86_FLAGS_ALL & ~X86_FLAG_VM) | mode_flag | X86_FLAG_FIXED;
    return true;
}
