/* sparse/space.h on the device. Operations only queue work, unless they have a number to return. */
#include <algorithm>
#include <cmath>
#include <utility>

#include "cuda/iterative/cycle.cuh"
#include "cuda/iterative/preconditioner.cuh"
#include "cuda/iterative/space.h"
#include "cuda/sparse/formats.cuh"

namespace sp
{
namespace
{

static_assert(sizeof(sp_number) == sizeof(Complex));

template <class T>
T from_number(const sp_number &number)
{
    Complex value;
    std::memcpy(&value, &number, sizeof value);
    return convert<T>(value);
}

template <class T>
class Space : public sp_space
{
  public:
    sp_status create(sp_gpu &handle, const sp_space_request &request, sp_error *why)
    {
        gpu = &handle;
        n = request.a->cols;
        rows = request.a->rows;
        nvectors = request.nvectors;
        int64_t entries = padded_length(n) * nvectors + padded_length(rows) * request.nimages;
        sp_status result = a.create(*gpu, *request.a, request.format, why);
        if (result == SP_OK && request.adjoint)
            result = adjoint.create(*gpu, *request.adjoint, SP_FORMAT_AUTO, why);
        if (result == SP_OK)
            result = request.multigrid ? cycle.create(*gpu, *request.multigrid, why)
                                       : m.create(*gpu, request.m, why);
        if (result == SP_OK)
            result = memory.allocate(*gpu, "the iteration", why, [&] {
                memory.place(vectors, entries);
                memory.place(partial, std::max(a.partial_sums() * SP_MOST_SHARED,
                                               stretches(std::max(n, rows)) * MOST_SUMS));
            });
        if (result != SP_OK)
            return result;
        format = a.format();
        bytes = a.bytes() + adjoint.bytes() + m.bytes() + cycle.bytes() + memory.bytes();
        return explain(queue_fill(*gpu, vectors, 0, entries * sizeof(T)), "clearing vectors", why);
    }

    Result factor(double shift, bool definite, sp_idx &failed)
    {
        return m.factor(*gpu, shift, definite, failed);
    }

    Result load(int v, const void *from)
    {
        GPU_TRY(release());
        return upload_bytes(*gpu, vector(v), from, length(v) * sizeof(T), IS_SINGLE<T>);
    }
    Result store(int v, void *to)
    {
        GPU_TRY(release());
        return download_bytes(*gpu, to, vector(v), length(v) * sizeof(T), IS_SINGLE<T>);
    }

    Result locate(int v, void *&address)
    {
        address = vector(v);
        return release();
    }

    Result multiply(bool by_adjoint, int count, const int *x, const int *y, sp_number *products)
    {
        GPU_TRY(release());
        const StoredMatrix<T> &matrix = by_adjoint ? adjoint : a;
        Wide<T> *fused = products && matrix.partial_sums() > 0 ? partial : nullptr;
        Operands<T, SP_MOST_SHARED> operands = {count, {}, {}};
        for (int k = 0; k < count; k++) {
            operands.x[k] = vector(x[k]);
            operands.y[k] = vector(y[k]);
        }
        GPU_TRY(count == 1 ? matrix.queue_product(*gpu, vector(*x), vector(*y), fused)
                           : matrix.queue_products(*gpu, operands, fused));
        if (fused)
            return collect(matrix.partial_sums(), count, products);
        for (int k = 0; products && k < count; k++)
            GPU_TRY(project(x[k], 1, y[k], products + k));
        return DONE;
    }

    Result precondition(int r, int z, sp_number *product)
    {
        GPU_TRY(release());
        if (const T *diagonal = m.as_diagonal()) {
            GPU_TRY(launch(*gpu, divide_vectors<T>, grid(n), vector(r), diagonal, n, vector(z),
                           product ? partial : nullptr));
            return product ? collect(stretches(n), 1, product) : DONE;
        }
        GPU_TRY(cycle.exists()    ? cycle.queue_inverse(*gpu, IS_SINGLE<T>, vector(r), vector(z))
                : m.is_identity() ? queue_copy(*gpu, vector(z), vector(r), n * sizeof(T))
                                  : m.queue_inverse(*gpu, vector(r), vector(z)));
        return project(r, product ? 1 : 0, z, product);
    }

    Result project(int first, int count, int y, sp_number *products)
    {
        GPU_TRY(release());
        for (int done = 0; done < count; done += MOST_SUMS) {
            int part = std::min(MOST_SUMS, count - done);
            GPU_TRY(launch(*gpu, project_vectors<T>, grid(length(y), part), vector(first + done),
                           padded_length(length(y)), part, vector(y), partial));
            GPU_TRY(collect(stretches(length(y)), part, products + done));
        }
        return DONE;
    }

    /* An update that returns nothing is held back. If the next one returns a norm and has nothing to do with
     * it, that goes first, and the held one fills the time in which the device would wait for the host. */
    Result combine(int y, const sp_number &keep, int first, int count, const sp_number *weights, double *norm)
    {
        auto kept = from_number<Complex>(keep);
        int64_t stride = padded_length(length(y));
        Update next = {vector(y),
                       length(y),
                       {vector(first), stride, count, kept.re != 0 || kept.im != 0, convert<T>(kept), {}}};
        if (!norm || next.reads(held.y) || held.reads(next.y))
            GPU_TRY(release());
        for (Combination<T> &terms = next.terms;; count -= terms.MOST) {
            terms.count = std::min(terms.MOST, count);
            for (int k = 0; k < terms.count; k++)
                terms.weight[k] = from_number<T>(*weights++);
            if (count <= terms.MOST)
                break;
            GPU_TRY(queue_update(next, nullptr));
            terms = {terms.first + terms.MOST * stride, stride, 0, true, convert<T>(1.0), {}};
        }
        if (!norm) {
            held = next;
            return DONE;
        }
        auto *squares = reinterpret_cast<double *>(partial);
        Complex sum;
        GPU_TRY(queue_update(next, squares));
        GPU_TRY(queue_sums(*gpu, squares, stretches(length(y)), 1));
        GPU_TRY(release());
        GPU_TRY(receive_sums<double>(*gpu, 1, &sum));
        *norm = std::sqrt(sum.re);
        return DONE;
    }

  private:
    struct Update {
        T *y; /* null if there is none */
        int length;
        Combination<T> terms;

        bool reads(const T *v) const
        {
            return y && v && (v == y || (v >= terms.first && v < terms.first + terms.count * terms.stride));
        }
    };

    Result queue_update(const Update &update, double *squares) const
    {
        return launch(*gpu, combine_vectors<T>, grid(update.length), update.terms, update.length, update.y,
                      squares);
    }

    /* Every operation on vectors begins with this. */
    Result release()
    {
        Update update = std::exchange(held, {});
        return update.y ? queue_update(update, nullptr) : DONE;
    }

    int length(int v) const { return v < nvectors ? n : rows; }
    T *vector(int v) const
    {
        return vectors + std::min(v, nvectors) * padded_length(n) +
               std::max(v - nvectors, 0) * padded_length(rows);
    }
    static Grid grid(int entries, int count = 1) { return {stretches(entries) * count, MAP_THREADS}; }

    Result collect(int64_t terms, int count, sp_number *numbers)
    {
        Complex sums[MOST_SUMS];
        GPU_TRY(queue_sums(*gpu, partial, terms, count));
        GPU_TRY(receive_sums<Wide<T>>(*gpu, count, sums));
        std::memcpy(numbers, sums, count * sizeof *sums);
        return DONE;
    }

    sp_gpu *gpu = nullptr;
    int n = 0, rows = 0; /* A's columns and rows */
    int nvectors = 0;    /* the images follow them */
    StoredMatrix<T> a, adjoint;
    Preconditioner<T> m; /* the identity, if there is a cycle */
    Cycle cycle;
    DeviceBlock memory;
    T *vectors = nullptr;
    Wide<T> *partial = nullptr;
    Update held = {};
};

/* Runs an operation, unless one has failed. If any has, its `count` results, unless null, become NaN. */
template <class T, class Result = double, class Operation>
void attempt(sp_space *space, Operation operation, Result *results = nullptr, int count = 1)
{
    if (space->status == SP_OK)
        space->status = explain(operation(*static_cast<Space<T> *>(space)), "iterating", &space->error);
    if (space->status != SP_OK && results)
        std::fill_n(reinterpret_cast<double *>(results), count * sizeof(Result) / sizeof(double), NAN);
}

template <class T>
const sp_space_operations OPERATIONS = {
    [](sp_space *space, double shift, bool definite) {
        sp_idx failed = -1;
        attempt<T>(space, [&](Space<T> &s) { return s.factor(shift, definite, failed); });
        return failed;
    },
    [](sp_space *space, int v, const void *from) {
        attempt<T>(space, [&](Space<T> &s) { return s.load(v, from); });
    },
    [](sp_space *space, int v, void *to) { attempt<T>(space, [&](Space<T> &s) { return s.store(v, to); }); },
    [](sp_space *space, int x, int y, sp_number *product) {
        attempt<T>(
            space, [&](Space<T> &s) { return s.multiply(false, 1, &x, &y, product); }, product);
    },
    [](sp_space *space, int r, int z, sp_number *product) {
        attempt<T>(
            space, [&](Space<T> &s) { return s.precondition(r, z, product); }, product);
    },
    [](sp_space *space, int first, int count, int y, sp_number *products) {
        attempt<T>(
            space, [&](Space<T> &s) { return s.project(first, count, y, products); }, products, count);
    },
    [](sp_space *space, int y, sp_number keep, int first, int count, const sp_number *weights, double *norm) {
        attempt<T>(
            space, [&](Space<T> &s) { return s.combine(y, keep, first, count, weights, norm); }, norm);
    },
    [](sp_space *space, int v) {
        void *address = nullptr;
        attempt<T>(space, [&](Space<T> &s) { return s.locate(v, address); });
        return address;
    },
    [](sp_space *space) { Destroy()(static_cast<Space<T> *>(space)); },
    [](sp_space *space, bool adjoint, int count, const int *x, const int *y, sp_number *products) {
        attempt<T>(
            space, [&](Space<T> &s) { return s.multiply(adjoint, count, x, y, products); }, products, count);
    },
};

template <class T>
sp_status create_space(sp_gpu &gpu, const sp_space_request &request, sp_space **out, sp_error *error)
{
    Owned<Space<T>> space = make_owned<Space<T>>();
    if (!space)
        return SP_NOMEM;
    space->ops = &OPERATIONS<T>;
    sp_status status = space->create(gpu, request, error);
    if (status == SP_OK)
        *out = space.release();
    return status;
}

} // namespace

/* Every run pays for the start, so only the kernels of the commonest iterations are loaded then. */
Result load_space()
{
    return load_kernels(fill_slices<double>, multiply_slices<double, 1, 1>, multiply_slices<double, 3, 1>,
                        combine_vectors<double>, project_vectors<double>, post_sums<double>);
}

} // namespace sp

sp_status sp_gpu_space_create(sp_gpu *gpu, const sp_space_request *request, sp_space **out, sp_error *error)
{
    return sp::with_scalar(request->a->field, request->single, [&](auto zero) {
        return sp::create_space<decltype(zero)>(*gpu, *request, out, error);
    });
}
