/* A sparse matrix on the device. */
#pragma once
#include "cuda/sparse/sparse.h"
#include "cuda/sparse/spmv.cuh"

namespace sp
{

/* Entry e of a matrix, times its unknown. */
template <class Entry, class T>
struct Term {
    const Entry *value;
    const int *index;
    const T *x;

    __device__ T operator()(int64_t e) const { return value[e] * x[index[e]]; }
};

/* The first place in [low, high) of an ascending list that holds at least `key`, or high. */
template <class Item, class Key>
__device__ int64_t first_at_least(const Item *list, int64_t low, int64_t high, Key key)
{
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (list[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

__device__ inline int row_of_entry(const DeviceRows &rows, int64_t entry)
{
    return static_cast<int>(first_at_least(rows.start + 1, 0, rows.count, entry + 1));
}

/* Sets the row of one entry. */
struct ExpandRows {
    DeviceRows rows;
    int *row;

    __device__ void operator()(int64_t e) const { row[e] = row_of_entry(rows, e); }
};

struct DeviceMatrix {
    sp_field field;
    bool single;
    int cols;
    DeviceRows rows;
    int *index;
    char *value;

    void place(DeviceBlock &memory, const sp_matrix &a, bool in_single = false)
    {
        field = a.field;
        single = in_single;
        cols = a.cols;
        rows.count = a.rows;
        rows.nnz = sp_matrix_nnz(&a);
        memory.place(rows.start, int64_t{a.rows} + 1);
        memory.place(rows.first_row, rows.blocks() + 1);
        memory.place(rows.carry, rows.blocks());
        memory.place(index, rows.nnz);
        memory.place(value, value_bytes());
    }

    int64_t value_bytes() const { return rows.nnz * sp_scalar_size(field, single); }

    Result queue_upload(sp_gpu &gpu, const sp_matrix &a) const
    {
        GPU_TRY(upload(gpu, rows.start, a.start, int64_t{a.rows} + 1));
        GPU_TRY(upload(gpu, index, a.index, rows.nnz));
        GPU_TRY(upload_bytes(gpu, value, a.value, value_bytes(), single));
        return queue_each(gpu, rows.blocks() + 1, SplitRows{rows});
    }

    template <class Entry>
    __host__ __device__ Entry *values() const
    {
        return reinterpret_cast<Entry *>(value);
    }

    template <class Entry, class T>
    Term<Entry, T> terms(const T *x) const
    {
        return {values<Entry>(), index, x};
    }
};

/* sp_gpu_residual_norms, for a matrix that is already there. */
sp_status residual_norms(sp_gpu &gpu, const DeviceMatrix &a, const sp_dense &x, const sp_dense &b,
                         sp_norms &norms, sp_error *error);

} // namespace sp
