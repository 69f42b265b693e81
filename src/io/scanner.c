#include "io/scanner.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "io/notation.h"

bool sp_scan_bytes(sp_scanner *scanner, const char *bytes)
{
    size_t count = strlen(bytes);
    bool found = (size_t)(scanner->end - scanner->at) >= count && memcmp(scanner->at, bytes, count) == 0;
    scanner->at += found ? count : 0;
    return found;
}

bool sp_scan_whole(sp_scanner *scanner, int64_t most, int64_t *count)
{
    if (sp_scan_count(scanner, count))
        return true;
    double value = 0;
    const char *stop = sp_parse_real(scanner->at, scanner->end, &value);
    if (stop == scanner->at || !sp_ends_word(scanner, stop) || !(value >= 0 && value < 0x1p53) ||
        value != trunc(value))
        return false;
    if (sp_lacks_units_digit(scanner->at, stop) &&
        (value != (double)most || value != pow(10, round(log10(value)))))
        return false;
    *count = (int64_t)value;
    scanner->at = stop;
    return true;
}

sp_status sp_scan_size(sp_scanner *scanner, const char *what, int64_t most, int64_t *size)
{
    if (!sp_scan_to_word(scanner))
        return sp_scan_fail(scanner, SP_INVALID_INPUT, "the size line lacks the number of %s", what);
    sp_word word = sp_scan_word(scanner);
    if (!sp_scan_whole(scanner, most, size))
        return sp_scan_fail(scanner, SP_INVALID_INPUT, "expected the number of %s, found \"%s\"", what,
                            word.text);
    if (*size > most)
        return sp_scan_fail(scanner, SP_TOO_LARGE, "%s %s exceed the limit of %lld", word.text, what,
                            (long long)most);
    return SP_OK;
}

bool sp_scan_keyword(sp_scanner *scanner, const char *keyword)
{
    sp_scan_to_word(scanner);
    const char *at = scanner->at;
    for (; *keyword; keyword++, at++)
        if (at == scanner->end || *keyword != sp_lower_case(*at))
            return false;
    if (!sp_ends_word(scanner, at))
        return false;
    scanner->at = at;
    return true;
}

sp_word sp_scan_word(const sp_scanner *scanner)
{
    const char *end = scanner->at;
    while (!sp_ends_word(scanner, end) && (size_t)(end - scanner->at) < sizeof(sp_word))
        end++;
    return sp_scan_quote(scanner, end);
}

sp_word sp_scan_quote(const sp_scanner *scanner, const char *end)
{
    sp_word word = {{0}};
    size_t length = 0;
    for (const char *at = scanner->at; at < end; at++) {
        if (length + sizeof "\\xff..." > sizeof word.text) {
            memcpy(word.text + length, "...", sizeof "...");
            break;
        }
        unsigned char c = (unsigned char)*at;
        length += (size_t)snprintf(word.text + length, sizeof word.text - length,
                                   c >= ' ' && c <= '~' ? "%c" : "\\x%02x", c);
    }
    return word;
}

sp_status sp_scan_fail(const sp_scanner *scanner, sp_status status, const char *format, ...)
{
    enum { LONGEST_NAME = 700 }; /* the end of a longer one is shown, to leave room for the cause */
    char cause[300], line[24] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    size_t length = strlen(scanner->name), cut = length > LONGEST_NAME ? length - LONGEST_NAME : 0;
    if (scanner->line > 0)
        snprintf(line, sizeof line, ":%" PRId64, scanner->line);
    return sp_fail(scanner->error, status, "%s%s%s: %s", cut ? "..." : "", scanner->name + cut, line, cause);
}
