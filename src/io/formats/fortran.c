#include "io/formats/fortran.h"

#include <math.h>

#include "io/notation.h"

enum {
    LARGEST_COUNT = 9999, /* in a format */
    LONGEST_FIELD = 100,
    CARD_COLUMNS = 72, /* those after them may hold a card's number */
};

/* The next character of a format, which may have blanks anywhere. */
static char peek(sp_scanner *scanner)
{
    return sp_scan_to_word(scanner) ? sp_lower_case(*scanner->at) : '\n';
}

static bool take(sp_scanner *scanner, char wanted)
{
    bool found = peek(scanner) == wanted;
    scanner->at += found;
    return found;
}

static int take_count(sp_scanner *scanner, int if_absent)
{
    int count = -1;
    for (char c; (c = peek(scanner)) >= '0' && c <= '9' && count <= LARGEST_COUNT / 10; scanner->at++)
        count = 10 * SP_MAX(count, 0) + (c - '0');
    return count < 0 ? if_absent : count;
}

/* Such as I8, F10.3 or ES25.16E3. */
static bool take_descriptor(sp_scanner *scanner, sp_fortran_format *format)
{
    char letter = peek(scanner);
    if (!letter || !strchr("iedfg", letter))
        return false;
    scanner->at++;
    if (letter == 'e' && !take(scanner, 's'))
        take(scanner, 'n');
    int width = take_count(scanner, 0), decimals = take(scanner, '.') ? take_count(scanner, 0) : 0;
    if (take(scanner, 'e'))
        take_count(scanner, 0);
    format->width += width;
    format->whole = letter == 'i';
    format->has_point = !format->whole && decimals > 0;
    return width > 0;
}

/* One descriptor, after any scale factor, blank columns and one repeated group, as in (1P,4(1X,E19.12)). */
bool sp_fortran_scan_format(sp_scanner *scanner, sp_fortran_format *format)
{
    *format = (sp_fortran_format){.per_line = 1};
    if (!take(scanner, '('))
        return false;
    bool grouped = false;
    int count = 1;
    for (;; take(scanner, ',')) {
        take(scanner, '-');
        count = take_count(scanner, 1);
        if (take(scanner, 'p')) {
            format->scales = count != 0;
        } else if (take(scanner, 'x')) {
            *(grouped ? &format->width : &format->indent) = count;
        } else if (!grouped && take(scanner, '(')) {
            grouped = true;
            format->per_line = count;
        } else {
            break;
        }
    }
    format->per_line *= count;
    return format->per_line > 0 && take_descriptor(scanner, format) && (!grouped || take(scanner, ')')) &&
           take(scanner, ')');
}

/* Fortran drops the letter from an exponent of three digits, and once wrote a blank for its plus. */
static bool parse_odd_exponent(const char *field, const char *stop, const char *end, double *number)
{
    bool has_letter = strchr("edq", sp_lower_case(*stop));
    const char *exponent = stop + has_letter;
    if (end - field > LONGEST_FIELD || exponent == end || !(has_letter || *stop == '+' || *stop == '-'))
        return false;
    exponent += *exponent == ' ';
    return sp_parse_in_pieces(field, stop, exponent, end, number);
}

/* Returns what is wrong with a field that has no blanks around it, or NULL. */
static const char *parse_field(const char *field, const char *end, const sp_fortran_format *format,
                               double *number)
{
    const char *stop = sp_parse_real(field, end, number);
    if (stop == field || (stop < end && (format->whole || !parse_odd_exponent(field, stop, end, number))))
        return memchr(field, ',', (size_t)(end - field)) ? "has a comma; write a decimal point"
                                                         : "is not a number";
    if (!isfinite(*number))
        return "is not a finite double";
    if (format->whole || *number == 0)
        return *number == trunc(*number) ? NULL : "is not a whole number";
    if (format->has_point && !memchr(field, '.', (size_t)(end - field)))
        return "is ambiguous: it has no decimal point, and Fortran would supply one from the format";
    bool has_exponent = false;
    for (const char *c = end - 1; format->scales && !has_exponent && c > field; c--)
        has_exponent = *c > '9' || *c == '+' || *c == '-';
    if (format->scales && !has_exponent)
        return "is ambiguous: it has no exponent, so Fortran would apply the format's scale factor";
    return NULL;
}

/* Many programs that write these files keep to the format's count, but not to its widths. */
static bool parse_words(sp_scanner line, const sp_fortran_format *format, int count, double *number)
{
    for (int k = 0; k < count; k++) {
        sp_scan_to_word(&line);
        const char *word = line.at;
        while (!sp_ends_word(&line, line.at))
            line.at++;
        if (parse_field(word, line.at, format, &number[k]))
            return false;
    }
    return !sp_scan_to_word(&line);
}

static sp_status refuse_count(const sp_scanner *line, const char *too, int count)
{
    return sp_scan_fail(line, SP_INVALID_INPUT, "too %s numbers: the header calls for %d on this line", too,
                        count);
}

static sp_status parse_columns(sp_scanner line, const sp_fortran_format *format, int count, double *number)
{
    int64_t length = line.end - line.at;
    for (int k = 0; k <= count; k++) {
        int64_t from = format->indent + (int64_t)k * format->width, to = from + format->width;
        if (k == count)
            to = SP_MAX(format->indent + (int64_t)format->per_line * format->width, CARD_COLUMNS);
        sp_scanner field = line;
        field.at = line.at + SP_MIN(from, length);
        field.end = line.at + SP_MIN(to, length);
        if (!sp_scan_to_word(&field))
            return k == count ? SP_OK : refuse_count(&line, "few", count);
        if (k == count)
            break;
        while (sp_is_blank(field.end[-1]))
            field.end--;
        const char *fault = parse_field(field.at, field.end, format, &number[k]);
        if (fault)
            return sp_scan_fail(&line, SP_INVALID_INPUT, "the field \"%s\" in columns %lld to %lld %s",
                                sp_scan_word(&field).text, (long long)from + 1, (long long)to, fault);
    }
    return refuse_count(&line, "many", count);
}

/* The line at whose first word the scanner is. */
static sp_scanner whole_line(sp_scanner scanner)
{
    while (sp_is_blank(scanner.at[-1])) /* a header precedes it */
        scanner.at--;
    const char *newline = memchr(scanner.at, '\n', (size_t)(scanner.end - scanner.at));
    scanner.end = newline ? newline : scanner.end;
    return scanner;
}

sp_status sp_fortran_read(const sp_lines *lines, int64_t first, const sp_fortran_format *format,
                          int64_t count, double *number)
{
    int64_t last = first + sp_ceil_div(count, format->per_line), first_bad = last;
#pragma omp parallel for schedule(dynamic) if (lines->nchunks > 2)
    for (int64_t c = 0; c < lines->nchunks; c++) {
        sp_error complaint;
        sp_scanner scanner = sp_lines_chunk(lines, c);
        scanner.error = &complaint;
        int64_t end = lines->first_record[c + 1] > first ? SP_MIN(lines->first_record[c + 1], last) : 0;
        for (int64_t r = lines->first_record[c]; r < end; r++, sp_scan_past_line(&scanner)) {
            sp_scan_to_data(&scanner);
            int64_t done = (r - first) * format->per_line;
            int due = (int)SP_MIN(count - done, format->per_line);
            if (r < first || parse_words(scanner, format, due, number + done) ||
                parse_columns(whole_line(scanner), format, due, number + done) == SP_OK)
                continue;
#pragma omp critical(sp_fortran_read)
            if (r < first_bad) {
                first_bad = r;
                *lines->whole.error = complaint;
            }
            break;
        }
    }
    return first_bad == last ? SP_OK : SP_INVALID_INPUT;
}
