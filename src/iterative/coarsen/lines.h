/* Builds a matrix whose lines are sums, and so of unknown length, in one pass. Private to this folder. */
#pragma once
#include "base/simd.h"
#include "iterative/coarsen/bsr.h"

/* One line, as a sparse accumulator. Columns are found through a hash table, whose size follows the line's
 * and not the matrix's: it stays in the cache, and more threads need no more memory. Starts zeroed. */
typedef struct {
    sp_idx count, room;
    sp_idx *index; /* the columns, in the order of their first terms */
    void *value;   /* their blocks; those from `count` on are zero */
    size_t block_bytes;

    int shift; /* a column's hash has 32 - shift bits */
    struct sp_bucket {
        uint32_t key; /* the column plus 1, or 0 if it is free */
        sp_idx place;
    } * table;
    uint32_t *bucket; /* of each place */
} sp_line;

/* False when out of memory. */
bool sp_line_grow(sp_line *line, int64_t room, size_t block_bytes);
void sp_line_clear(sp_line *line);
void sp_line_free(sp_line *line);

/* Makes room for so many more columns. */
SP_INLINE bool sp_line_reserve(sp_line *line, int64_t more, size_t block_bytes)
{
    return (line->table && line->count + more < line->room) ||
           sp_line_grow(line, line->count + more + 1, block_bytes);
}

/* The bucket that has the column, or else the free one where it belongs. The table is nearly empty, so the
 * loop's test is predictable, if it is a single one. */
SP_INLINE uint32_t sp_line_bucket(const sp_line *line, sp_idx column)
{
    uint32_t key = (uint32_t)column + 1, at = key * 0x9e3779b1U >> line->shift;
    while (SP_MIN(line->table[at].key, line->table[at].key ^ key) != 0)
        at = (at + 1) & UINT32_MAX >> line->shift;
    return at;
}

/* The place of a column, which is added if it is new. Whether it is cannot be predicted, so nothing branches
 * on it. */
SP_INLINE sp_idx sp_line_place(sp_line *line, sp_idx column)
{
    uint32_t at = sp_line_bucket(line, column);
    sp_idx is_new = line->table[at].key == 0;
    sp_idx place = line->table[at].place + (line->count & -is_new);
    line->table[at] = (struct sp_bucket){(uint32_t)column + 1, place};
    line->index[line->count] = column;
    line->bucket[line->count] = at;
    line->count += is_new;
    return place;
}

/* Forms line i in `line`, which is empty, as is `spare`. It may then reorder the columns and their blocks,
 * and returns how many of them, from the first on, belong to the matrix; or -1 when out of memory. */
typedef sp_idx sp_line_maker(const void *context, sp_idx i, sp_line *line, sp_line *spare);

/* Fills in the arrays of a matrix whose shape and field are set. `work` is about the number of operations. */
sp_status sp_build_lines(sp_line_maker *make, const void *context, int64_t work, sp_bsr *matrix);
