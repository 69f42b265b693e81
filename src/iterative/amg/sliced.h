/* The layout in which a multigrid cycle reads its matrices, on the host and on a GPU alike: sliced ELLPACK,
 * sorted within windows (SELL-C-sigma), of dense blocks that need not be square.
 *
 * A line is a row of blocks. A window holds SP_WINDOW consecutive lines, which are dealt out to its slices,
 * one to a lane. A slice is stored step by step, and each step holds one block for every lane. Lines that end
 * early are padded with zeros in a valid column. A line that would cause much padding is instead spread over
 * all lanes of a slice of its own. Every line is in exactly one slice. */
#pragma once
#include "iterative/coarsen/block.h"

enum { SP_LANES = 32, SP_WINDOW = 256 };

typedef struct {
    int64_t first_step;
    sp_idx steps;
    sp_idx base;    /* the first line of its window */
    int16_t lines;  /* the lanes from here on have none, and hold padding; 1 if it is spread */
    bool is_spread; /* the sum of all lanes belongs to the line of lane 0 */
} sp_slice;

typedef struct {
    sp_idx lines, columns; /* counted in blocks */
    int height, width;     /* of a block, at most SP_LARGEST_BLOCK */
    int64_t nslices, nsteps;
    int64_t *window_start; /* [windows + 1] into slice */
    sp_slice *slice;
    uint8_t *order; /* [slice][lane] its line, counted from the slice's base */
    sp_idx *index;  /* [step][lane] the column of the block */
    void *value;    /* [step][column in the block][row in the block][lane] */
} sp_sliced;
