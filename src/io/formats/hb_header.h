/* The three to five lines that begin a Harwell-Boeing or Rutherford-Boeing file. */
#pragma once
#include "io/formats/fortran.h"
#include "sparse/assemble.h"

/* The matrix or its right-hand sides: column pointers, row indices and values, each from a new line. */
typedef struct {
    sp_scanner size_line;
    sp_idx rows, cols;
    int64_t entries; /* as declared, so not to be trusted */
    sp_field field;
    sp_mirror mirror;
    bool is_full, is_pattern; /* no pointers and indices; no values */
    sp_fortran_format pointers, indices, values;
} sp_hb_block;

typedef struct {
    sp_hb_block matrix, rhs; /* a supplementary file's vectors are its matrix */
    bool has_rhs;
} sp_hb_header;

/* Whether the scanner, at the start of a text, has a type such as RUA at the start of the third line, or that
 * of supplementary vectors at the start of the second. */
bool sp_hb_has_type(sp_scanner scanner);

/* For such a text. Leaves the scanner at the data. Fails with SP_INVALID_INPUT or SP_TOO_LARGE. */
sp_status sp_hb_parse_header(sp_scanner *scanner, sp_hb_header *header);
