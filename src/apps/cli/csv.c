/* Records as rows of RFC 4180, but for ending in a plain newline. */
#include <string.h>

#include "apps/cli/styles.h"

/* A column is a member of the record, or of one of its objects, or a part of an array. Scripts may
 * count columns, so new ones go last. */
#define COMMON_COLUMNS "file", "status", "message", "rows", "cols", "nnz"
#define SOLVE_COLUMNS                                                                                        \
    COMMON_COLUMNS, "method", "ordering", "backend", "precision", "fallback", "residual_on", "threads",      \
        "factor_nnz", "flops", "host_bytes_needed", "device_bytes_needed", "residual", "backward_error",     \
        "refinement_steps", "peak_host_bytes", "peak_device_bytes", "rank", "inertia.positive",              \
        "inertia.negative", "inertia.zero", "cond", "iterations", "preconditioner", "shift", "spmv", "out",  \
        "time.read", "time.init", "time.analyse", "time.factor", "time.solve", "time.check", "time.write",   \
        "time.total"
#define INFO_COLUMNS                                                                                         \
    COMMON_COLUMNS, "complex", "symmetric", "hermitian", "pattern_symmetry", "lower_bandwidth",              \
        "upper_bandwidth", "positive_diagonal", "zero_diagonal", "dominant_rows", "empty_rows",              \
        "empty_cols", "dense_rows", "longest_row", "stored_zeros", "min_magnitude", "max_magnitude",         \
        "auto_method", "time.read"
#define QUERY_COLUMNS                                                                                        \
    "time.query", "logdet", "det_sign", "det_sign.imaginary", "nullity", "inconsistency", "residual_2norm",  \
        "dropped_columns", "nullspace", "factors"
#define CLUSTER_COLUMNS SOLVE_COLUMNS, "ranks", "ordered_by", "out_of_core", "workspace_retries"

static const char *const *columns_for(const cli_options *options)
{
    static const char *const solve[] = {
        SOLVE_COLUMNS,          "forward_error",   "analysis_reused", "asked.method",   "asked.ordering",
        "asked.preconditioner", "asked.precision", "asked.backend",   QUERY_COLUMNS,    "levels",
        "complexity",           "given_up",        "given_up_for",    "streamed_bytes", NULL};
    static const char *const info[] = {INFO_COLUMNS, NULL};
    static const char *const cluster[] = {CLUSTER_COLUMNS, "forward_error", NULL};
    return cli_this.is_cluster ? cluster : options->info ? info : solve;
}

static const json_t *cell_of(const json_t *record, const char *column)
{
    static const struct {
        const char *array, *column;
        size_t at;
    } parts[] = {{"inertia", "inertia.positive", 0},
                 {"inertia", "inertia.negative", 1},
                 {"inertia", "inertia.zero", 2},
                 {"det_sign", "det_sign", 0},
                 {"det_sign", "det_sign.imaginary", 1}};
    for (size_t k = 0; k < SP_COUNT(parts); k++)
        if (strcmp(column, parts[k].column) == 0 && json_is_array(json_object_get(record, parts[k].array)))
            return json_array_get(json_object_get(record, parts[k].array), parts[k].at);
    const char *dot = strchr(column, '.');
    if (dot)
        return json_object_get(json_object_getn(record, column, (size_t)(dot - column)), dot + 1);
    const json_t *member = json_object_get(record, column);
    return member ? member : json_object_get(json_object_get(record, "description"), column);
}

/* Quotes do not keep a spreadsheet from running a cell as a formula; a leading apostrophe does. */
static void print_text(FILE *stream, const char *text)
{
    bool is_formula = strspn(text + strspn(text, " \t\r\n"), "=+-@") > 0;
    const char *quote = strpbrk(text, "\",; \t\r\n") ? "\"" : "";
    fprintf(stream, "%s%s", quote, is_formula ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    fputs(quote, stream);
}

static void print_list(FILE *stream, const json_t *integers)
{
    size_t count = json_array_size(integers);
    for (size_t k = 0; k < count; k++)
        fprintf(stream, "%c%" JSON_INTEGER_FORMAT "%s", k ? ' ' : '"',
                json_integer_value(json_array_get(integers, k)), k + 1 < count ? "" : "\"");
}

void cli_print_csv_header(FILE *stream, const cli_options *options)
{
    for (const char *const *column = columns_for(options); *column; column++)
        fprintf(stream, "%s%c", *column, column[1] ? ',' : '\n');
}

sp_status cli_print_csv(FILE *stream, const cli_options *options, const json_t *record)
{
    for (const char *const *column = columns_for(options); *column; column++) {
        const json_t *cell = cell_of(record, *column);
        if (json_is_string(cell))
            print_text(stream, json_string_value(cell));
        else if (json_is_array(cell))
            print_list(stream, cell);
        else if (cell && !json_is_null(cell) && json_dumpf(cell, stream, JSON_ENCODE_ANY) && !ferror(stream))
            return SP_NOMEM;
        fputc(column[1] ? ',' : '\n', stream);
    }
    return SP_OK;
}
