/* The staircases of QR's fronts, their chunks, and the order of their tasks. */
#include "cuda/qr/qr_plan.cuh"

#include <algorithm>
#include <utility>

extern "C" {
#include "base/parallel.h"
}

namespace sp
{
namespace
{

class Staircases
{
  public:
    Staircases(const sp_system &system, const Plan &plan, QrPlan &into)
        : tree(*system.tree), first_led(system.first_led), fronts(plan.fronts.get()), qr(into),
          height(chunk_rows(plan.field_size))
    {
    }

    sp_status build()
    {
        first_row = make_array<int64_t>(int64_t{tree.nfronts} + 1);
        steps = make_zeros<int>(tree.n + tree.contribution_start[tree.nfronts]);
        qr.first_chunk = make_array<int>(int64_t{tree.nfronts} + 1);
        if (!first_row || !steps || !qr.first_chunk || !count_rows())
            return SP_NOMEM;
        qr.sources = make_array<RowSource>(qr.nrows);
        qr.chunks = make_array<Chunk>(qr.nchunks + 1);
        if (!qr.sources || !qr.chunks)
            return SP_NOMEM;
#pragma omp parallel for schedule(dynamic, 256) if (qr.nrows > SP_PARALLEL_MIN)
        for (int f = 0; f < tree.nfronts; f++) {
            int *step = &steps[fronts[f].first + fronts[f].contribution_start];
            sort_rows(f, step);
            cut_chunks(f, step);
        }
        qr.chunks[qr.nchunks] = {0, 0, 0, -1, 0, {}, {}};
        return SP_OK;
    }

  private:
    int rows(int f) const
    {
        return static_cast<int>(first_row[f + 1] - first_row[f]);
    }
    int reduced_rows(int f) const
    {
        return std::min(rows(f), fronts[f].size);
    }
    int update_rows(int f) const
    {
        return reduced_rows(f) - fronts[f].pivots;
    }

    /* False if the chunks are too many to number. */
    bool count_rows()
    {
        first_row[0] = qr.first_chunk[0] = 0;
        for (int f = 0; f < tree.nfronts && qr.nchunks < INT32_MAX; f++) {
            int64_t count = first_led[tree.first[f + 1]] - first_led[tree.first[f]];
            for (int c = fronts[f].children.begin; c < fronts[f].children.end; c++)
                count += update_rows(tree.child[c]);
            count = std::max<int64_t>(count, fronts[f].pivots);
            first_row[f + 1] = qr.nrows += count;
            qr.first_chunk[f + 1] = static_cast<int>(qr.nchunks += pieces(count, height));
        }
        return qr.nchunks < INT32_MAX;
    }

    /* Calls visit(source, the row's first column). */
    template <class Visit>
    void for_each_row(const Front &front, Visit visit) const
    {
        for (int j = 0; j < front.pivots; j++)
            for (int line = first_led[front.first + j]; line < first_led[front.first + j + 1]; line++)
                visit(RowSource{-1, line}, j);
        for (int c = front.children.begin; c < front.children.end; c++)
            for (int child = tree.child[c], i = 0; i < update_rows(child); i++)
                visit(RowSource{child, i}, tree.parent_slot[tree.contribution_start[child] + i]);
    }

    /* Leaves in step[j] the number of rows that begin at column j or before. */
    void sort_rows(int f, int *step) const
    {
        RowSource *sources = &qr.sources[first_row[f]];
        for_each_row(fronts[f], [&](RowSource, int lead) { step[lead]++; });
        int total = 0;
        for (int j = 0; j < fronts[f].size; j++)
            total += std::exchange(step[j], total);
        for_each_row(fronts[f], [&](RowSource source, int lead) { sources[step[lead]++] = source; });
        std::fill(sources + total, sources + rows(f), RowSource{-1, -1});
    }

    void cut_chunks(int f, const int *step) const
    {
        Chunk *chunk = &qr.chunks[qr.first_chunk[f]];
        for (int top = 0, lead = 0; top < rows(f); top = chunk++->rows.end) {
            while (lead < top && step[lead] <= top)
                lead++;
            int bottom = top + std::min(height, rows(f) - top), reduced = reduced_rows(f);
            Span panels = {lead / PANEL, pieces(std::min(bottom, reduced), PANEL)};
            *chunk = {first_row[f] + top, 0, 0, f, reduced, {top, bottom}, panels};
        }
    }

    const sp_tree &tree;
    const int *first_led;
    const Front *fronts;
    QrPlan &qr;
    int height;
    HostArray<int64_t> first_row;
    HostArray<int> steps;
};

/* Calls visit(chunk number, chunk, the panels in which it has tiles). */
template <class Visit>
void for_each_chunk(const Plan &plan, const Level &level, const QrPlan &qr, Visit visit)
{
    for (Range range : {level.tiled, level.small})
        for (int64_t i = range.begin; i < range.begin + range.count; i++)
            for (int f = plan.order[i], c = qr.first_chunk[f]; c < qr.first_chunk[f + 1]; c++)
                visit(c, qr.chunks[c], Span{qr.chunks[c].panels.begin, pieces(plan.fronts[f].size, PANEL)});
}

/* A tile needs the one above it and those to its left, so all fronts advance together by antidiagonals. */
void list_level(const Plan &plan, int l, QrPlan &qr)
{
    QrTask *tasks = &qr.tasks[qr.levels[l].tasks.begin], *next_task = tasks;
    int *order = &qr.order[qr.levels[l].chunks.begin], *next_chunk = order;
    for_each_chunk(plan, plan.levels[l], qr, [&](int c, const Chunk &, Span tiles) {
        *next_chunk++ = c;
        for (int panel = tiles.begin; panel < tiles.end; panel++)
            *next_task++ = {c, panel};
    });
    auto depth = [&](int c) { return c - qr.first_chunk[qr.chunks[c].front]; };
    std::sort(order, next_chunk, [&](int a, int b) { return depth(a) < depth(b); });
    std::sort(tasks, next_task,
              [&](QrTask a, QrTask b) { return depth(a.chunk) + a.panel < depth(b.chunk) + b.panel; });
}

} // namespace

sp_status cut_into_chunks(const sp_system &system, const Plan &plan, QrPlan &qr)
{
    return Staircases(system, plan, qr).build();
}

HostArray<int64_t> count_reflections(const sp_tree &tree, const QrPlan &qr)
{
    HostArray<int64_t> count = make_zeros<int64_t>(tree.nfronts);
    for (int64_t c = 0; count && c < qr.nchunks; c++)
        count[qr.chunks[c].front] += qr.chunks[c].reflections_size();
    return count;
}

sp_status lay_out_chunks(const Plan &plan, QrPlan &qr)
{
    qr.levels = make_array<QrLevel>(plan.nlevels);
    if (!qr.levels)
        return SP_NOMEM;
    int64_t listed = 0, first_tile = plan.nlevels + qr.nchunks;
    qr.ntasks = qr.reflections_size = 0;
    for (int l = 0; l < plan.nlevels; l++) {
        const Level &level = plan.levels[l];
        int64_t next = plan.is_streamed ? level.place + level.factor.count : qr.reflections_size;
        QrLevel before = {{qr.ntasks, 0}, {listed, 0}};
        for_each_chunk(plan, level, qr, [&](int, Chunk &chunk, Span tiles) {
            chunk.reflections = next;
            chunk.counters = first_tile + qr.ntasks - tiles.begin;
            next += chunk.reflections_size();
            qr.ntasks += tiles.size();
            listed++;
        });
        qr.reflections_size = plan.is_streamed ? 0 : next;
        qr.levels[l] = {{before.tasks.begin, qr.ntasks - before.tasks.begin},
                        {before.chunks.begin, listed - before.chunks.begin}};
    }
    qr.ncounters = first_tile + qr.ntasks;
    return SP_OK;
}

sp_status list_qr_tasks(const Plan &plan, QrPlan &qr)
{
    qr.tasks = make_array<QrTask>(qr.ntasks);
    qr.order = make_array<int>(qr.nchunks);
    if (!qr.tasks || !qr.order)
        return SP_NOMEM;
#pragma omp parallel for schedule(dynamic) if (qr.ntasks > SP_PARALLEL_MIN)
    for (int l = 0; l < plan.nlevels; l++)
        list_level(plan, l, qr);
    return SP_OK;
}

} // namespace sp
