#include "io/formats/hb_header.h"

#include <strings.h>

enum { TYPE_LETTERS = 3, LINE_COUNTS = 5 };

/* The numbers of a header are read as words, because writers differ in their columns. */

static bool take_type(sp_scanner *scanner, char type[TYPE_LETTERS])
{
    static const char *const letters[TYPE_LETTERS] = {"rcipq", "suhzr", "ae"};
    sp_scan_to_word(scanner);
    for (int k = 0; k < TYPE_LETTERS; k++) {
        if (sp_ends_word(scanner, scanner->at))
            return false;
        type[k] = sp_lower_case(*scanner->at++);
        if (!type[k] || !strchr(letters[k], type[k]))
            return false;
    }
    return sp_ends_word(scanner, scanner->at);
}

/* The second line of a supplementary file, under (A3, 2A1, 1X, A8, 1X, A1, 3(1X, I13)): the kind of data, its
 * side, its organization, a case's name, the field and the sizes. The name may be blank or hold blanks, so
 * the field is found from the end. Returns the organization, and leaves the scanner at the field; or returns
 * 0. */
static char take_supplementary_type(sp_scanner *scanner)
{
    enum { TYPE_COLUMNS = 5, LAST_WORDS = 4 };
    if (scanner->end - scanner->at < TYPE_COLUMNS ||
        (strncasecmp(scanner->at, "rhs", 3) != 0 && strncasecmp(scanner->at, "sln", 3) != 0 &&
         strncasecmp(scanner->at, "est", 3) != 0))
        return 0;
    char side = sp_lower_case(scanner->at[3]), organization = sp_lower_case(scanner->at[4]);
    const char *word[LAST_WORDS] = {0};
    int64_t count = 0;
    for (scanner->at += TYPE_COLUMNS; scanner->at < scanner->end && *scanner->at != '\n'; scanner->at++)
        if (sp_is_blank(scanner->at[-1]) && !sp_is_blank(*scanner->at))
            word[count++ % LAST_WORDS] = scanner->at;
    if (count < LAST_WORDS || !side || !strchr("rls ", side) || !organization ||
        !strchr("dse ", organization))
        return 0;
    scanner->at = word[count % LAST_WORDS];
    char field = sp_lower_case(*scanner->at);
    return (char)(field && strchr("rci", field) && sp_ends_word(scanner, scanner->at + 1) ? organization : 0);
}

bool sp_hb_has_type(sp_scanner scanner)
{
    char type[TYPE_LETTERS];
    sp_scan_past_line(&scanner);
    sp_scanner second = scanner;
    sp_scan_past_line(&scanner);
    return take_type(&scanner, type) || take_supplementary_type(&second);
}

/* All but the last, that of the right-hand sides, follow from the sizes. Rutherford-Boeing has no last. */
static sp_status parse_line_counts(sp_scanner *scanner, bool *has_rhs)
{
    int64_t count[LINE_COUNTS] = {0};
    sp_status status = SP_OK;
    for (int k = 0; status == SP_OK && k < LINE_COUNTS && sp_scan_to_word(scanner); k++)
        status = sp_scan_size(scanner, "lines", INT64_MAX, &count[k]);
    *has_rhs = count[LINE_COUNTS - 1] > 0;
    return status;
}

static sp_status parse_sizes(sp_scanner *scanner, const char type[TYPE_LETTERS], sp_hb_block *matrix)
{
    if (type[2] == 'e')
        return sp_scan_fail(scanner, SP_INVALID_INPUT,
                            "the matrix is given by elements; only assembled ones are read");
    if (type[0] == 'q')
        return sp_scan_fail(scanner, SP_INVALID_INPUT, "the type says that the values are in another file");
    int64_t rows = 0, cols = 0, entries = 0;
    sp_status status = sp_scan_size(scanner, "rows", SP_IDX_MAX, &rows);
    if (status == SP_OK)
        status = sp_scan_size(scanner, "columns", SP_IDX_MAX, &cols);
    if (status == SP_OK)
        status = sp_scan_size(scanner, "entries", SP_MOST_ENTRIES, &entries);
    if (status != SP_OK)
        return status;
    *matrix = (sp_hb_block){.size_line = *scanner,
                            .rows = (sp_idx)rows,
                            .cols = (sp_idx)cols,
                            .entries = entries,
                            .field = type[0] == 'c' ? SP_COMPLEX : SP_REAL,
                            .is_pattern = type[0] == 'p',
                            .mirror = type[1] == 's'   ? SP_MIRROR_SAME
                                      : type[1] == 'h' ? SP_MIRROR_CONJUGATE
                                      : type[1] == 'z' ? SP_MIRROR_NEGATED
                                                       : SP_MIRROR_NONE};
    if (matrix->mirror != SP_MIRROR_NONE && rows != cols)
        return sp_scan_fail(scanner, SP_INVALID_INPUT,
                            "the type declares a symmetry, but %d x %d is not square", matrix->rows,
                            matrix->cols);
    return SP_OK;
}

static sp_status parse_format(sp_scanner *scanner, const char *what, bool whole, sp_fortran_format *format)
{
    sp_scan_to_word(scanner);
    sp_word word = sp_scan_word(scanner);
    if (sp_fortran_scan_format(scanner, format) && (format->whole || !whole))
        return SP_OK;
    return sp_scan_fail(scanner, SP_INVALID_INPUT, "expected a format such as %s for the %s, found \"%s\"",
                        whole ? "(10I8)" : "(4E20.12)", what, word.text);
}

static sp_status parse_formats(sp_scanner *scanner, sp_hb_header *header)
{
    sp_hb_block *matrix = &header->matrix;
    sp_status status = matrix->is_full ? SP_OK : parse_format(scanner, "pointers", true, &matrix->pointers);
    if (status == SP_OK && !matrix->is_full)
        status = parse_format(scanner, "indices", true, &matrix->indices);
    if (status == SP_OK && !matrix->is_pattern)
        status = parse_format(scanner, "values", false, &matrix->values);
    header->rhs = *matrix;
    if (status == SP_OK && header->has_rhs)
        do /* a pattern may have a format for values too */
            status = parse_format(scanner, "right-hand sides", false, &header->rhs.values);
        while (status == SP_OK && sp_scan_to_word(scanner) && *scanner->at == '(');
    return status;
}

/* Such as "FGX 2" or "M 2 15". Guesses (G) and solutions (X) come after the right-hand sides. */
static sp_status parse_rhs_line(sp_scanner *scanner, sp_hb_block *rhs)
{
    char storage = sp_scan_to_word(scanner) ? sp_lower_case(*scanner->at) : '\n';
    if (storage != 'f' && storage != 'm')
        return sp_scan_fail(scanner, SP_INVALID_INPUT,
                            "line 2 announces right-hand sides, so expected their type, F or M, found \"%s\"",
                            sp_scan_word(scanner).text);
    while (sp_scan_to_word(scanner) && *scanner->at > '9')
        scanner->at++;
    int64_t cols = 0;
    sp_status status = sp_scan_size(scanner, "right-hand sides", SP_IDX_MAX, &cols);
    rhs->size_line = *scanner;
    rhs->cols = (sp_idx)cols;
    rhs->mirror = SP_MIRROR_NONE;
    rhs->is_pattern = false;
    rhs->is_full = storage == 'f';
    rhs->entries = (int64_t)rhs->rows * rhs->cols;
    return status != SP_OK || rhs->is_full ? status
                                           : sp_scan_size(scanner, "entries", SP_MOST_ENTRIES, &rhs->entries);
}

sp_status sp_hb_parse_header(sp_scanner *scanner, sp_hb_header *header)
{
    *header = (sp_hb_header){0};
    sp_scan_past_line(scanner); /* the title */
    sp_status status = SP_OK;
    sp_hb_block *matrix = &header->matrix;
    sp_scanner field = *scanner;
    char organization = take_supplementary_type(&field), type[TYPE_LETTERS] = {0};
    if (organization) {
        *scanner = field;
        type[0] = sp_lower_case(*scanner->at++);
        type[2] = organization;
    } else {
        status = parse_line_counts(scanner, &header->has_rhs);
        sp_scan_past_line(scanner);
        take_type(scanner, type);
    }
    if (status == SP_OK)
        status = parse_sizes(scanner, type, matrix);
    if ((matrix->is_full = organization && organization != 's'))
        matrix->entries = (int64_t)matrix->rows * matrix->cols;
    sp_scan_past_line(scanner);
    if (status == SP_OK)
        status = parse_formats(scanner, header);
    sp_scan_past_line(scanner);
    if (status == SP_OK && header->has_rhs) {
        status = parse_rhs_line(scanner, &header->rhs);
        sp_scan_past_line(scanner);
    }
    return status;
}
