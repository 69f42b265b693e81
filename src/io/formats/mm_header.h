/* The banner and the size line of a Matrix Market file. */
#pragma once
#include "io/scanner.h"
#include "sparse/assemble.h"

typedef enum { SP_MM_REAL, SP_MM_INTEGER, SP_MM_COMPLEX, SP_MM_PATTERN } sp_mm_values;

/* What a comment of AMGX's says; see amgx.h. */
typedef struct {
    bool has_diagonal, has_rhs, has_guess, counts_from_zero;
    int64_t block; /* the side of a diagonal block */
} sp_amgx;

typedef struct {
    bool is_vector; /* one column, which neither the size line nor the entries name */
    bool is_array;  /* values alone, column by column; from the diagonal down if there is a mirror */
    sp_mm_values values;
    sp_mirror mirror;
    sp_idx rows, cols;
    int64_t entries; /* as declared, so not to be trusted */
    sp_amgx amgx;
} sp_mm_header;

static inline bool sp_mm_has_trailer(const sp_mm_header *header)
{
    return header->amgx.has_diagonal || header->amgx.has_rhs || header->amgx.has_guess;
}

/* Moves past "%%MatrixMarket", which only blank lines and comments may precede. */
bool sp_mm_find_banner(sp_scanner *scanner);

/* Leaves the scanner on the size line, past its words. Fails with SP_INVALID_INPUT or SP_TOO_LARGE. */
sp_status sp_mm_parse_header(sp_scanner *scanner, sp_mm_header *header);

/* How many entries an array stores for its columns before `col`. */
int64_t sp_mm_array_offset(const sp_mm_header *header, sp_idx col);

/* The first row that an array stores of a column. */
static inline sp_idx sp_mm_array_top(const sp_mm_header *header, sp_idx col)
{
    return header->mirror == SP_MIRROR_NONE ? 0 : col + (header->mirror == SP_MIRROR_NEGATED);
}
