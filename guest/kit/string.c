/* The four functions that a compiler may call by itself, and two for strings. A guest may have its own. */
#include <ringside/guest.h>

#define REPLACEABLE __attribute__((weak))

REPLACEABLE void *memcpy(void *to, const void *from, size_t size)
{
    void *at = to;
    size_t words = size / 8, bytes = size % 8;
    __asm__ volatile("rep movsq" : "+D"(at), "+S"(from), "+c"(words) : : "memory");
    __asm__ volatile("rep movsb" : "+D"(at), "+S"(from), "+c"(bytes) : : "memory");
    return to;
}

REPLACEABLE void *memmove(void *to, const void *from, size_t size)
{
    uint8_t *target = to;
    const uint8_t *source = from;
    bool forwards = (uintptr_t)to < (uintptr_t)from;
    for (size_t i = 0; i < size; i++) {
        size_t at = forwards ? i : size - 1 - i;
        target[at] = source[at];
    }
    return to;
}

REPLACEABLE void *memset(void *to, int byte, size_t size)
{
    void *at = to;
    __asm__ volatile("rep stosb" : "+D"(at), "+c"(size) : "a"(byte) : "memory");
    return to;
}

REPLACEABLE int memcmp(const void *left, const void *right, size_t size)
{
    const uint8_t *a = left, *b = right;
    for (size_t i = 0; i < size; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

REPLACEABLE size_t strlen(const char *text)
{
    size_t size = 0;
    while (text[size])
        size++;
    return size;
}

REPLACEABLE int strcmp(const char *left, const char *right)
{
    for (; *left && *left == *right; left++)
        right++;
    return (uint8_t)*left - (uint8_t)*right;
}
