/* Numbers as Fortran writes them under a format such as (1P,4D20.12): so many to a line, in fields of a fixed
 * width that may touch. */
#pragma once
#include "io/lines.h"

typedef struct {
    int per_line, width;
    int indent;     /* columns before the first field */
    bool whole;     /* I: only whole numbers */
    bool has_point; /* the format places the decimal point of a number that has none */
    bool scales;    /* it multiplies a number without an exponent by a power of ten */
} sp_fortran_format;

/* Takes the next format of the line, from one parenthesis to its match. False if we know no such format. */
bool sp_fortran_scan_format(sp_scanner *scanner, sp_fortran_format *format);

/* Reads `count` finite numbers on all threads. The records from `first` on must be enough for them. Fails
 * with SP_INVALID_INPUT, for the earliest bad line. */
sp_status sp_fortran_read(const sp_lines *lines, int64_t first, const sp_fortran_format *format,
                          int64_t count, double *number);
