/* vmm host: what this machine's KVM is, and what is corrected on it. */
#include "cli/options.h"
#include "report/json.h"
#include "report/words.h"

#include <stdlib.h>

#define LABEL       "%-13s "
#define MAX_ENTRIES 32
#define MODES       3

static const rs_vendor vendors[] = {RS_VENDOR_INTEL, RS_VENDOR_AMD};
#define VENDORS (sizeof vendors / sizeof *vendors)

static const char *const capabilities[] = {
    "SYNC_REGS",          "SET_GUEST_DEBUG2",          "X86_MSR_FILTER",
    "X86_USER_SPACE_MSR", "EXIT_ON_EMULATION_FAILURE", "DISABLE_QUIRKS2",
    "BINARY_STATS_FD",    "ENFORCE_PV_FEATURE_CPUID",
};
#define CAPABILITIES (sizeof capabilities / sizeof *capabilities)

/* For each instruction, one bit for each mode and for CPL 0 and 3, set where the VMM decides it. */
typedef struct {
    unsigned corrected[VENDORS][MAX_ENTRIES];
} corrections;

static bool find_corrections(rs_vendor vendor, unsigned *corrected, rs_host *host)
{
    static const uint8_t any_code[1];
    rs_machine *machine = rs_create(&(rs_config){.vendor = vendor, .memory = RS_MIN_MEMORY}, &host->problem);
    rs_image *image = machine ? rs_image_from_code(any_code, sizeof any_code, &host->problem) : NULL;
    if (image)
        rs_host_probe(host, machine);
    for (unsigned place = 0; host->usable && place < 2 * MODES; place++) {
        host->usable =
            rs_load(machine, image, &(rs_boot){.mode = place / 2, .cpl = place % 2 ? 3 : 0}, &host->problem);
        for (unsigned i = 0; i < MAX_ENTRIES && rs_entry_name(i); i++)
            corrected[i] |= (unsigned)(rs_entry_decider(machine, i) == RS_BY_VMM) << place;
    }
    rs_image_close(image);
    rs_destroy(machine);
    return host->usable;
}

static rs_text describe_places(unsigned places)
{
    rs_text out = {"host"};
    size_t used = 0;
    if (places == (1U << 2 * MODES) - 1)
        return (rs_text){"corrected"};
    for (unsigned mode = 0; mode < MODES; mode++) {
        unsigned cpls = places >> 2 * mode & 3;
        if (cpls)
            used += snprintf(out.text + used, sizeof out.text - used, "%s%s%s",
                             used > 0 ? ", " : "corrected in ", rs_mode_name(mode),
                             cpls == 3   ? ""
                             : cpls == 1 ? " at CPL 0"
                                         : " at CPL 3");
    }
    return out;
}

static const char *describe_method(const rs_host *host)
{
    if (host->emulates_ring0)
        return "KVM emulates all but 64-bit CPL 3, so the VMM guides the guest from stop to stop";
    if (!host->breakpoints)
        return "hardware breakpoints do not fire, so the VMM steps the guest, which is slow";
    return "the guest runs at full speed, and the VMM catches what the processor would get wrong";
}

static void print_text(const rs_host *host, const corrections *found)
{
    printf(LABEL "%s\n", "back end", host->backend);
    printf(LABEL, "processor");
    text_put(stdout, host->processor);
    printf(" (%s%s)\n" LABEL "%s\n" LABEL, words_for_vendor(host->vendor),
           host->emulated_processor ? ", emulated in software" : "", "kernel", host->kernel, "nesting");
    fputs(*host->hypervisor ? "runs under " : "no hypervisor is announced", stdout);
    text_put(stdout, host->hypervisor);
    putchar('\n');
    if (!host->usable)
        return;
    printf(LABEL, "capabilities");
    for (size_t i = 0; i < CAPABILITIES; i++)
        printf("%s%s", i == 0 ? "" : i % 4 ? ", " : ",\n              ", capabilities[i]);
    printf("\n" LABEL "%s\n\n", "method", describe_method(host));

    table_column columns[] = {{.title = "instruction"}, {.title = "as Intel"}, {.title = "as AMD"}};
    table t = {.out = stdout, .format = FORMAT_TEXT, .columns = columns, .count = 1 + VENDORS};
    for (int printing = 0; printing < 2; printing++) {
        if (printing)
            table_head(&t);
        for (unsigned i = 0; rs_entry_name(i); i++) {
            rs_text intel = describe_places(found->corrected[0][i]),
                    amd = describe_places(found->corrected[1][i]);
            const table_cell row[] = {{.text = rs_entry_name(i)}, {.text = intel.text}, {.text = amd.text}};
            printing ? table_row(&t, row) : table_fit(&t, row);
        }
    }
    puts("\nCPUID and the entry MSRs are the personality's on every host, and so are far pointers under "
         "REX.W.\n"
         "vmm matrix --raw lists what this host gets wrong without the corrections.");
}

static void print_json(const rs_host *host, const corrections *found)
{
    json_t *document = json_document("host", host), *names = json_array(), *corrected = json_object();
    for (size_t i = 0; host->usable && i < CAPABILITIES; i++)
        json_array_append_new(names, json_sprintf("KVM_CAP_%s", capabilities[i]));
    for (size_t v = 0; host->usable && v < VENDORS; v++) {
        json_t *list = json_array();
        for (unsigned i = 0; rs_entry_name(i); i++)
            for (unsigned place = 0; place < 2 * MODES; place++)
                if (found->corrected[v][i] >> place & 1)
                    json_array_append_new(list,
                                          json_pack("{ss ss si}", "instruction", rs_entry_name(i), "mode",
                                                    rs_mode_name(place / 2), "cpl", place % 2 ? 3 : 0));
        json_object_set_new(corrected, rs_vendor_name(vendors[v]), list);
    }
    json_object_update_new(document, json_pack("{so so so}", "problem",
                                               json_text(host->usable ? NULL : host->problem.message),
                                               "capabilities", names, "corrected", corrected));
    json_print(stdout, document);
}

static int host_main(int argc, char **argv)
{
    format_settings output = {.offered = 1 << FORMAT_JSON};
    int first = cli_parse(&host_command, (cli_group[]){{format_options, &output}, {0}}, argc, argv);
    if (first < argc)
        return cli_error("host takes no operand, but '%s' was given", argv[first]);
    rs_host host;
    corrections found = {0};
    rs_host_query(&host);
    for (size_t v = 0; v < VENDORS && find_corrections(vendors[v], found.corrected[v], &host);)
        v++;
    (output.format == FORMAT_JSON ? print_json : print_text)(&host, &found);
    fflush(stdout);
    return host.usable ? EXIT_SUCCESS : cli_error("%s", host.problem.message);
}

const cli_command host_command = {
    .name = "host",
    .operands = "",
    .summary = "Show what this machine's KVM is, and what is corrected on it",
    .notes = "Formats: text, json. The status is 125 if KVM cannot be used, with what to do about it.\n",
    .run = host_main,
};
