#include "io/formats/mm_header.h"

typedef struct {
    const char *word;
    int meaning;
} keyword;

/* One word of the banner. */
typedef struct {
    const char *name, *expected;
    keyword keywords[8];
} qualifier;

enum { OBJECT, FORMAT, FIELD, SYMMETRY, QUALIFIER_COUNT };

/* "double", "float" and "unsigned-integer" are not in the specification, but other programs write them. */
static const qualifier QUALIFIERS[QUALIFIER_COUNT] = {
    [OBJECT] = {"object", "matrix or vector", {{"matrix", false}, {"vector", true}}},
    [FORMAT] = {"format", "coordinate or array", {{"coordinate", false}, {"array", true}}},
    [FIELD] = {"field",
               "real, integer, complex or pattern",
               {{"real", SP_MM_REAL},
                {"double", SP_MM_REAL},
                {"float", SP_MM_REAL},
                {"integer", SP_MM_INTEGER},
                {"unsigned-integer", SP_MM_INTEGER},
                {"complex", SP_MM_COMPLEX},
                {"pattern", SP_MM_PATTERN}}},
    [SYMMETRY] = {"symmetry",
                  "general, symmetric, skew-symmetric or hermitian",
                  {{"general", SP_MIRROR_NONE},
                   {"symmetric", SP_MIRROR_SAME},
                   {"skew-symmetric", SP_MIRROR_NEGATED},
                   {"hermitian", SP_MIRROR_CONJUGATE}}},
};

/* Moves past the next %% or % that begins a comment before any data. */
static bool find_comment(sp_scanner *scanner, bool *is_double)
{
    for (; scanner->at < scanner->end && !sp_scan_to_word(scanner); sp_scan_past_line(scanner))
        if (sp_scan_bytes(scanner, "%")) {
            *is_double = sp_scan_bytes(scanner, "%");
            return true;
        }
    return false;
}

bool sp_mm_find_banner(sp_scanner *scanner)
{
    for (bool is_double; find_comment(scanner, &is_double); sp_scan_past_line(scanner))
        if (sp_scan_keyword(scanner, "matrixmarket"))
            return true;
    return false;
}

/* A comment with any other word is prose. */
static bool parse_amgx_comment(sp_scanner line, sp_amgx *amgx)
{
    *amgx = (sp_amgx){.block = 1};
    if (!sp_scan_keyword(&line, "amgx") && !sp_scan_keyword(&line, "nvamg"))
        return false;
    while (sp_scan_to_word(&line)) {
        const char *word = line.at;
        amgx->has_diagonal |= sp_scan_keyword(&line, "diagonal");
        amgx->has_rhs |= sp_scan_keyword(&line, "rhs");
        amgx->has_guess |= sp_scan_keyword(&line, "solution");
        amgx->counts_from_zero |= sp_scan_keyword(&line, "base0");
        sp_scan_keyword(&line, "sorted");
        if (line.at == word && !sp_scan_count(&line, &amgx->block))
            return false;
    }
    return true;
}

static sp_amgx parse_amgx(sp_scanner comments)
{
    sp_amgx amgx;
    for (bool is_double; find_comment(&comments, &is_double); sp_scan_past_line(&comments))
        if (is_double && parse_amgx_comment(comments, &amgx))
            return amgx;
    return (sp_amgx){0};
}

static sp_status parse_qualifier(sp_scanner *scanner, const qualifier *wanted, int *meaning)
{
    if (!sp_scan_to_word(scanner))
        return sp_scan_fail(scanner, SP_INVALID_INPUT, "the banner lacks its %s: expected %s", wanted->name,
                            wanted->expected);
    for (const keyword *known = wanted->keywords; known->word; known++) {
        if (sp_scan_keyword(scanner, known->word)) {
            *meaning = known->meaning;
            return SP_OK;
        }
    }
    return sp_scan_fail(scanner, SP_INVALID_INPUT, "unknown %s \"%s\" in the banner: expected %s",
                        wanted->name, sp_scan_word(scanner).text, wanted->expected);
}

static sp_status parse_banner(sp_scanner *scanner, sp_mm_header *header)
{
    int meaning[QUALIFIER_COUNT] = {0};
    sp_status status =
        sp_mm_find_banner(scanner) ? SP_OK : sp_scan_fail(scanner, SP_INVALID_INPUT, "expected a banner");
    for (int q = 0; q < QUALIFIER_COUNT && status == SP_OK; q++)
        status = parse_qualifier(scanner, &QUALIFIERS[q], &meaning[q]);
    if (status != SP_OK)
        return status;
    *header = (sp_mm_header){.is_vector = meaning[OBJECT],
                             .is_array = meaning[FORMAT],
                             .values = (sp_mm_values)meaning[FIELD],
                             .mirror = (sp_mirror)meaning[SYMMETRY]};
    if (sp_scan_to_word(scanner))
        return sp_scan_fail(scanner, SP_INVALID_INPUT, "unexpected \"%s\" after the banner",
                            sp_scan_word(scanner).text);
    if (header->is_array && header->values == SP_MM_PATTERN)
        return sp_scan_fail(scanner, SP_INVALID_INPUT, "an array cannot have the field \"pattern\"");
    return SP_OK;
}

static sp_status parse_size_line(sp_scanner *scanner, sp_mm_header *header)
{
    int64_t rows = 0, cols = 1;
    sp_scanner banner = *scanner;
    if (!sp_scan_to_data(scanner))
        return sp_scan_fail(&banner, SP_INVALID_INPUT, "the file ends with no size line after the banner");
    sp_status status = sp_scan_size(scanner, "rows", SP_IDX_MAX, &rows);
    if (status == SP_OK && !header->is_vector)
        status = sp_scan_size(scanner, "columns", SP_IDX_MAX, &cols);
    if (status == SP_OK && !header->is_array)
        status = sp_scan_size(scanner, "entries", SP_MOST_ENTRIES, &header->entries);
    if (status != SP_OK)
        return status;
    if (sp_scan_to_word(scanner))
        return sp_scan_fail(scanner, SP_INVALID_INPUT, "too many fields in the size line of %s: \"%s\"",
                            header->is_vector  ? "a vector"
                            : header->is_array ? "an array"
                                               : "a coordinate matrix",
                            sp_scan_word(scanner).text);
    header->rows = (sp_idx)rows;
    header->cols = (sp_idx)cols;
    if (header->mirror != SP_MIRROR_NONE && rows != cols)
        return sp_scan_fail(scanner, SP_INVALID_INPUT,
                            "the banner declares a symmetry, but %d x %d is not square", header->rows,
                            header->cols);
    if (header->is_array)
        header->entries = sp_mm_array_offset(header, header->cols);
    else
        header->amgx = parse_amgx(banner);
    int64_t block = header->amgx.block;
    if (header->amgx.has_diagonal && (block == 0 || block > SP_IDX_MAX || rows != cols || rows % block != 0))
        return sp_scan_fail(scanner, SP_INVALID_INPUT, "the AMGX header's diagonal blocks do not fit %d x %d",
                            header->rows, header->cols);
    return SP_OK;
}

sp_status sp_mm_parse_header(sp_scanner *scanner, sp_mm_header *header)
{
    sp_status status = parse_banner(scanner, header);
    return status == SP_OK ? parse_size_line(scanner, header) : status;
}

int64_t sp_mm_array_offset(const sp_mm_header *header, sp_idx col)
{
    int64_t first_height = header->rows - sp_mm_array_top(header, 0);
    return col * first_height - (header->mirror == SP_MIRROR_NONE ? 0 : (int64_t)col * (col - 1) / 2);
}
