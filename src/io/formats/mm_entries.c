#include "io/formats/mm_entries.h"

#include <math.h>

#include "io/digits.h"
#include "io/notation.h"

typedef struct {
    sp_idx row, col;
    double part[2]; /* real and imaginary */
} entry;

static inline bool is_fraction(double value)
{
    return value != trunc(value);
}

/* What an entry consists of, for messages. */
static const char *entry_form(const sp_mm_header *header)
{
    static const char *const forms[][3] = {
        {"a value", "real and imaginary parts", "nothing"},
        {"an index and a value", "an index, and real and imaginary parts", "an index alone"},
        {"row, column and value", "row, column, and real and imaginary parts", "row and column alone"},
    };
    int indices = header->is_array ? 0 : header->is_vector ? 1 : 2;
    return forms[indices][header->values == SP_MM_PATTERN ? 2 : header->values == SP_MM_COMPLEX];
}

/* The refusals take the scanner by value, so that the parser's own can stay in registers. */

static bool refuse_field_count(sp_scanner scanner, const sp_mm_header *header, const char *too)
{
    sp_scan_fail(&scanner, SP_INVALID_INPUT, "too %s fields: the banner calls for %s on each line", too,
                 entry_form(header));
    return false;
}

static bool refuse_index(sp_scanner scanner, const char *axis, sp_idx size, int base)
{
    sp_word word = sp_scan_word(&scanner);
    int64_t index = 0;
    if (sp_lacks_units_digit(word.text, word.text + strlen(word.text)))
        sp_scan_fail(&scanner, SP_INVALID_INPUT, "\"%s\" %s", word.text, SP_ROUNDED_INDEX);
    else if (!sp_scan_whole(&scanner, size, &index))
        sp_scan_fail(&scanner, SP_INVALID_INPUT, "expected a %s index, found \"%s\"%s", axis, word.text,
                     strpbrk(word.text, ",;") ? "; separate fields with spaces" : "");
    else
        sp_scan_fail(&scanner, SP_INVALID_INPUT, "%s index %s is out of range %d to %d%s", axis, word.text,
                     base, size - 1 + base,
                     index < base                 ? "; for a file that counts from 0, give -base=0"
                     : base == 0 && index == size ? "; if the file counts from 1, leave out -base=0"
                                                  : "");
    return false;
}

static bool refuse_value(sp_scanner scanner, const char *stop)
{
    sp_word word = sp_scan_word(&scanner);
    const char *cause = strpbrk(word.text, "nN") ? "is not finite" : "overflows double precision";
    if (!sp_ends_word(&scanner, stop))
        cause = *stop == ',' ? "has a comma; write a decimal point, and separate fields with spaces"
                             : "is not a number";
    sp_scan_fail(&scanner, SP_INVALID_INPUT, "the value \"%s\" %s", word.text, cause);
    return false;
}

static bool refuse_for_banner(sp_scanner scanner, const sp_mm_header *header, entry bad)
{
    char value[SP_NUMBER_MAX_CHARS + 1];
    *sp_format_real(value, bad.part[0]) = '\0';
    if (header->values == SP_MM_INTEGER && is_fraction(bad.part[0]))
        sp_scan_fail(&scanner, SP_INVALID_INPUT, "the banner declares integers, but the value is %s", value);
    else
        sp_scan_fail(&scanner, SP_INVALID_INPUT, "the diagonal of a skew-symmetric matrix must be zero");
    return false;
}

static inline bool parse_index(sp_scanner *scanner, const sp_mm_header *header, bool is_row, int base,
                               sp_idx *index)
{
    if (!sp_scan_to_word(scanner))
        return refuse_field_count(*scanner, header, "few");
    const char *word = scanner->at;
    sp_idx size = is_row ? header->rows : header->cols;
    int64_t given = 0;
    /* A copy for the rare notations, so that the scanner can stay in registers. */
    bool is_whole = sp_scan_count(scanner, &given);
    if (!is_whole) {
        sp_scanner copy = *scanner;
        is_whole = sp_scan_whole(&copy, size - 1 + base, &given);
        scanner->at = copy.at;
    }
    if (!is_whole || given < base || given - base >= size) {
        scanner->at = word;
        return refuse_index(*scanner, is_row ? "row" : "column", size, base);
    }
    *index = (sp_idx)(given - base);
    return true;
}

static inline bool parse_value(sp_scanner *scanner, const sp_mm_header *header, double *value)
{
    if (!sp_scan_to_word(scanner))
        return refuse_field_count(*scanner, header, "few");
    const char *stop = sp_parse_fortran_real(scanner->at, scanner->end, value);
    if (!sp_ends_word(scanner, stop) || !isfinite(*value))
        return refuse_value(*scanner, stop);
    scanner->at = stop;
    return true;
}

static inline bool suits_banner(const sp_mm_header *header, const entry *given)
{
    if (header->values == SP_MM_INTEGER && is_fraction(given->part[0]))
        return false;
    return header->mirror != SP_MIRROR_NEGATED || given->row != given->col ||
           (given->part[0] == 0 && given->part[1] == 0);
}

/* Takes the next record however it is spaced, and overwrites those members of *next that it gives. */
static bool parse_any_line(sp_scanner *scanner, const sp_mm_header *header, int base, entry *next)
{
    sp_scan_to_data(scanner);
    if (!header->is_array && !parse_index(scanner, header, true, base, &next->row))
        return false;
    if (!header->is_array && !header->is_vector && !parse_index(scanner, header, false, base, &next->col))
        return false;
    if (header->values != SP_MM_PATTERN && !parse_value(scanner, header, &next->part[0]))
        return false;
    if (header->values == SP_MM_COMPLEX && !parse_value(scanner, header, &next->part[1]))
        return false;
    if (sp_scan_to_word(scanner))
        return refuse_field_count(*scanner, header, "many");
    if (!suits_banner(header, next))
        return refuse_for_banner(*scanner, header, *next);
    sp_scan_past_line(scanner);
    return true;
}

/* Reads an index of up to 8 digits and the space after it, all digits at once, and returns what follows, or
 * NULL. Nine bytes must be readable. */
static inline const char *parse_plain_index(const char *at, sp_idx size, int base, sp_idx *index)
{
    uint32_t given = 0;
    int length = sp_leading_digits(at, &given);
    if (length == 0 || at[length] != ' ')
        return NULL;
    *index = (sp_idx)given - base;
    return (uint32_t)*index < (uint32_t)size ? at + length + 1 : NULL;
}

static inline const char *parse_plain_value(const char *at, const char *end, double *value)
{
    const char *stop = sp_parse_real(at, end, value);
    return stop != at && end - stop >= 2 && isfinite(*value) ? stop : NULL;
}

/* The fast path, for a valid line "ROW COLUMN VALUE" with single spaces. It takes the whole line or nothing.
 */
static inline bool parse_plain_line(sp_scanner *scanner, const sp_mm_header *header, int base, entry *next)
{
    const char *at = scanner->at, *end = scanner->end;
    at = end - at >= 2 * 9 ? parse_plain_index(at, header->rows, base, &next->row) : NULL;
    at = at ? parse_plain_index(at, header->cols, base, &next->col) : NULL;
    at = at ? parse_plain_value(at, end, &next->part[0]) : NULL;
    if (at && header->values == SP_MM_COMPLEX)
        at = *at == ' ' ? parse_plain_value(at + 1, end, &next->part[1]) : NULL;
    if (!at)
        return false;
    at += *at == '\r';
    if (*at != '\n' || !suits_banner(header, next))
        return false;
    scanner->at = at + 1;
    scanner->line++;
    return true;
}

static void locate_in_array(const sp_mm_header *header, int64_t k, entry *at)
{
    sp_idx col = 0;
    for (sp_idx count = header->cols; count > 1; count -= count / 2)
        if (sp_mm_array_offset(header, col + count / 2) <= k)
            col += count / 2;
    at->col = col;
    at->row = sp_mm_array_top(header, col) + (sp_idx)(k - sp_mm_array_offset(header, col));
}

/* Parses records first .. end - 1, and returns the first that is bad, or end. */
__attribute__((flatten)) static int64_t parse_chunk(sp_scanner scanner, sp_mm_header header, int base,
                                                    int64_t first, int64_t end, sp_triplets out)
{
    entry next = {.part = {1, 0}}; /* a pattern's value */
    if (header.is_array)
        locate_in_array(&header, first, &next);
    bool may_be_plain = !header.is_array && !header.is_vector && header.values != SP_MM_PATTERN;
    double *value = out.value;
    for (int64_t k = first; k < end; k++) {
        if (!(may_be_plain && parse_plain_line(&scanner, &header, base, &next)) &&
            !parse_any_line(&scanner, &header, base, &next))
            return k;
        if (out.row) {
            out.row[k] = next.row;
            out.col[k] = next.col;
        }
        if (out.field == SP_COMPLEX)
            memcpy(value + 2 * k, next.part, sizeof next.part);
        else
            value[k] = next.part[0];
        if (header.is_array && ++next.row == header.rows)
            next.row = sp_mm_array_top(&header, ++next.col);
    }
    return end;
}

sp_status sp_mm_parse_entries(const sp_lines *lines, const sp_mm_header *header, int base, sp_triplets *out,
                              sp_error *error)
{
    int64_t first_bad = out->count;
    /* Long runs of chunks keep the threads from waiting for each other's first touch of a huge page. */
#pragma omp parallel for schedule(guided) if (lines->nchunks > 2)
    for (int64_t c = 0; c < lines->nchunks; c++) {
        int64_t first = lines->first_record[c], end = SP_MIN(lines->first_record[c + 1], out->count);
        if (first >= end)
            continue;
        sp_error complaint;
        sp_scanner scanner = sp_lines_chunk(lines, c);
        scanner.error = &complaint;
        int64_t reached = parse_chunk(scanner, *header, base, first, end, *out);
        if (reached == end)
            continue;
#pragma omp critical(sp_mm_parse_entries)
        if (reached < first_bad) {
            first_bad = reached;
            *error = complaint;
        }
    }
    if (first_bad == out->count)
        return SP_OK;
    out->count = first_bad;
    return SP_INVALID_INPUT;
}
