/* What Octave's `save` writes by default. A variable begins with "# name:" and "# type:", and has its sizes
 * in further such lines. A table follows: triplets for a sparse matrix, the rows of a real or complex one,
 * and else the values by columns. A struct's fields, and a cell's elements, follow it as variables do. */
#include <stdio.h>

#include "io/formats/formats.h"
#include "io/formats/table.h"
#include "io/names.h"
#include "io/variables.h"

enum { DEEPEST_STRUCT = 64 };

typedef struct {
    sp_variable variable;
    char type[48];
    bool lists_columns;
    int64_t nonzeros;
    double children; /* the entries that follow as its fields or elements */
    sp_scanner body;
} entry;

static bool take_key(sp_scanner *text, const char *key)
{
    sp_scanner ahead = *text;
    if (!(sp_scan_bytes(&ahead, "# ") || sp_scan_bytes(&ahead, "% ")) || !sp_scan_bytes(&ahead, key) ||
        !sp_scan_bytes(&ahead, ": "))
        return false;
    *text = ahead;
    return true;
}

static void take_rest(sp_scanner *text, char *to, size_t room)
{
    size_t length = 0;
    for (; length + 1 < room && text->at < text->end && *text->at != '\r' && *text->at != '\n'; text->at++)
        to[length++] = *text->at;
    to[length] = '\0';
    sp_scan_past_line(text);
}

static bool take_count(sp_scanner *text, int64_t *count)
{
    return sp_scan_to_word(text) && sp_scan_count(text, count);
}

static bool take_figure(sp_scanner *text, const char *key, int64_t *count)
{
    if (!take_key(text, key))
        return false;
    *count = take_count(text, count) ? *count : -1;
    sp_scan_past_line(text);
    return true;
}

static void skip_to_name(sp_scanner *text)
{
    for (sp_scanner ahead = *text; text->at < text->end && !take_key(&ahead, "name"); ahead = *text)
        sp_scan_past_line(text);
}

/* Takes an entry up to the next name. */
static entry take_entry(sp_scanner *text)
{
    entry e = {.variable = {.rows = 1, .cols = 1}};
    sp_variable *v = &e.variable;
    take_key(text, "name");
    take_rest(text, v->name, sizeof v->name / 2);
    if (take_key(text, "type")) {
        sp_scan_bytes(text, "global ");
        take_rest(text, e.type, sizeof e.type);
    }
    v->is_sparse = sp_name_matches("sparse *", e.type);
    int64_t dimensions = 2, fields = 0;
    double depth = 1;
    if ((e.lists_columns = take_figure(text, "ndims", &dimensions))) {
        v->rows = take_count(text, &v->rows) && take_count(text, &v->cols) ? v->rows : -1;
        for (int64_t size; take_count(text, &size);)
            depth *= (double)size;
        sp_scan_past_line(text);
    }
    while (take_figure(text, "nnz", &e.nonzeros) || take_figure(text, "rows", &v->rows) ||
           take_figure(text, "columns", &v->cols) || take_figure(text, "length", &fields))
        continue;
    if (take_figure(text, "size", &v->rows))
        v->cols = v->rows;
    e.body = *text;
    skip_to_name(text);
    e.body.end = text->at;
    bool is_handle = strcmp(e.type, "function handle") == 0; /* its formula comes first */
    for (sp_scanner line = e.body; is_handle && line.at < line.end && !take_figure(&line, "length", &fields);)
        sp_scan_past_line(&line);
    e.children = strcmp(e.type, "cell") == 0 ? (double)v->rows * (double)v->cols * depth
                 : sp_name_matches("*@(struct|class|handle)", e.type) ? (double)fields
                                                                      : 0;
    if (sp_name_matches("*range", e.type))
        v->obstacle = "it is a range; save it as a column";
    else if (sp_name_matches("permutation*", e.type))
        v->obstacle = "it is a permutation; save it as a sparse matrix";
    else if (dimensions != 2 || !sp_name_matches("@(?(* )@(matrix|scalar)|bool)", e.type))
        v->obstacle = SP_NO_MATRIX;
    if (v->obstacle && !sp_name_matches("permutation*", e.type))
        v->rows = v->cols = 0;
    return e;
}

/* Fields are offered only from a single struct at the top, as in a MAT-file. */
static void walk(sp_scanner *text, const char *outer, int depth, sp_choice *choice, entry *best)
{
    entry e = take_entry(text);
    sp_variable v = e.variable;
    if (outer && *outer)
        snprintf(v.name, sizeof v.name, "%.64s.%.64s", outer, e.variable.name);
    if (sp_name_matches("*range", e.type)) { /* of whatever length */
        v.rows = 1;
        v.cols = choice->in->rhs_rows;
    }
    bool shows_fields = depth == 0 && strcmp(e.type, "scalar struct") == 0;
    if (outer && !shows_fields && sp_choice_offer(choice, v))
        *best = e;
    for (int64_t k = 0; (double)k < e.children && depth < DEEPEST_STRUCT && text->at < text->end; k++)
        walk(text, shows_fields ? v.name : NULL, depth + 1, choice, best);
}

static sp_status read_body(sp_reader *in, const entry *e, const sp_table *table, sp_rhs *out)
{
    static const int32_t main_diagonal = 0;
    const sp_variable *v = &e->variable;
    bool is_diagonal = sp_name_matches("*diagonal matrix", e->type);
    double rows = v->is_sparse       ? (double)e->nonzeros
                  : is_diagonal      ? (double)SP_MIN(v->rows, v->cols)
                  : e->lists_columns ? (double)v->rows * (double)v->cols
                                     : (double)v->rows;
    int64_t cols = v->is_sparse ? 3 : is_diagonal || e->lists_columns ? 1 : v->cols;
    /* Octave ends every line, so one without an end has been cut. */
    if ((double)table->rows != rows || (rows > 0 && (table->cols != cols || e->body.end[-1] != '\n')) ||
        table->header.at)
        return sp_scan_fail(&e->body, SP_INVALID_INPUT,
                            "%s is damaged or cut short: expected %.0f whole lines of %lld numbers from here",
                            v->name, rows, (long long)cols);
    sp_stored stored = {is_diagonal ? SP_DIAGONALS : SP_FULL, .major = e->lists_columns ? SP_COLS : SP_ROWS,
                        .index = {sp_array_of(&main_diagonal, 1, 'i', sizeof main_diagonal)}};
    if (v->is_sparse)
        stored = sp_table_triplets(table, 1);
    else
        sp_table_values(table, 0, table->rows * table->cols, 1, stored.part);
    stored.size[SP_ROWS] = v->rows;
    stored.size[SP_COLS] = v->cols;
    return sp_read_stored(in, stored, out);
}

bool sp_octave_recognise(const sp_reader *in)
{
    sp_scanner text = in->size_line;
    for (; text.at < text.end && (*text.at == '#' || *text.at == '%'); sp_scan_past_line(&text))
        if (take_key(&text, "name")) {
            sp_scan_past_line(&text);
            return take_key(&text, "type");
        }
    return false;
}

sp_status sp_octave_read(sp_reader *in, sp_rhs *out)
{
    sp_scanner text = in->size_line;
    sp_choice choice = {.in = in};
    entry best = {.body = text};
    for (skip_to_name(&text); text.at < text.end;)
        walk(&text, "", 0, &choice, &best);
    in->size_line.line = 0;
    sp_status status = sp_choice_settle(&choice);
    if (status)
        return status;
    sp_table table;
    status = sp_table_parse(in, best.body, best.variable.is_sparse ? 2 : 0, &table);
    if (!status)
        status = read_body(in, &best, &table, out);
    sp_table_free(&table);
    return status;
}
