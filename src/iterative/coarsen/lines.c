/* Threads form pieces of consecutive lines in buffers, a wave of pieces at a time. When a wave is done, its
 * size is known and it is copied into place. So nothing is computed twice, and only the buffers are extra. */
#include "iterative/coarsen/lines.h"

#include <omp.h>
#include <string.h>

#include "base/alloc.h"
#include "base/parallel.h"

enum { LEAST_BITS = 9, BUCKETS_PER_PLACE = 8, PIECE_WORK = 40000, PIECES_PER_THREAD = 16 };

void sp_line_free(sp_line *line)
{
    sp_free(line->index);
    sp_free(line->value);
    sp_free(line->table);
    sp_free(line->bucket);
    *line = (sp_line){0};
}

bool sp_line_grow(sp_line *line, int64_t room, size_t block_bytes)
{
    int bits = LEAST_BITS;
    while ((1LL << bits) < BUCKETS_PER_PLACE * room)
        bits++;
    if (bits > 32)
        return false;
    room = (1LL << bits) / BUCKETS_PER_PLACE;
    sp_line larger = {.room = (sp_idx)room,
                      .index = sp_alloc(room, sizeof *larger.index),
                      .value = sp_calloc(room, block_bytes),
                      .block_bytes = block_bytes,
                      .shift = 32 - bits,
                      .table = sp_calloc(1LL << bits, sizeof *larger.table),
                      .bucket = sp_alloc(room, sizeof *larger.bucket)};
    if (!larger.index || !larger.value || !larger.table || !larger.bucket) {
        sp_line_free(&larger);
        return false;
    }
    for (sp_idx k = 0; k < line->count; k++)
        sp_line_place(&larger, line->index[k]);
    if (line->count > 0)
        memcpy(larger.value, line->value, line->count * block_bytes);
    sp_line_free(line);
    *line = larger;
    return true;
}

void sp_line_clear(sp_line *line)
{
    if (line->count == 0)
        return;
    for (sp_idx k = 0; k < line->count; k++)
        line->table[line->bucket[k]] = (struct sp_bucket){0};
    memset(line->value, 0, line->count * line->block_bytes);
    line->count = 0;
}

/* Blocks and their columns. */
typedef struct {
    int64_t count, room;
    sp_idx *index;
    char *value;
} list;

static bool resize(list *blocks, int64_t room, size_t block_bytes)
{
    sp_idx *index = sp_realloc(blocks->index, room, sizeof *index);
    blocks->index = index ? index : blocks->index;
    char *value = index ? sp_realloc(blocks->value, room, block_bytes) : NULL;
    blocks->value = value ? value : blocks->value;
    blocks->room = value ? room : blocks->room;
    return value;
}

static void copy_blocks(list *to, int64_t at, const sp_idx *index, const void *value, int64_t count,
                        size_t block_bytes)
{
    if (count == 0)
        return;
    memcpy(to->index + at, index, count * sizeof *index);
    memcpy(to->value + at * block_bytes, value, count * block_bytes);
}

typedef struct {
    sp_line_maker *make;
    const void *context;
    sp_bsr *matrix;
    int64_t piece_lines, npieces;
    int wave; /* pieces */
    list *piece;
    int64_t *offset; /* of each piece of the wave in the whole */
    list whole;
} builder;

static sp_idx first_line(const builder *job, int64_t piece)
{
    return (sp_idx)SP_MIN(piece * job->piece_lines, job->matrix->lines);
}

/* Leaves each line's end, counted from the piece's beginning, in the matrix. */
static bool make_piece(const builder *job, int64_t piece, sp_line lines[2])
{
    size_t bytes = sp_block_bytes(job->matrix);
    list blocks = job->piece[piece % job->wave];
    bool ok = true;
    blocks.count = 0;
    for (sp_idx i = first_line(job, piece), end = first_line(job, piece + 1); ok && i < end; i++) {
        sp_idx length = job->make(job->context, i, &lines[0], &lines[1]);
        int64_t needed = blocks.count + length;
        ok = length >= 0 && (needed <= blocks.room || resize(&blocks, 2 * needed, bytes));
        if (ok)
            copy_blocks(&blocks, blocks.count, lines[0].index, lines[0].value, length, bytes);
        job->matrix->start[i + 1] = blocks.count = needed;
        sp_line_clear(&lines[0]);
        sp_line_clear(&lines[1]);
    }
    job->piece[piece % job->wave] = blocks;
    return ok;
}

/* The room follows what the lines so far let one expect, with a margin whose pages are never touched. */
static bool place_wave(builder *job, int64_t first, int64_t end)
{
    list *whole = &job->whole;
    for (int64_t piece = first; piece < end; piece++) {
        job->offset[piece - first] = whole->count;
        whole->count += job->piece[piece - first].count;
    }
    double ahead = SP_MIN(1.5 * (double)job->npieces / (double)end, 1e3);
    return whole->count <= whole->room ||
           resize(whole, (int64_t)(ahead * (double)whole->count), sp_block_bytes(job->matrix));
}

static void deliver_piece(builder *job, int64_t piece)
{
    const list *blocks = &job->piece[piece % job->wave];
    int64_t offset = job->offset[piece % job->wave];
    copy_blocks(&job->whole, offset, blocks->index, blocks->value, blocks->count,
                sp_block_bytes(job->matrix));
    for (sp_idx i = first_line(job, piece), end = first_line(job, piece + 1); i < end; i++)
        job->matrix->start[i + 1] += offset;
}

static bool run_waves(builder *job)
{
    bool ok = true, placed = true;
#pragma omp parallel if (job->npieces > 1)
    {
        sp_line lines[2] = {0};
        for (int64_t first = 0; first < job->npieces; first += job->wave) {
            int64_t end = SP_MIN(first + job->wave, job->npieces);
#pragma omp for schedule(dynamic) reduction(&& : ok)
            for (int64_t piece = first; piece < end; piece++)
                ok = ok && make_piece(job, piece, lines);
#pragma omp single
            placed = ok && place_wave(job, first, end);
            if (!placed)
                break;
#pragma omp for
            for (int64_t piece = first; piece < end; piece++)
                deliver_piece(job, piece);
        }
        sp_line_free(&lines[0]);
        sp_line_free(&lines[1]);
    }
    return placed;
}

sp_status sp_build_lines(sp_line_maker *make, const void *context, int64_t work, sp_bsr *matrix)
{
    sp_bsr built = *matrix;
    builder job = {make, context, &built, .wave = PIECES_PER_THREAD * omp_get_max_threads()};
    job.piece_lines = built.lines / (work / PIECE_WORK + 1) + 1;
    job.npieces = sp_ceil_div(built.lines, job.piece_lines);
    job.piece = sp_calloc(job.wave, sizeof *job.piece);
    job.offset = sp_alloc(job.wave, sizeof *job.offset);
    built.start = sp_alloc((int64_t)built.lines + 1, sizeof *built.start);
    bool ok = job.piece && job.offset && built.start && run_waves(&job) &&
              resize(&job.whole, job.whole.count, sp_block_bytes(&built));
    for (int k = 0; job.piece && k < job.wave; k++) {
        sp_free(job.piece[k].index);
        sp_free(job.piece[k].value);
    }
    sp_free(job.piece);
    sp_free(job.offset);
    built.index = job.whole.index;
    built.value = job.whole.value;
    if (!ok) {
        sp_bsr_free(&built);
        return SP_NOMEM;
    }
    built.start[0] = 0;
    *matrix = built;
    return SP_OK;
}
