#pragma once
#include <endian.h>
#include <stdint.h>
#include <string.h>

enum { SP_DIGITS_AT_ONCE = 8 };

/* Reads the digits with which the SP_DIGITS_AT_ONCE bytes at `text` begin, and returns how many there are.
 * It does not branch on that count, which is hard to predict. */
static inline int sp_leading_digits(const char *text, uint32_t *value)
{
    const uint64_t each_byte = 0x0101010101010101;
    uint64_t digits = 0;
    memcpy(&digits, text, sizeof digits);
    digits = le64toh(digits) ^ '0' * each_byte;
    uint64_t above_nine = (digits | (digits + (0x80 - 10) * each_byte)) & 0x80 * each_byte;
    int length = above_nine ? __builtin_ctzll(above_nine) / 8 : SP_DIGITS_AT_ONCE;
    /* Pad with leading zeros, in two shifts because one of 64 bits is undefined. Then join neighbours into
     * numbers of 2, 4 and 8 digits. */
    digits = digits << (32 - 4 * length) << (32 - 4 * length);
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffff;
    *value = (uint32_t)(digits * 10000 + (digits >> 32));
    return length;
}
