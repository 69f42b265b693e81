/* What QR adds to Cholesky's plan.
 *
 * A front's rows, from the matrix and from its children, are sorted into a staircase and cut into chunks, and
 * its columns into panels. The chunk that holds a panel's diagonal reduces it to a triangle, and each chunk
 * below folds its own rows into that. The result is stored as its adjoint, exactly where Cholesky would put L
 * and the update matrix. */
#pragma once
#include "cuda/direct/plan.cuh"

namespace sp
{

constexpr int PANEL = 32;

/* As many as leave room for three blocks on a multiprocessor, or for one on the smallest card, in double
 * precision. Single has the same. */
__host__ __device__ constexpr int chunk_rows(size_t field_size)
{
    return field_size == sizeof(double) ? 3 * PANEL : 2 * PANEL;
}

/* A row of a child's update, or with no child a line of the entries. A front with fewer rows than pivots is
 * padded with rows that have neither. */
struct RowSource {
    int child, row;
};

/* The chunks of a front are consecutive. */
struct Chunk {
    int64_t sources;     /* where those of its rows begin */
    int64_t reflections; /* for each panel in turn: V by columns, then T^H as a packed triangle */
    int64_t counters;    /* plus a panel's number: the progress of the tile there */
    int front;
    int reduced_rows; /* of the front: its rows of R, then those of its update */
    Span rows;        /* of the staircase */
    Span panels;      /* those that reach its rows */

    __host__ __device__ int width(int panel) const
    {
        return reduced_rows - panel * PANEL < PANEL ? reduced_rows - panel * PANEL : PANEL;
    }
    __host__ __device__ bool has_diagonal(int panel) const { return panel * PANEL >= rows.begin; }

    /* V's zeros above the diagonal are not stored. From this row of the chunk on, V(i, j) lies at
     * reflections_of(panel) + v_column(panel, j) + i. */
    __host__ __device__ int v_top(int panel, int j) const
    {
        return has_diagonal(panel) ? panel * PANEL - rows.begin + j : 0;
    }
    __host__ __device__ int v_column(int panel, int j) const
    {
        int top = v_top(panel, 0);
        return has_diagonal(panel) ? packed_column(rows.size() - top, j) - top : j * rows.size();
    }
    __host__ __device__ int v_size(int panel) const
    {
        return v_column(panel, width(panel)) + v_top(panel, width(panel));
    }
    __host__ __device__ int t_size(int panel) const { return width(panel) * (width(panel) + 1) / 2; }

    /* The panels before it are whole, and their zeros make one triangle. */
    __host__ __device__ int64_t reflections_of(int panel) const
    {
        int whole = rows.size() * PANEL + PANEL * (PANEL + 1) / 2, top = v_top(panel, 0);
        return reflections + int64_t{panel - panels.begin} * whole - top * (top - 1) / 2;
    }
    int64_t reflections_size() const
    {
        int last = panels.end - 1;
        return reflections_of(last) - reflections + v_size(last) + t_size(last);
    }
};

/* A chunk's part of one panel. */
struct QrTask {
    int chunk, panel;
};

/* Each task, and each chunk, needs only earlier ones. */
struct QrLevel {
    Range tasks, chunks; /* the latter in QrPlan::order */
};

struct QrPlan {
    int64_t nrows, nchunks, ntasks;
    int64_t reflections_size; /* in scalars; streamed ones lie in the arena instead */
    int64_t ncounters;        /* a ticket for each level, one for each chunk, then the tiles' */

    HostArray<QrLevel> levels;
    HostArray<RowSource> sources;
    HostArray<Chunk> chunks;    /* [nchunks + 1] the last belongs to no front */
    HostArray<int> first_chunk; /* [nfronts + 1] */
    HostArray<int> order;
    HostArray<QrTask> tasks;
};

/* As for Plan, the first two steps give every size. The second is repeated if the plan's levels change. The
 * status is SP_OK or SP_NOMEM. */
sp_status cut_into_chunks(const sp_system &system, const Plan &plan, QrPlan &qr);
sp_status lay_out_chunks(const Plan &plan, QrPlan &qr);
sp_status list_qr_tasks(const Plan &plan, QrPlan &qr);

/* For Parts::reflections. Empty when out of memory. */
HostArray<int64_t> count_reflections(const sp_tree &tree, const QrPlan &qr);

} // namespace sp
