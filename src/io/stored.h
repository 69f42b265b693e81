/* Matrices that lie in memory as arrays of numbers, in the layouts of other programs. */
#pragma once
#include "io/reader.h"

/* Numbers of one type, at any alignment. The bytes may be those of a mapping, which can change. */
typedef struct {
    const char *bytes;
    int64_t count;
    char kind;  /* as NumPy names it: 'f' for floating point, 'i' for signed and 'u' for unsigned integers */
    int size;   /* in bytes: 4 or 8, and for an integer also 1 or 2 */
    int stride; /* in numbers: 2 for either part of interleaved complex ones */
    bool is_big_endian;
} sp_array;

/* Exact for any index, since a double holds 53 bits. */
double sp_array_at(const sp_array *array, int64_t k);

sp_array sp_array_of(const void *bytes, int64_t count, char kind, int size); /* in the host's byte order */

/* Splits the array in part[0], whose `count` numbers are complex, into its real and imaginary parts. */
void sp_array_split_pairs(sp_array part[2]);

typedef enum { SP_FULL, SP_COORDINATES, SP_COMPRESSED, SP_DIAGONALS } sp_layout;

/* Nothing in it is trusted but the arrays' counts. Pairs are indexed by axis, other than `part`. */
typedef struct {
    sp_layout layout;
    int64_t size[2];
    sp_array part[2]; /* the real values, and the imaginary ones unless their bytes are NULL */
    sp_axis major;    /* whether rows, or diagonals, are stored together; or columns */

    /* SP_COORDINATES: both, counting from `base`. SP_COMPRESSED: from 0, and for the major axis where each
     * line starts, or its length. SP_DIAGONALS: the first holds their offsets, and each has a value for every
     * column. */
    sp_array index[2];
    int base;
    bool has_lengths;
    int64_t block[2]; /* SP_COMPRESSED: an entry is a block of this size, by rows; zeros stand for 1 */
} sp_stored;

/* Checks it all and copies it out: as a dense matrix if it is SP_FULL and right-hand sides are sought, and
 * else as a sparse one. Zeros are kept only where they have indices. A row serves for a column. */
sp_status sp_read_stored(sp_reader *in, sp_stored stored, sp_rhs *out);
