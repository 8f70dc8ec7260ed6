/* Ordinary compiled code for CPL 0: a heap sort through a comparison function, a hash table and a checksum.
 */
#include <ringside/guest.h>

#define ITEMS   1500
#define BUCKETS 4096

static uint32_t items[ITEMS], buckets[BUCKETS];

__attribute__((noinline)) static bool is_less(uint32_t a, uint32_t b)
{
    return a % 1000 < b % 1000 || (a % 1000 == b % 1000 && a < b);
}

__attribute__((noinline)) static void sift(size_t at, size_t count)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_less(items[child], items[child + 1]);
        if (!is_less(items[at], items[child]))
            return;
        uint32_t was = items[at];
        items[at] = items[child];
        items[child] = was;
    }
}

__attribute__((noinline)) static uint32_t checksum(uint32_t value)
{
    for (int bit = 0; bit < 32; bit++)
        value = value >> 1 ^ (value & 1 ? 0xedb88320 : 0);
    return value;
}

__attribute__((noinline)) static void insert(uint32_t value)
{
    size_t at = checksum(value) % BUCKETS;
    while (buckets[at])
        at = (at + 1) % BUCKETS;
    buckets[at] = value;
}

int main(void)
{
    for (size_t i = 0; i < ITEMS; i++)
        insert(items[i] = checksum(i + 1));
    for (size_t i = ITEMS / 2; i-- > 0;)
        sift(i, ITEMS);
    for (size_t count = ITEMS - 1; count > 0; count--) {
        uint32_t largest = items[0];
        items[0] = items[count];
        items[count] = largest;
        sift(0, count);
    }
    for (size_t i = 1; i < ITEMS; i++)
        assert(!is_less(items[i], items[i - 1]));
    return 0;
}
