/* Captures the scene of a fault, and lays it out for a person or as JSON. */
#include "report/scene.h"

#include "report/json.h"
#include "report/place.h"
#include "report/text.h"
#include "report/words.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#define LOOK_BACK  64
#define LINE_WIDTH 80

typedef struct {
    rs_machine *machine;
    const rs_instruction *culprit;
    uint64_t base; /* of CS */
} code_reader;

/* False where there is no more code of the guest's: at zeros, at the end of a snippet, or in unmapped memory.
 */
static bool read_instruction(const code_reader *reader, uint64_t address, rs_instruction *out)
{
    rs_text unused;
    *out = (rs_instruction){.known = true, .address = address, .bits = reader->culprit->bits};
    size_t size = rs_read(reader->machine, reader->base + address, out->bytes, sizeof out->bytes);
    out->length = rs_disassemble(out->bytes, size, out->bits, address, &unused);
    return out->length > 0 && (out->bytes[0] || out->bytes[1]) && !place_is_builtin_code(out->bytes, size);
}

/* Keeps the last few instructions from `address` on, if they lead exactly to the culprit. */
static bool read_up_to_culprit(const code_reader *reader, uint64_t address, scene *s)
{
    rs_instruction next;
    s->code_count = 0;
    for (; address < reader->culprit->address && read_instruction(reader, address, &next);
         address += next.length) {
        if (s->code_count == SCENE_BEFORE)
            memmove(s->code, s->code + 1, --s->code_count * sizeof *s->code);
        s->code[s->code_count++] = (scene_line){.instruction = next};
    }
    return address == reader->culprit->address;
}

/* x86 cannot be decoded backwards. A symbol is a sure start; from anywhere else it soon falls into step. */
static void capture_code(const code_reader *reader, const rs_image *image, scene *s)
{
    const rs_instruction *culprit = reader->culprit;
    uint64_t back = culprit->address - (culprit->address >= RS_LOAD_ADDRESS ? RS_LOAD_ADDRESS : 0),
             offset = 0;
    if (rs_image_symbol(image, culprit->address, &offset))
        back = offset;
    back = back < LOOK_BACK ? back : LOOK_BACK;
    while (!read_up_to_culprit(reader, culprit->address - back, s))
        back--;
    s->code[s->code_count++] = (scene_line){.instruction = *culprit, .is_culprit = true};

    rs_instruction next = *culprit;
    for (unsigned i = 0; i < SCENE_AFTER && read_instruction(reader, next.address + next.length, &next); i++)
        s->code[s->code_count++] = (scene_line){.instruction = next};
    for (size_t i = 0; i < s->code_count; i++)
        s->code[i].place = place_name(image, s->code[i].instruction.address);
}

static void capture_stack(rs_machine *machine, const rs_image *image, scene *s)
{
    bool is_64 = rs_code_bits(&s->cpu) == 64;
    size_t size = is_64 ? 8 : 4;
    uint64_t top = is_64 ? s->cpu.gpr[RS_RSP] : (uint32_t)(s->cpu.segment[RS_SS].base + s->cpu.gpr[RS_RSP]),
             value = 0;
    while (s->stack_count < SCENE_STACK &&
           rs_read(machine, top + s->stack_count * size, &value, size) == size) {
        s->stack[s->stack_count].value = value;
        s->stack[s->stack_count++].place = place_name(image, value);
    }
}

void scene_capture(rs_machine *machine, const rs_image *image, const rs_result *result, scene *s)
{
    const rs_instruction *culprit = &result->instruction;
    /* If its first fault was not found, what a triple fault leaves may be a reset processor. */
    *s = (scene){.known = result->end == RS_END_FAULT || result->end == RS_END_REFUSED ||
                          (result->end == RS_END_TRIPLE_FAULT && culprit->known),
                 .shows_tables = result->end != RS_END_FAULT || result->faults.count > 1};
    if (culprit->known)
        s->place = place_name(image, culprit->address);
    if (!s->known)
        return;
    rs_cpu_at_event(machine, result, &s->cpu);
    capture_stack(machine, image, s);
    if (culprit->length > 0)
        capture_code(&(code_reader){machine, culprit, culprit->bits == 64 ? 0 : s->cpu.segment[RS_CS].base},
                     image, s);
}

/* Words that fill labelled lines. */
typedef struct {
    FILE *out;
    const char *label;
    int column; /* 0 before the first word of a line */
} paragraph;

static void end_line(paragraph *p)
{
    fputc('\n', p->out);
    p->column = 0;
}

__attribute__((format(printf, 2, 3))) static void add_word(paragraph *p, const char *format, ...)
{
    char word[2 * sizeof(rs_text)];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(word, sizeof word, format, arguments);
    va_end(arguments);
    if (p->column + 1 + length > LINE_WIDTH)
        end_line(p);
    p->column +=
        p->column == 0 ? fprintf(p->out, VERDICT_LABEL "%s", p->label, word) : fprintf(p->out, " %s", word);
    p->label = "";
}

static rs_text name_flags(uint64_t flags)
{
    static const char names[][4] = {"CF", "", "PF", "",   "AF", "",   "ZF", "SF", "TF",  "IF",  "DF",
                                    "OF", "", "",   "NT", "",   "RF", "VM", "AC", "VIF", "VIP", "ID"};
    rs_text out;
    size_t used = 0;
    for (unsigned bit = 0; bit < sizeof names / sizeof *names; bit++)
        if (flags >> bit & 1 && *names[bit])
            used += snprintf(out.text + used, sizeof out.text - used, "%s ", names[bit]);
    snprintf(out.text + used, sizeof out.text - used, "IOPL %u", (unsigned)(flags & X86_FLAG_IOPL) >> 12);
    return out;
}

static void print_registers(FILE *out, const scene *s)
{
    const rs_cpu *cpu = &s->cpu;
    bool is_64 = rs_code_bits(cpu) == 64;
    paragraph p = {.out = out, .label = "registers"};
    for (unsigned i = 0; i < (is_64 ? RS_GPR_COUNT : RS_R8); i++)
        add_word(&p, "%c%s=%#" PRIx64, is_64 ? 'r' : 'e', rs_gpr_name(i) + 1,
                 is_64 ? cpu->gpr[i] : (uint32_t)cpu->gpr[i]);
    end_line(&p);
    add_word(&p, "%s=%#" PRIx64, is_64 ? "rip" : "eip", cpu->rip);
    add_word(&p, "%s=%#" PRIx64 " (%s)", is_64 ? "rflags" : "eflags", cpu->rflags,
             name_flags(cpu->rflags).text);
    end_line(&p);
    for (unsigned i = 0; i < RS_SEGMENT_COUNT; i++)
        add_word(&p, "%s=%#x", rs_segment_name(i), cpu->segment[i].selector);
    end_line(&p);
    add_word(&p, "cr0=%#" PRIx64, cpu->cr0);
    add_word(&p, "cr2=%#" PRIx64, cpu->cr2);
    add_word(&p, "cr3=%#" PRIx64, cpu->cr3);
    add_word(&p, "cr4=%#" PRIx64, cpu->cr4);
    add_word(&p, "efer=%#" PRIx64, cpu->efer);
    end_line(&p);
    p.label = "stack";
    for (size_t i = 0; i < s->stack_count; i++)
        add_word(&p, "%#" PRIx64 "%s", s->stack[i].value, place_suffix(s->stack[i].place.text).text);
    if (s->stack_count > 0)
        end_line(&p);
    if (!s->shows_tables)
        return;
    p.label = "tables";
    add_word(&p, "IDT at %#" PRIx64 ", limit %#" PRIx64 ";", cpu->idtr.base, cpu->idtr.limit);
    add_word(&p, "GDT at %#" PRIx64 ", limit %#" PRIx64 ";", cpu->gdtr.base, cpu->gdtr.limit);
    add_word(&p, "TSS at %#" PRIx64 ", limit %#x", cpu->tr.base, cpu->tr.limit);
    end_line(&p);
}

void scene_print(FILE *out, const scene *s)
{
    int place_width = 0, bytes_width = 0;
    if (!s->known)
        return;
    fputc('\n', out);
    print_registers(out, s);
    for (size_t i = 0; i < s->code_count; i++) {
        int place = (int)strlen(s->code[i].place.text), bytes = 3 * s->code[i].instruction.length;
        place_width = place > 0 && place + 2 > place_width ? place + 2 : place_width;
        bytes_width = bytes > bytes_width ? bytes : bytes_width;
    }
    for (size_t i = 0; i < s->code_count; i++) {
        const scene_line *line = &s->code[i];
        const rs_instruction *instruction = &line->instruction;
        fprintf(out, VERDICT_LABEL "%s%s0x%" PRIx64 "  %-*s%-*s %s%s\n", i == 0 ? "code" : "",
                line->is_culprit ? text_style_code(out, STYLE_STRONG) : "", line->is_culprit ? "=> " : "   ",
                instruction->address, place_width, line->place.text, bytes_width,
                words_for_bytes(instruction->bytes, instruction->length).text,
                rs_instruction_text(instruction).text,
                line->is_culprit ? text_style_code(out, STYLE_PLAIN) : "");
    }
}

static json_t *json_table(uint64_t base, uint64_t limit)
{
    return must(json_pack("{so so}", "base", json_hex(base), "limit", json_hex(limit)));
}

static json_t *json_code(const scene *s)
{
    json_t *list = must(json_array());
    for (const scene_line *line = s->code; line < s->code + s->code_count; line++) {
        const rs_instruction *instruction = &line->instruction;
        json_array_append_new(list,
                              json_pack("{so ss? ss ss sb}", "address", json_hex(instruction->address),
                                        "symbol", *line->place.text ? line->place.text : NULL, "bytes",
                                        words_for_bytes(instruction->bytes, instruction->length).text, "text",
                                        rs_instruction_text(instruction).text, "current", line->is_culprit));
    }
    return list;
}

static json_t *json_stack(const scene *s)
{
    json_t *list = must(json_array());
    for (size_t i = 0; i < s->stack_count; i++)
        json_array_append_new(list, json_hex(s->stack[i].value));
    return list;
}

void scene_add_json(json_t *object, const scene *s)
{
    const rs_cpu *cpu = &s->cpu;
    json_object_set_new(object, "symbol", json_text(*s->place.text ? s->place.text : NULL));
    json_object_set_new(object, "at_fault",
                        !s->known ? json_null()
                                  : json_pack("{so so so so so so}", "registers", json_registers(cpu), "idt",
                                              json_table(cpu->idtr.base, cpu->idtr.limit), "gdt",
                                              json_table(cpu->gdtr.base, cpu->gdtr.limit), "tss",
                                              json_table(cpu->tr.base, cpu->tr.limit), "stack", json_stack(s),
                                              "code", json_code(s)));
}
