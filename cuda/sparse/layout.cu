#include "cuda/sparse/layout.cuh"

#include <algorithm>
#include <functional>

extern "C" {
#include "base/memory.h"
#include "base/parallel.h"
}

namespace sp
{
namespace
{

/* Calls visit(column) for each block of a line, in order. Returns how many there are. */
template <int BLOCK, class Visit>
int64_t visit_blocks_of(const sp_matrix &a, int64_t line, Visit visit)
{
    int64_t at[BLOCK + 1], end[BLOCK];
    for (int r = 0; r <= BLOCK; r++)
        at[r] = a.start[std::min<int64_t>(line * BLOCK + r, a.rows)];
    std::copy(at + 1, at + 1 + BLOCK, end);
    bool alike = true; /* as is usual; then one row tells all */
    for (int r = 1; r < BLOCK; r++)
        alike = alike && std::equal(a.index + at[0], a.index + end[0], a.index + at[r], a.index + end[r]);
    int64_t count = 0;
    if (alike) {
        for (int64_t e = at[0]; e < end[0]; count++) {
            int column = a.index[e] / BLOCK;
            visit(column);
            while (e < end[0] && a.index[e] < (column + int64_t{1}) * BLOCK)
                e++;
        }
        return count;
    }
    for (;; count++) {
        int least = SP_IDX_MAX;
        for (int r = 0; r < BLOCK; r++)
            if (at[r] < end[r])
                least = std::min(least, a.index[at[r]]);
        if (least == SP_IDX_MAX)
            return count;
        visit(least / BLOCK);
        int64_t past = int64_t{least / BLOCK + 1} * BLOCK;
        for (int r = 0; r < BLOCK; r++)
            while (at[r] < end[r] && a.index[at[r]] < past)
                at[r]++;
    }
}

template <class Visit>
int64_t visit_blocks(const sp_matrix &a, int block, int64_t line, Visit visit)
{
    return block == 2   ? visit_blocks_of<2>(a, line, visit)
           : block == 3 ? visit_blocks_of<3>(a, line, visit)
                        : visit_blocks_of<LARGEST_BLOCK>(a, line, visit);
}

/* The bytes of storage for each entry of A, judged by a sample of lines. */
double bytes_per_entry(const sp_matrix &a, int block, size_t scalar_bytes)
{
    constexpr int SAMPLE = 256;
    int64_t lines = sp_ceil_div(a.rows, block), blocks = 0, entries = 0;
    for (int64_t k = 0; k < std::min<int64_t>(SAMPLE, lines); k++) {
        int64_t line = lines <= SAMPLE ? k : static_cast<int64_t>(sp_hash(k) % lines);
        blocks += visit_blocks(a, block, line, [](int) {});
        entries += a.start[std::min<int64_t>((line + 1) * block, a.rows)] - a.start[line * block];
    }
    return (blocks + 1.0) * static_cast<double>(block * block * scalar_bytes + sizeof(int)) / (entries + 1.0);
}

/* The size that stores A in the fewest bytes; 1 unless blocks are `required` or clearly better. */
int choose_block(const sp_matrix &a, size_t scalar_bytes, bool required)
{
    int best = 1;
    double least = required ? HUGE_VAL : 0.9 * static_cast<double>(scalar_bytes + sizeof(int));
    for (int block = 2; block <= LARGEST_BLOCK; block++)
        if (double bytes = bytes_per_entry(a, block, scalar_bytes); bytes < least) {
            least = bytes;
            best = block;
        }
    return best;
}

bool find_blocks(const sp_matrix &a, Layout &layout)
{
    layout.start = make_array<int64_t>(int64_t{layout.lines} + 1);
    if (!layout.start)
        return false;
    layout.start[0] = 0;
#pragma omp parallel for schedule(dynamic, WINDOW) if (a.rows > SP_PARALLEL_MIN)
    for (int line = 0; line < layout.lines; line++)
        layout.start[line + 1] = visit_blocks(a, layout.block, line, [](int) {});
    layout.index = make_array<int>(sp_counts_to_offsets(layout.lines, layout.start.get()));
    if (!layout.index)
        return false;
#pragma omp parallel for schedule(dynamic, WINDOW) if (a.rows > SP_PARALLEL_MIN)
    for (int line = 0; line < layout.lines; line++) {
        int *next = &layout.index[layout.start[line]];
        visit_blocks(a, layout.block, line, [&](int column) { *next++ = column; });
    }
    return true;
}

class Slicer
{
  public:
    Slicer(const int64_t *line_start, Layout &result) : start(line_start), layout(result) {}

    bool run()
    {
        measure_lines();
        layout.long_line = make_array<int>(layout.nlong);
        layout.order = make_array<uint8_t>(layout.short_windows() * WINDOW);
        layout.slices = make_array<Slice>(layout.windows() * WINDOW_SLICES);
        if (!layout.long_line || !layout.order || !layout.slices)
            return false;
        for (int line = 0, found = 0; found < layout.nlong; line++)
            if (length(line) > limit)
                deal_out(line, found++);
#pragma omp parallel for if (layout.lines > SP_PARALLEL_MIN)
        for (int64_t window = 0; window < layout.short_windows(); window++)
            slice_window(window);
        for (int64_t s = 0; s < layout.windows() * WINDOW_SLICES; s++) {
            layout.slices[s].first_step = static_cast<uint32_t>(layout.steps);
            layout.steps += layout.slices[s].width;
        }
        return true;
    }

  private:
    int64_t length(int64_t line) const
    {
        return start[line + 1] - start[line];
    }
    bool uniform() const
    {
        return layout.format == SP_FORMAT_ELL;
    }

    void measure_lines()
    {
        constexpr int64_t NEVER_LONG = 64, TIMES_MEAN = 4;
        limit = uniform()
                    ? INT64_MAX
                    : std::max(NEVER_LONG, TIMES_MEAN * start[layout.lines] / std::max(layout.lines, 1));
        int64_t longest = 0;
        int nlong = 0;
#pragma omp parallel for reduction(max : longest) reduction(+ : nlong) if (layout.lines > SP_PARALLEL_MIN)
        for (int line = 0; line < layout.lines; line++) {
            longest = std::max(longest, length(line));
            nlong += length(line) > limit;
        }
        layout.longest = longest;
        layout.nlong = nlong;
    }

    void deal_out(int line, int64_t window)
    {
        layout.long_line[window] = line;
        for (int s = 0; s < WINDOW_SLICES; s++) {
            auto width = static_cast<int>(sp_ceil_div(length(line) - s * WARP, WINDOW));
            layout.slices[window * WINDOW_SLICES + s] = {0, width, 0, WARP, false};
        }
    }

    /* A key orders lines by length, then by number. Those that are long or absent come last. */
    static int64_t key_of(int64_t length, int thread)
    {
        return (length + 1) * WINDOW + WINDOW - 1 - thread;
    }
    static int length_of(int64_t key)
    {
        return static_cast<int>(key / WINDOW - 1);
    }

    /* Returns the slots that the slices take. */
    int64_t cut(const int64_t *key, Slice *slices) const
    {
        int64_t slots = 0;
        for (int s = 0; s < WINDOW_SLICES; s++) {
            Slice slice = {0, uniform() ? static_cast<int>(layout.longest) : 0, 0, 0, false};
            for (int t = s * WARP; t < (s + 1) * WARP; t++) {
                slice.width = std::max(slice.width, length_of(key[t]));
                slice.lines += length_of(key[t]) >= 0;
            }
            slices[s] = slice;
            slots += int64_t{slice.width} * WARP;
        }
        return slots;
    }

    void slice_window(int64_t window)
    {
        int64_t key[WINDOW], blocks = 0;
        bool has_gap = false;
        for (int t = 0; t < WINDOW; t++) {
            int64_t line = window * WINDOW + t;
            bool here = line < layout.lines && length(line) <= limit;
            key[t] = key_of(here ? length(line) : -1, t);
            blocks += here ? length(line) : 0;
            has_gap |= !here;
        }
        Slice *slices = &layout.slices[(layout.nlong + window) * WINDOW_SLICES];
        int64_t padding = cut(key, slices) - blocks;
        if (!uniform() && (has_gap || padding > blocks / 16)) {
            std::sort(key, key + WINDOW, std::greater<>());
            cut(key, slices);
        }
        for (int t = 0; t < WINDOW; t++)
            layout.order[window * WINDOW + t] = static_cast<uint8_t>(WINDOW - 1 - key[t] % WINDOW);
    }

    const int64_t *start;
    Layout &layout;
    int64_t limit = 0; /* a longer line is long */
};

double stored_entries(const Layout &layout)
{
    return static_cast<double>(layout.steps) * WARP * layout.block * layout.block;
}

/* Slices lose to CSR when they are much padded, or when a few threads would be left with most of the work. */
bool suits_slices(const sp_matrix &a, const Layout &layout)
{
    constexpr int64_t LONGEST = 32 * WINDOW, ALWAYS_SHORT = 32, LINES_PER_STEP = 512;
    int64_t mean_width = layout.steps / std::max<int64_t>(layout.windows() * WINDOW_SLICES, 1);
    return stored_entries(layout) <= 1.5 * static_cast<double>(sp_matrix_nnz(&a) + a.rows) &&
           layout.longest <= LONGEST && mean_width <= std::max(ALWAYS_SHORT, layout.lines / LINES_PER_STEP);
}

sp_status refuse_if_bloated(const sp_matrix &a, const Layout &layout, size_t scalar_bytes, sp_error *error)
{
    constexpr double MOST_GROWTH = 10, HARMLESS = 1 << 16;
    double stored = stored_entries(layout), nnz = static_cast<double>(sp_matrix_nnz(&a));
    if (stored <= std::max(HARMLESS, MOST_GROWTH * (nnz + a.rows)) && layout.steps <= UINT32_MAX)
        return SP_OK;
    double bytes =
        stored * (static_cast<double>(scalar_bytes) + 1.0 * sizeof(int) / (layout.block * layout.block));
    const char *name = layout.format == SP_FORMAT_ELL   ? "ell"
                       : layout.format == SP_FORMAT_BSR ? "bsr"
                                                        : "sell";
    return sp_fail(error, SP_TOO_LARGE,
                   "`spmv=%s` would need %s, as it pads the %.0f entries of A to %.0f; try `spmv=auto`", name,
                   sp_format_size(bytes).text, nnz, stored);
}

} // namespace

sp_status lay_out(const sp_matrix &a, sp_format format, size_t scalar_bytes, Layout &layout, sp_error *error)
{
    layout.format = format;
    if (format == SP_FORMAT_CSR || format == SP_FORMAT_COO)
        return SP_OK;
    bool automatic = format == SP_FORMAT_AUTO;
    layout.block = automatic || format == SP_FORMAT_BSR ? choose_block(a, scalar_bytes, !automatic) : 1;
    layout.lines = static_cast<int>(sp_ceil_div(a.rows, layout.block));
    if (layout.block > 1 && !find_blocks(a, layout))
        return SP_NOMEM;
    if (!Slicer(layout.block > 1 ? layout.start.get() : a.start, layout).run())
        return SP_NOMEM;
    if (!automatic)
        return refuse_if_bloated(a, layout, scalar_bytes, error);
    layout.format = !suits_slices(a, layout) ? SP_FORMAT_CSR
                    : layout.block > 1       ? SP_FORMAT_BSR
                                             : SP_FORMAT_SELL;
    return SP_OK;
}

} // namespace sp
