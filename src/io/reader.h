/* What reading any format has in common: the limits on declared sizes, and the way from triplets to a
 * matrix. Failures are those of read.h. */
#pragma once
#include "io/lines.h"
#include "io/read.h"
#include "io/text.h"
#include "sparse/assemble.h"
#include "sparse/rhs.h"

enum { SP_ANY_ROWS = -1 };
enum {
    SP_DEFLATE_MOST_RATIO = 1032
}; /* by zlib's technical details; it bounds a size that a file declares */
enum { SP_VARIABLE_NAME_BYTES = 130 }; /* STRUCT.FIELD, of which MATLAB allows each 63 characters */

/* All but the first are read as right-hand sides. Bundled ones lie in a file whose matrix has been read. */
typedef enum {
    SP_SEEK_MATRIX,
    SP_SEEK_RHS,
    SP_SEEK_GUESS,
    SP_SEEK_BUNDLED,
    SP_SEEK_INDICES,
    SP_SEEK_COORDS,
    SP_SEEK_MODES
} sp_purpose;

typedef struct {
    const sp_text *text;
    sp_read_options options;
    sp_purpose purpose;
    int base;        /* of its indices */
    sp_idx rhs_rows; /* what right-hand sides must have; SP_ANY_ROWS for a matrix, indices or coordinates */
    bool only_looks; /* for a matrix, and ends with SP_CANCELLED on finding one */
    bool found_none; /* it has failed because the file holds nothing of the kind */
    char variable[SP_VARIABLE_NAME_BYTES], label[PATH_MAX]; /* the one that was chosen, and FILE(VARIABLE) */

    sp_scanner size_line; /* at first the start of the text, past any byte-order mark */
    sp_lines lines;       /* all that follows the header */
    sp_triplets triplets; /* value owns the memory of row and col too */
} sp_reader;

/* Takes a reader that was just opened, and gives a matrix as a sparse right-hand side. Where nothing is
 * bundled it sets `found_none`. On failure *out is untouched. */
typedef sp_status sp_format_reader(sp_reader *in, sp_rhs *out);

sp_reader sp_reader_open(const sp_text *text, sp_read_options options, sp_purpose purpose, sp_idx rhs_rows,
                         sp_error *error);
void sp_reader_close(sp_reader *in);

/* An empty row or column costs memory but no bytes of the file, so their number has a limit. */
bool sp_reader_admits(const sp_reader *in, int64_t entries);

/* Whether the triplets' shape is allowed with so many entries. */
sp_status sp_reader_check_shape(const sp_reader *in, int64_t entries);

sp_status sp_reader_alloc(sp_reader *in, int64_t count, bool with_positions);

/* For messages: triplet k stands in record first_record + k / per_record, if the lines are indexed. */
sp_status sp_reader_assemble(const sp_reader *in, int64_t first_record, int64_t per_record, sp_rhs *out);

/* Completes an assembled matrix that was declared Hermitian, by clearing the imaginary dust from its
 * diagonal. Does nothing to any other. On failure it frees A. SP_INVALID_INPUT comes without a message, and
 * *triplet is then the one that adds most to the first imaginary part that is not dust. */
sp_status sp_reader_settle_diagonal(const sp_reader *in, sp_matrix *a, int64_t *triplet);

/* Where a record is, or the size line if it is not among the lines. */
sp_scanner sp_reader_locate(const sp_reader *in, int64_t record);

/* Hands over values that were allocated without positions. */
sp_rhs sp_reader_take_dense(sp_reader *in);
