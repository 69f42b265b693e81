/* Products of a matrix of any shape with a caller's vectors. */
#include "cuda/sparse/formats.cuh"

struct sp_gpu_matrix {
    sp_gpu *gpu;
    sp_field field;
    sp::StoredMatrix<double> real;
    sp::StoredMatrix<sp::Complex> complex;
    sp::DeviceBlock memory;
    char *padded; /* x and the zeros after it, if the matrix's blocks overhang; else null */
};

namespace sp
{
namespace
{

template <class T>
sp_status store(sp_gpu_matrix &matrix, StoredMatrix<T> &stored, const sp_matrix &a, sp_format format,
                sp_error *error)
{
    sp_status status = stored.create(*matrix.gpu, a, format, error);
    if (status != SP_OK || !stored.overhangs(a.cols))
        return status;
    int64_t bytes = (int64_t{a.cols} + LARGEST_BLOCK) * sizeof(T);
    status = matrix.memory.allocate(*matrix.gpu, "the product", error,
                                    [&] { matrix.memory.place(matrix.padded, bytes); });
    return status != SP_OK
               ? status
               : explain(queue_fill(*matrix.gpu, matrix.padded, 0, bytes), "clearing vectors", error);
}

template <class T>
Result multiply(const sp_gpu_matrix &a, const StoredMatrix<T> &stored, const sp_dense &xs, const sp_dense &ys)
{
    for (int64_t c = 0; c < xs.cols && ys.rows > 0; c++) {
        const T *x = static_cast<const T *>(xs.value) + c * xs.rows;
        if (a.padded)
            GPU_TRY(queue_copy(*a.gpu, a.padded, x, xs.rows * sizeof(T)));
        GPU_TRY(stored.queue_product(*a.gpu, a.padded ? reinterpret_cast<T *>(a.padded) : x,
                                     static_cast<T *>(ys.value) + c * ys.rows, nullptr));
    }
    return DONE;
}

} // namespace
} // namespace sp

sp_status sp_gpu_matrix_create(sp_gpu *gpu, const sp_matrix *a, sp_format format, sp_gpu_matrix **out,
                               sp_error *error)
{
    auto matrix = sp::make_owned<sp_gpu_matrix>();
    if (!matrix)
        return SP_NOMEM;
    matrix->gpu = gpu;
    matrix->field = a->field;
    sp_status status = a->field == SP_COMPLEX ? sp::store(*matrix, matrix->complex, *a, format, error)
                                              : sp::store(*matrix, matrix->real, *a, format, error);
    if (status == SP_OK)
        *out = matrix.release();
    return status;
}

void sp_gpu_matrix_free(sp_gpu_matrix *matrix)
{
    sp::Owned<sp_gpu_matrix> owned(matrix);
}

sp_format sp_gpu_matrix_format(const sp_gpu_matrix *matrix)
{
    return matrix->field == SP_COMPLEX ? matrix->complex.format() : matrix->real.format();
}

sp_status sp_gpu_multiply(const sp_gpu_matrix *matrix, const sp_dense *x, const sp_dense *y, sp_error *error)
{
    return sp::explain(matrix->field == SP_COMPLEX ? sp::multiply(*matrix, matrix->complex, *x, *y)
                                                   : sp::multiply(*matrix, matrix->real, *x, *y),
                       "multiplying", error);
}
