/* Deals a matrix's lines out to slices. */
#include "base/alloc.h"
#include "base/parallel.h"
#include "iterative/amg/slice.h"

/* A line is long if it has this many blocks, and so many times the mean. */
enum { LONG = 64, LONG_OVER_MEAN = 4 };

/* Sorting by so many classes of length leaves little padding. */
enum { CLASSES = 64 };

void sp_sliced_free(sp_sliced *a)
{
    sp_free(a->window_start);
    sp_free(a->slice);
    sp_free(a->order);
    sp_free(a->index);
    sp_free(a->value);
    *a = (sp_sliced){0};
}

typedef struct {
    const int64_t *start; /* of its first line */
    sp_idx base;
    int lines, nshort;
    int64_t limit, longest; /* for a short line, and among them */
} window;

static int64_t length_of(const window *part, int line)
{
    return part->start[line + 1] - part->start[line];
}

static window window_at(const sp_bsr *a, int64_t w)
{
    window part = {a->start + w * SP_WINDOW, (sp_idx)(w * SP_WINDOW),
                   (int)SP_MIN(SP_WINDOW, a->lines - w * SP_WINDOW),
                   .limit = SP_MAX(LONG, LONG_OVER_MEAN * sp_bsr_blocks(a) / a->lines)};
    for (int line = 0; line < part.lines; line++) {
        int64_t length = length_of(&part, line);
        part.nshort += length <= part.limit;
        part.longest = SP_MAX(part.longest, length <= part.limit ? length : 0);
    }
    return part;
}

/* Short lines by falling length, and then the long ones. Lines that are nearly alike stay as they are. */
static void sort_window(const window *part, uint8_t sorted[SP_WINDOW])
{
    bool is_even = part->nshort == part->lines &&
                   16 * (part->start[part->lines] - part->start[0]) >= 15 * part->longest * part->lines;
    if (is_even) {
        for (int line = 0; line < part->lines; line++)
            sorted[line] = (uint8_t)line;
        return;
    }
    int shift = 0, begin[CLASSES + 2] = {0};
    uint8_t key[SP_WINDOW];
    while (part->longest >> shift >= CLASSES)
        shift++;
    for (int line = 0; line < part->lines; line++) {
        int64_t length = length_of(part, line);
        key[line] = (uint8_t)(length > part->limit ? CLASSES : (part->longest - length) >> shift);
        begin[key[line] + 1]++;
    }
    for (int k = 0; k < CLASSES; k++)
        begin[k + 1] += begin[k];
    for (int line = 0; line < part->lines; line++)
        sorted[begin[key[line]]++] = (uint8_t)line;
}

/* Returns the steps of the window's slices, which count from its own first. */
static int64_t deal_window(const window *part, sp_slice *slice, uint8_t *order)
{
    uint8_t sorted[SP_WINDOW];
    sort_window(part, sorted);
    int64_t steps = 0;
    for (int at = 0; at < part->lines; slice++, order += SP_LANES) {
        bool is_spread = at >= part->nshort;
        int lines = is_spread ? 1 : SP_MIN(SP_LANES, part->nshort - at);
        int64_t longest = 0;
        for (int lane = 0; lane < SP_LANES; lane++) {
            order[lane] = sorted[at + SP_MIN(lane, lines - 1)];
            longest = SP_MAX(longest, length_of(part, order[lane]));
        }
        *slice = (sp_slice){steps, (sp_idx)(is_spread ? sp_ceil_div(longest, SP_LANES) : longest), part->base,
                            (int16_t)lines, is_spread};
        steps += slice->steps;
        at += lines;
    }
    return steps;
}

static void deal_windows(const sp_bsr *a, int64_t windows, int64_t *first_step, sp_sliced *out)
{
#pragma omp parallel for if (a->lines > SP_PARALLEL_MIN)
    for (int64_t w = 0; w < windows; w++) {
        window part = window_at(a, w);
        first_step[w + 1] = deal_window(&part, out->slice + out->window_start[w],
                                        out->order + out->window_start[w] * SP_LANES);
    }
    out->nsteps = sp_counts_to_offsets(windows, first_step);
#pragma omp parallel for if (out->nslices > SP_PARALLEL_MIN)
    for (int64_t w = 0; w < windows; w++)
        for (int64_t s = out->window_start[w]; s < out->window_start[w + 1]; s++)
            out->slice[s].first_step += first_step[w];
}

sp_status sp_lay_out_slices(const sp_bsr *a, size_t scalar_bytes, sp_sliced *out)
{
    int64_t windows = sp_ceil_div(a->lines, SP_WINDOW);
    *out = (sp_sliced){a->lines, a->columns, a->height, a->width,
                       .window_start = sp_calloc(windows + 1, sizeof(int64_t))};
    if (!out->window_start)
        return SP_NOMEM;
#pragma omp parallel for if (a->lines > SP_PARALLEL_MIN)
    for (int64_t w = 0; w < windows; w++) {
        window part = window_at(a, w);
        out->window_start[w + 1] = sp_ceil_div(part.nshort, SP_LANES) + part.lines - part.nshort;
    }
    out->nslices = sp_counts_to_offsets(windows, out->window_start);
    out->slice = sp_alloc(out->nslices, sizeof *out->slice);
    out->order = sp_alloc(out->nslices, SP_LANES);
    int64_t *first_step = sp_calloc(windows + 1, sizeof *first_step);
    if (out->slice && out->order && first_step) {
        deal_windows(a, windows, first_step, out);
        out->index = sp_alloc(out->nsteps * SP_LANES, sizeof *out->index);
        out->value = sp_alloc(out->nsteps * SP_LANES, scalar_bytes * a->height * a->width);
    }
    sp_free(first_step);
    return out->index && out->value ? SP_OK : SP_NOMEM;
}
