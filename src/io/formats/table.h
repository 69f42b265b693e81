/* Numbers in rows and columns, as numpy.savetxt, spreadsheets and loops of printf write them; docs/formats.md
 * gives the rules. They are read on one thread. Failures are SP_INVALID_INPUT, with the line, or SP_NOMEM. */
#pragma once
#include "io/stored.h"

typedef struct {
    sp_scanner start;   /* on the first line of numbers */
    sp_scanner header;  /* the last line above that; zeroed if there is none */
    char separator;     /* a comma, a semicolon, a tab, or a space for any run of blanks */
    bool has_labels;    /* in a first column without a name, as pandas and R write them */
    int64_t rows, cols; /* without the header and the labels */
    sp_field field;
    double *value; /* by rows */
} sp_table;

/* Reads the rest of the scanner's text, of which the first `index_cols` columns must be whole numbers. Call
 * sp_table_free whatever the result. */
sp_status sp_table_parse(const sp_reader *in, sp_scanner text, int index_cols, sp_table *table);
void sp_table_free(sp_table *table);

sp_scanner sp_table_find(const sp_table *table, int64_t row); /* for messages: it searches */

int64_t sp_table_header_numbers(const sp_table *table); /* how many of its cells are numbers */

/* The parts of `count` values, from value `first` on and so many apart. */
void sp_table_values(const sp_table *table, int64_t first, int64_t count, int stride, sp_array part[2]);

/* For a table of three columns, or of four if the last holds imaginary parts. It has no size yet. */
sp_stored sp_table_triplets(const sp_table *table, int base);
