/* Prints at CPL 3 with each feature of the guest kit's printf. */
#include <ringside/guest.h>

static void print(void)
{
    printf("%d %i %u %ld %llu %zu %hd %hhu\n", -1, INT32_MIN, UINT32_MAX, INT64_MIN, ~0ULL, sizeof(int),
           (short)-2, (unsigned char)255);
    printf("%x %#X %#x %#o %lo %p\n", 0xabcU, 0xabcU, 0U, 8U, UINT64_MAX, (void *)0x1000);
    printf("[%5d|%-5d|%05d|%+d|% d|%.3d|%.0d|%#06x|%*d]\n", -42, 42, -42, 42, 42, 7, 0, 0x2aU, -3, 1);
    int written = printf("[%4s|%-4s|%.2s|%.*s|%2c|%%]\n", "ab", "ab", "abc", 1, "abc", 'z');
    printf("%d", written);
    puts("");
}

int main(void)
{
    expect_return(guest_run(GUEST_USER, print));
    return 0;
}
