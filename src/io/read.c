#include "io/read.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "io/formats/formats.h"
#include "io/formats/hb.h"
#include "io/formats/mmio.h"
#include "io/formats/numpy.h"
#include "io/names.h"
#include "io/signature.h"

static sp_status refuse_format(sp_reader *in, sp_rhs *out)
{
    (void)out;
    in->found_none = true;
    return sp_scan_fail(
        &in->size_line, SP_INVALID_INPUT,
        "not a Matrix Market or Harwell-Boeing file: expected a banner such as "
        "\"%%%%MatrixMarket matrix coordinate real general\"; give -format=triplets for lines of "
        "row, column and value, and -rhs for a table that holds b");
}

static sp_format_reader *recognise(const sp_reader *in)
{
    static sp_format_reader *const binary[] = {
        [SP_NPY] = sp_npy_read, [SP_ZIP] = sp_npz_read, [SP_MAT] = sp_mat_read, [SP_PETSC] = sp_petsc_read};
    sp_signature signature = sp_signature_of(in->text->bytes, in->text->size);
    if (signature)
        return binary[signature];
    sp_scanner banner = in->size_line;
    if (sp_hb_recognise(in))
        return in->only_looks ? refuse_format : sp_hb_read;
    if (sp_mm_find_banner(&banner))
        return in->only_looks ? refuse_format : sp_mm_read;
    if (sp_octave_recognise(in))
        return sp_octave_read;
    if (in->purpose == SP_SEEK_INDICES)
        return sp_indices_read;
    if (in->purpose != SP_SEEK_MATRIX && in->purpose != SP_SEEK_BUNDLED)
        return sp_table_read;
    return in->purpose == SP_SEEK_MATRIX && in->options.takes_triplets ? sp_triplets_read : refuse_format;
}

/* Closes the reader. The result is handed over only if the text has not changed meanwhile. */
static sp_status parse(sp_reader *in, sp_rhs *out)
{
    sp_rhs found = {0};
    sp_format_reader *read = recognise(in);
    if (sp_signature_of(in->text->bytes, in->text->size))
        in->size_line.line = 0;
    sp_status status = sp_text_confirm(in->text, read(in, &found), in->size_line.error);
    sp_reader_close(in);
    if (status == SP_OK)
        *out = found;
    else
        sp_rhs_free(&found);
    return status;
}

static sp_status read_file(const char *path, sp_read_options options, sp_purpose purpose, sp_idx rows,
                           sp_rhs *out, sp_error *error)
{
    sp_text text;
    sp_status status = sp_text_load(path, options.memory_limit, options.mappings, &text, NULL, error);
    if (status == SP_OK) {
        sp_reader in = sp_reader_open(&text, options, purpose, rows, error);
        status = parse(&in, out);
    }
    sp_text_free(&text);
    return status;
}

sp_status sp_read_matrix(const char *path, sp_read_options options, sp_matrix *out, sp_error *error)
{
    sp_rhs a = {0};
    sp_status status = read_file(path, options, SP_SEEK_MATRIX, SP_ANY_ROWS, &a, error);
    if (status == SP_OK)
        *out = a.sparse;
    return status;
}

sp_status sp_read_rhs(const char *path, sp_read_options options, sp_idx rows, sp_rhs *out, sp_error *error)
{
    return read_file(path, options, SP_SEEK_RHS, rows, out, error);
}

sp_status sp_read_guess(const char *path, sp_read_options options, sp_idx rows, sp_rhs *out, sp_error *error)
{
    return read_file(path, options, SP_SEEK_GUESS, rows, out, error);
}

sp_status sp_read_coords(const char *path, sp_read_options options, sp_rhs *out, sp_error *error)
{
    return read_file(path, options, SP_SEEK_COORDS, SP_ANY_ROWS, out, error);
}

sp_status sp_read_modes(const char *path, sp_read_options options, sp_idx rows, sp_rhs *out, sp_error *error)
{
    return read_file(path, options, SP_SEEK_MODES, rows, out, error);
}

static sp_status check_list(const char *name, sp_rhs *list, sp_error *error)
{
    if (list->rows == 0 || list->cols == 0)
        return sp_fail(error, SP_INVALID_INPUT, "%s: it lists no index", name);
    if (list->rows > 1 && list->cols > 1)
        return sp_fail(error, SP_INVALID_INPUT,
                       "%s: it holds %d x %d numbers; write one index on each line, or all on one", name,
                       list->rows, list->cols);
    /* SciPy calls a 1 x 1 array symmetric, and such a one is read as sparse. */
    bool is_full = list->dense.value || sp_matrix_nnz(&list->sparse) == (int64_t)list->rows * list->cols;
    if (is_full && sp_rhs_densify(list))
        return SP_NOMEM;
    if (!is_full || list->field != SP_REAL)
        return sp_fail(error, SP_INVALID_INPUT, "%s: it holds a %s vector; save the indices as a %s one",
                       name, is_full ? "complex" : "sparse", is_full ? "real" : "dense");
    const double *value = list->dense.value;
    for (sp_idx k = 0; k < list->rows * list->cols; k++)
        if (value[k] != trunc(value[k]) || fabs(value[k]) > 0x1p53)
            return sp_fail(error, SP_INVALID_INPUT, "%s: entry %d is %.15g, but an index must be %s", name,
                           k + 1, value[k], value[k] == trunc(value[k]) ? "far smaller" : "a whole number");
    return SP_OK;
}

sp_status sp_read_indices(const char *path, sp_read_options options, int64_t **numbers, sp_idx *count,
                          sp_error *error)
{
    sp_rhs list = {0};
    sp_status status = read_file(path, options, SP_SEEK_INDICES, SP_ANY_ROWS, &list, error);
    if (!status)
        status = check_list(strcmp(path, "-") == 0 ? "standard input" : path, &list, error);
    int64_t *whole = status ? NULL : sp_alloc((int64_t)list.rows * list.cols, sizeof *whole);
    if (whole) {
        *numbers = whole;
        *count = list.rows * list.cols;
        for (sp_idx k = 0; k < *count; k++)
            whole[k] = (int64_t)((const double *)list.dense.value)[k];
    }
    sp_rhs_free(&list);
    return status || whole ? status : SP_NOMEM;
}

bool sp_file_holds_matrix(const char *path, sp_read_options options)
{
    sp_text text;
    sp_error error = {0};
    sp_status status = sp_text_load(path, options.memory_limit, options.mappings, &text, NULL, &error);
    bool holds = status != SP_INVALID_INPUT;
    if (status == SP_OK) {
        sp_reader in = sp_reader_open(&text, options, SP_SEEK_MATRIX, SP_ANY_ROWS, &error);
        in.only_looks = true;
        parse(&in, &(sp_rhs){0});
        holds = !in.found_none;
    }
    sp_text_free(&text);
    return holds;
}

static bool is_preferred(const char *path, const char *other)
{
    bool is_sure = sp_names_matrix(path);
    return !other[0] || (is_sure == sp_names_matrix(other) ? strcmp(path, other) < 0 : is_sure);
}

bool sp_find_rhs_beside(const char *matrix, char found[PATH_MAX])
{
    char folder_path[PATH_MAX], path[PATH_MAX];
    int length = (int)(sp_last_name(matrix) - matrix);
    snprintf(folder_path, sizeof folder_path, "%.*s.", length, matrix);
    found[0] = '\0';
    DIR *folder = opendir(folder_path);
    if (!folder)
        return false;
    for (struct dirent *entry; (entry = readdir(folder));) {
        snprintf(path, sizeof path, "%.*s%s", length, matrix, entry->d_name);
        if (sp_names_rhs_of(path, matrix) && is_preferred(path, found))
            memcpy(found, path, sizeof path);
    }
    closedir(folder);
    return found[0];
}

static sp_status refuse_unbundled(const char *name, sp_error *error)
{
    return sp_fail(error, SP_UNREADABLE,
                   "%s: no right-hand side comes with this matrix, in its file or as NAME_b beside it", name);
}

sp_status sp_read_rhs_beside(const char *matrix, sp_read_options options, sp_idx rows, sp_rhs *out,
                             sp_error *error)
{
    char path[PATH_MAX];
    return sp_find_rhs_beside(matrix, path) ? sp_read_rhs(path, options, rows, out, error)
                                            : refuse_unbundled(matrix, error);
}

static sp_status read_bundled(const char *path, const sp_text *text, const sp_text *member,
                              sp_read_options options, sp_idx rows, sp_rhs *b, sp_error *error)
{
    sp_reader in = sp_reader_open(text, options, SP_SEEK_BUNDLED, rows, error);
    sp_status status = parse(&in, b);
    if (status != SP_INVALID_INPUT || !in.found_none)
        return status;
    *error = (sp_error){0};
    if (member->bytes) {
        in = sp_reader_open(member, options, SP_SEEK_RHS, rows, error);
        return parse(&in, b);
    }
    return !text->is_member && strcmp(path, "-") != 0 ? sp_read_rhs_beside(path, options, rows, b, error)
                                                      : refuse_unbundled(text->name, error);
}

sp_status sp_read_bundle(const char *path, sp_read_options options, bool transposed, sp_matrix *a, sp_rhs *b,
                         sp_error *error)
{
    sp_text text, member;
    sp_rhs found = {0};
    sp_status status = sp_text_load(path, options.memory_limit, options.mappings, &text, &member, error);
    if (status == SP_OK) {
        sp_reader in = sp_reader_open(&text, options, SP_SEEK_MATRIX, SP_ANY_ROWS, error);
        status = parse(&in, &found);
        options.variable = in.variable[0] ? in.variable : NULL;
        if (status == SP_OK) {
            *a = found.sparse;
            status = read_bundled(path, &text, &member, options, transposed ? a->cols : a->rows, b, error);
        }
    }
    sp_text_free(&member);
    sp_text_free(&text);
    return status;
}
