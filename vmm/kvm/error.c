/* The library's one way of reporting an error. */
#include <ringside/ringside.h>
#include <stdarg.h>
#include <stdio.h>

bool rs_fail(rs_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}
