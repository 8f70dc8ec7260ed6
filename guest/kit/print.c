/* printf and its relatives, on the console port. */
#include <ringside/guest.h>

typedef struct {
    bool left, zeros, alternate;
    char plus;     /* what stands before a number that is not negative, or 0 */
    int width;     /* at least 0 */
    int precision; /* negative if there is none */
    unsigned bits;
} conversion;

static int emit(const char *bytes, size_t size)
{
    int written = (int)size;
    if (size > 0)
        __asm__ volatile("rep outsb" : "+S"(bytes), "+c"(size) : "d"(RS_PORT_CONSOLE) : "memory");
    return written;
}

int putchar(int character)
{
    guest_outb(RS_PORT_CONSOLE, character);
    return (unsigned char)character;
}

int puts(const char *text)
{
    return emit(text, strlen(text)) + emit("\n", 1);
}

static int repeat(char character, int count)
{
    for (int i = 0; i < count; i++)
        putchar(character);
    return count > 0 ? count : 0;
}

static int print_field(const conversion *c, const char *prefix, int zeros, const char *text, int size)
{
    int prefix_size = (int)strlen(prefix), padding = c->width - prefix_size - zeros - size;
    int written = c->left ? 0 : repeat(' ', padding);
    written += emit(prefix, prefix_size);
    written += repeat('0', zeros);
    written += emit(text, size);
    return written + (c->left ? repeat(' ', padding) : 0);
}

static int print_number(const conversion *c, char letter, uint64_t value)
{
    bool is_signed = letter == 'd' || letter == 'i';
    unsigned base = letter == 'o' ? 8 : is_signed || letter == 'u' ? 10 : 16, unused = 64 - c->bits;
    char prefix[3] = "", digits[22];
    value = is_signed ? (uint64_t)((int64_t)(value << unused) >> unused) : value << unused >> unused;
    if (is_signed && (int64_t)value < 0) {
        prefix[0] = '-';
        value = -value;
    } else if (is_signed) {
        prefix[0] = c->plus;
    } else if (letter == 'p' || (base == 16 && c->alternate && value != 0)) {
        prefix[0] = '0';
        prefix[1] = letter == 'X' ? 'X' : 'x';
    }

    int size = 0, least = c->precision < 0 ? 1 : c->precision;
    for (; value != 0; value /= base)
        digits[sizeof digits - ++size] =
            (letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[value % base];
    if (c->zeros && !c->left && c->precision < 0 && c->width - (int)strlen(prefix) > least)
        least = c->width - (int)strlen(prefix);
    if (base == 8 && c->alternate && least <= size)
        least = size + 1;
    return print_field(c, prefix, least > size ? least - size : 0, digits + sizeof digits - size, size);
}

static int print_string(const conversion *c, const char *text)
{
    int size = 0;
    text = text ? text : "(null)";
    while (size != c->precision && text[size])
        size++;
    return print_field(c, "", 0, text, size);
}

static int read_count(const char **at, va_list *arguments)
{
    int count = 0;
    if (**at == '*') {
        ++*at;
        return va_arg(*arguments, int);
    }
    for (; **at >= '0' && **at <= '9'; ++*at)
        count = count * 10 + **at - '0';
    return count;
}

/* Reads from after the % up to the conversion's letter. */
static conversion read_conversion(const char **at, va_list *arguments)
{
    conversion c = {.precision = -1, .bits = 32};
    for (;; ++*at) {
        if (**at == '-')
            c.left = true;
        else if (**at == '0')
            c.zeros = true;
        else if (**at == '#')
            c.alternate = true;
        else if (**at == '+' || **at == ' ')
            c.plus = c.plus == '+' ? '+' : **at;
        else
            break;
    }
    c.width = read_count(at, arguments);
    if (c.width < 0) {
        c.left = true;
        c.width = -c.width;
    }
    if (**at == '.') {
        ++*at;
        c.precision = read_count(at, arguments);
    }
    for (; **at == 'h' || **at == 'l' || **at == 'z' || **at == 'j' || **at == 't'; ++*at)
        c.bits = **at != 'h' ? 64 : c.bits == 32 ? 16 : 8;
    if (**at == 'p')
        c.bits = 64;
    return c;
}

static int print_conversion(const conversion *c, const char *letter, va_list *arguments)
{
    switch (*letter) {
    case 'd':
    case 'i':
    case 'o':
    case 'p':
    case 'u':
    case 'x':
    case 'X':
        return print_number(c, *letter,
                            c->bits == 64 ? va_arg(*arguments, uint64_t) : va_arg(*arguments, unsigned));
    case 's':
        return print_string(c, va_arg(*arguments, const char *));
    case 'c':
        return print_field(c, "", 0, &(char){(char)va_arg(*arguments, int)}, 1);
    case '%':
        return emit("%", 1);
    default:
        guest_fail(__FILE__, __LINE__, "printf has no %%%.1s", letter);
    }
}

int vprintf(const char *format, va_list arguments)
{
    va_list rest;
    va_copy(rest, arguments);
    int written = 0;
    for (const char *at = format;; format = ++at) {
        while (*at && *at != '%')
            at++;
        written += emit(format, at - format);
        if (!*at++)
            break;
        conversion c = read_conversion(&at, &rest);
        written += print_conversion(&c, at, &rest);
    }
    va_end(rest);
    return written;
}

int printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int written = vprintf(format, arguments);
    va_end(arguments);
    return written;
}
