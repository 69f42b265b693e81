/* A matrix on the device, in any of the storage formats. In BSR the last blocks may overhang it, and x is
 * then read beyond its end, where it must be finite. */
#pragma once
#include "cuda/sparse/coo.cuh"
#include "cuda/sparse/slices.cuh"

namespace sp
{

template <class T>
class StoredMatrix
{
  public:
    sp_status create(sp_gpu &gpu, const sp_matrix &a, sp_format wanted, sp_error *error)
    {
        Layout layout = {};
        sp_status status = lay_out(a, wanted, sizeof(T), layout, error);
        stored_as = layout.format;
        if (status != SP_OK)
            return status;
        return is_sliced() ? create_slices(gpu, a, layout, error) : create_list(gpu, a, error);
    }

    sp_format format() const { return stored_as; }
    int64_t bytes() const { return memory.bytes(); }
    bool overhangs(int cols) const { return is_sliced() && cols % sliced.block != 0; }

    /* How many partial sums of x^H y the product can leave on its way; 0 if this format leaves none. */
    int64_t partial_sums() const { return is_sliced() ? sliced.windows : 0; }

    /* Each y = A x. `partial` may be null. Only slices share a pass among the vectors. */
    template <int MOST>
    Result queue_products(sp_gpu &gpu, const Operands<T, MOST> &vectors, Wide<T> *partial) const
    {
        if (is_sliced())
            return launch(gpu, slice_multiplier<T, MOST>(sliced.block), {sliced.windows, WINDOW}, sliced,
                          vectors, partial);
        for (int k = 0; k < vectors.count; k++)
            GPU_TRY(
                stored_as == SP_FORMAT_COO
                    ? queue_coo_product(gpu, coo, csr.terms<T>(vectors.x[k]), csr.rows.count, vectors.y[k])
                    : queue_row_sums(gpu, csr.rows, csr.terms<T>(vectors.x[k]), vectors.y[k]));
        return DONE;
    }

    Result queue_product(sp_gpu &gpu, const T *x, T *y, Wide<T> *partial) const
    {
        return queue_products(gpu, Operands<T, 1>{1, {x}, {y}}, partial);
    }

  private:
    bool is_sliced() const { return stored_as != SP_FORMAT_CSR && stored_as != SP_FORMAT_COO; }

    sp_status create_list(sp_gpu &gpu, const sp_matrix &a, sp_error *error)
    {
        coo.nnz = stored_as == SP_FORMAT_COO ? sp_matrix_nnz(&a) : 0;
        sp_status status = memory.allocate(gpu, "the matrix", error, [&] {
            csr.place(memory, a, IS_SINGLE<T>);
            memory.place(coo.row, coo.nnz);
            memory.place(coo.carry, coo.runs());
        });
        auto fill = [&] {
            GPU_TRY(csr.queue_upload(gpu, a));
            return queue_each(gpu, coo.nnz, ExpandRows{csr.rows, coo.row});
        };
        return status != SP_OK ? status : explain(fill(), "receiving the matrix", error);
    }

    sp_status create_slices(sp_gpu &gpu, const sp_matrix &a, const Layout &layout, sp_error *error)
    {
        DeviceBlock scratch;
        DeviceMatrix source = {};
        int64_t *start = nullptr;
        int *index = nullptr;
        bool blocked = layout.block > 1;
        int64_t nstarts = blocked ? int64_t{layout.lines} + 1 : 0,
                nblocks = blocked ? layout.start[layout.lines] : 0;
        sp_status status =
            memory.allocate(gpu, "the matrix", error, [&] { sliced.place(memory, a, layout); });
        if (status == SP_OK)
            status = scratch.allocate(gpu, "converting the matrix", error, [&] {
                source.place(scratch, a, IS_SINGLE<T>);
                scratch.place(start, nstarts);
                scratch.place(index, nblocks);
            });
        auto fill = [&] {
            GPU_TRY(source.queue_upload(gpu, a));
            GPU_TRY(upload(gpu, start, layout.start.get(), nstarts));
            GPU_TRY(upload(gpu, index, layout.index.get(), nblocks));
            GPU_TRY(upload(gpu, sliced.long_line, layout.long_line.get(), layout.nlong));
            GPU_TRY(upload(gpu, sliced.order, layout.order.get(), layout.short_windows() * WINDOW));
            GPU_TRY(upload(gpu, sliced.slices, layout.slices.get(), sliced.windows * WINDOW_SLICES));
            GPU_TRY(launch(gpu, fill_slices<T>, {sliced.windows, WINDOW}, source,
                           blocked ? start : source.rows.start, blocked ? index : source.index, sliced));
            return finish(gpu);
        };
        return status != SP_OK ? status : explain(fill(), "converting the matrix", error);
    }

    sp_format stored_as = SP_FORMAT_AUTO;
    DeviceBlock memory;
    DeviceMatrix csr = {}; /* COO's columns and values too */
    CooRows<T> coo = {};
    SlicedMatrix<T> sliced = {};
};

} // namespace sp
