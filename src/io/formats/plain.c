/* Files that are just a table: right-hand sides, or a matrix's triplets. */
#include <inttypes.h>

#include "io/formats/formats.h"
#include "io/formats/table.h"

static double real_at(const sp_table *table, int64_t row, int64_t col)
{
    return table->value[(row * table->cols + col) << (table->field == SP_COMPLEX)];
}

static bool first_column_counts(const sp_table *table)
{
    double first = real_at(table, 0, 0);
    for (int64_t i = 1; i < table->rows; i++)
        if (real_at(table, i, 0) != first + (double)i)
            return false;
    return first == 0 || first == 1;
}

static sp_status check_rhs(const sp_reader *in, const sp_table *table)
{
    if (table->rows == 0)
        return sp_scan_fail(&in->size_line, SP_INVALID_INPUT,
                            "neither a table of numbers nor a file of any other format that is read");
    sp_scanner first = sp_table_find(table, 0);
    if (table->rows == (int64_t)in->rhs_rows + 1)
        return sp_scan_fail(&first, SP_INVALID_INPUT,
                            "the table has %" PRId64 " rows, but the system has %d; if this line is a header "
                            "or a count, begin it with #",
                            table->rows, in->rhs_rows);
    if (table->has_header && !table->has_labels && table->cols > 1 && table->rows > 2 &&
        first_column_counts(table))
        return sp_scan_fail(&first, SP_INVALID_INPUT,
                            "the first column may number the rows, or hold values; delete the column in the "
                            "one case, and the header in the other");
    return SP_OK;
}

sp_status sp_table_read(sp_reader *in, sp_rhs *out)
{
    sp_table table;
    sp_status status = sp_table_parse(in, in->size_line, 0, &table);
    if (!status && !(status = check_rhs(in, &table))) {
        sp_stored stored = {SP_FULL, {table.rows, table.cols}, .major = SP_ROWS};
        sp_table_values(&table, 0, table.rows * table.cols, 1, stored.part);
        in->size_line.line = 0;
        status = sp_read_stored(in, stored, out);
    }
    sp_table_free(&table);
    return status;
}

/* The largest indices give the size, as for MATLAB's spconvert. */
static sp_status find_size(const sp_table *table, int base, int64_t size[2])
{
    for (int64_t k = 0; k < table->rows; k++)
        for (sp_axis axis = 0; axis < 2; axis++) {
            double index = real_at(table, k, axis);
            if (index >= base && index - base < SP_IDX_MAX) {
                size[axis] = SP_MAX(size[axis], (int64_t)index - base + 1);
                continue;
            }
            sp_scanner line = sp_table_find(table, k);
            return sp_scan_fail(&line, index < base ? SP_INVALID_INPUT : SP_TOO_LARGE,
                                "%s index %.17g is out of range %d to %d%s", axis ? "column" : "row", index,
                                base, SP_IDX_MAX - 1 + base,
                                index == 0 ? "; for a file that counts from 0, give -base=0" : "");
        }
    return SP_OK;
}

/* A Matrix Market file that has lost its banner has also lost its symmetry. */
static sp_status check_first_line(const sp_table *table, const int64_t size[2], int base)
{
    if (table->rows < 2 || real_at(table, 0, 2) != (double)(table->rows - 1) ||
        real_at(table, 0, 0) != (double)(size[0] - 1 + base) ||
        real_at(table, 0, 1) != (double)(size[1] - 1 + base))
        return SP_OK;
    sp_scanner line = sp_table_find(table, 0);
    return sp_scan_fail(&line, SP_INVALID_INPUT,
                        "this may be an entry, or give the sizes; move it down, or put a banner such as "
                        "\"%%%%MatrixMarket matrix coordinate real general\" above it");
}

static sp_status read_triplets(sp_reader *in, const sp_table *table, sp_rhs *out)
{
    if (table->cols != 3 && (table->cols != 4 || table->field == SP_COMPLEX)) {
        sp_scanner first = sp_table_find(table, 0);
        in->found_none = true;
        return sp_scan_fail(&first, SP_INVALID_INPUT,
                            "expected a row, a column and a value on each line, or real and imaginary parts");
    }
    sp_stored stored = sp_table_triplets(table, in->base);
    sp_status status = find_size(table, in->base, stored.size);
    if (status || (status = check_first_line(table, stored.size, in->base)))
        return status;
    in->size_line.line = 0;
    return in->only_looks ? SP_CANCELLED : sp_read_stored(in, stored, out);
}

sp_status sp_triplets_read(sp_reader *in, sp_rhs *out)
{
    sp_table table;
    sp_status status = sp_table_parse(in, in->size_line, 2, &table);
    in->found_none = status == SP_INVALID_INPUT && table.cols != 3 && table.cols != 4;
    if (!status)
        status = read_triplets(in, &table, out);
    sp_table_free(&table);
    return status;
}
