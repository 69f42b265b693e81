/* Walks over lines of blank-separated words, in which % begins a comment, and words the complaints. */
#pragma once
#include <string.h>

#include "base/status.h"
#include "base/types.h"

typedef struct {
    const char *at, *end;
    int64_t line;     /* the number of the line that `at` is in, from 1; 0 if lines mean nothing */
    const char *name; /* of the file */
    sp_error *error;
} sp_scanner;

/* A word made fit for a message: shortened, with unprintable bytes escaped. */
typedef struct {
    char text[48];
} sp_word;

static inline bool sp_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

/* Not tolower, which follows the locale. */
static inline char sp_lower_case(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline bool sp_ends_word(const sp_scanner *scanner, const char *at)
{
    return at == scanner->end || *at == '\n' || sp_is_blank(*at) || *at == '%';
}

/* Skips blanks, and returns whether a word follows on this line. */
static inline bool sp_scan_to_word(sp_scanner *scanner)
{
    const char *at = scanner->at;
    while (at < scanner->end && sp_is_blank(*at))
        at++;
    scanner->at = at;
    return !sp_ends_word(scanner, at);
}

/* Moves to the start of the next line, or to the end. */
static inline void sp_scan_past_line(sp_scanner *scanner)
{
    const char *at = scanner->at, *end = scanner->end;
    if (at >= end)
        return;
    const char *newline = *at == '\n' ? at : memchr(at, '\n', (size_t)(end - at));
    scanner->at = newline ? newline + 1 : end;
    scanner->line += newline != NULL;
}

/* Skips blank lines and comments too, and returns whether any word is left. */
static inline bool sp_scan_to_data(sp_scanner *scanner)
{
    for (; scanner->at < scanner->end; sp_scan_past_line(scanner))
        if (sp_scan_to_word(scanner))
            return true;
    return false;
}

/* Takes a word that is a whole number, perhaps after a +. One past about 10^18 gives INT64_MAX. */
static inline bool sp_scan_count(sp_scanner *scanner, int64_t *count)
{
    const char *digits = scanner->at + (scanner->at < scanner->end && *scanner->at == '+'), *at = digits;
    uint64_t value = 0;
    for (; at < scanner->end && *at >= '0' && *at <= '9'; at++)
        value = 10 * value + (uint64_t)(*at - '0');
    if (at == digits || !sp_ends_word(scanner, at))
        return false;
    while (at - digits > 18 && *digits == '0')
        digits++;
    *count = at - digits > 18 ? INT64_MAX : (int64_t)value;
    scanner->at = at;
    return true;
}

/* The same for any notation, such as 1.000e+00. It is not taken if its digits stop short of the units,
 * unless it is `most` and a power of ten, to which no smaller whole number is rounded. */
bool sp_scan_whole(sp_scanner *scanner, int64_t most, int64_t *count);

#define SP_ROUNDED_INDEX "has too few digits to tell which index is meant; write indices in full, as %d does"
#define SP_MOST_ENTRIES INT64_C(999999999999999999)

/* Takes the next word of the line for the number of `what`. Fails with SP_INVALID_INPUT or SP_TOO_LARGE. */
sp_status sp_scan_size(sp_scanner *scanner, const char *what, int64_t most, int64_t *size);

/* Takes these bytes if they come next. */
bool sp_scan_bytes(sp_scanner *scanner, const char *bytes);

/* Takes the next word of the line if it is `keyword`, which is in lower case, in any letter case. */
bool sp_scan_keyword(sp_scanner *scanner, const char *keyword);

/* The word that begins at the scanner's position. */
sp_word sp_scan_word(const sp_scanner *scanner);
sp_word sp_scan_quote(const sp_scanner *scanner, const char *end); /* all from there to `end` */

/* As sp_fail, with "NAME:LINE: " in front. */
sp_status sp_scan_fail(const sp_scanner *scanner, sp_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));
