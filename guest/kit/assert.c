/* Assertions, and events in words. */
#include <ringside/guest.h>

static const char *const exception_names[X86_EXCEPTIONS] = {
    [X86_DE] = "#DE", [X86_DB] = "#DB", [X86_NMI] = "NMI", [X86_BP] = "#BP", [X86_OF] = "#OF",
    [X86_BR] = "#BR", [X86_UD] = "#UD", [X86_NM] = "#NM",  [X86_DF] = "#DF", [X86_TS] = "#TS",
    [X86_NP] = "#NP", [X86_SS] = "#SS", [X86_GP] = "#GP",  [X86_PF] = "#PF", [X86_MF] = "#MF",
    [X86_AC] = "#AC", [X86_MC] = "#MC", [X86_XM] = "#XM",
};

static const char *entry_name(unsigned entry)
{
    switch (entry) {
    case GUEST_LSTAR:
        return "LSTAR";
    case GUEST_CSTAR:
        return "CSTAR";
    case GUEST_SYSENTER:
        return "SYSENTER_EIP";
    case GUEST_RETURNED:
        return "a return";
    default:
        return entry < X86_EXCEPTIONS ? exception_names[entry] : NULL;
    }
}

static void print_entry(unsigned entry, bool has_error, uint64_t error)
{
    const char *name = entry_name(entry);
    if (name)
        printf("%s", name);
    else
        printf("vector %#x", entry);
    if (has_error)
        printf("(%#lx)", error);
}

void guest_print_event(const guest_event *event)
{
    print_entry(event->entry, event->has_error, event->error);
}

void guest_fail(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("%s:%d: ", file, line);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    exit(1);
}

void guest_assert_equal(const char *file, int line, const char *what, uint64_t value, uint64_t expected)
{
    if (value != expected)
        guest_fail(file, line, "%s is %#lx, not %#lx", what, value, expected);
}

void guest_expect(const char *file, int line, guest_event event, unsigned entry, uint64_t error)
{
    if (event.entry == entry && event.error == error && event.cpl == 0)
        return;
    printf("%s:%d: expected ", file, line);
    print_entry(entry, error != 0, error);
    printf(", got ");
    guest_print_event(&event);
    if (event.cpl != 0)
        printf(" with its handler at CPL %lu", event.cpl);
    else if (event.entry < X86_VECTORS)
        printf(" at %#lx", event.rip);
    putchar('\n');
    exit(1);
}
