/* cuDSS with threaded reordering. Uploads count as analysis and the download as solve.
 * A last argument hybrid=BYTES asks for the hybrid memory mode, with that limit on device memory. */
#include "loop.h"
#include "transfer.h"
#include <cudss.h>

#if CUDSS_VERSION < 800
#define CUDSS_CONFIG_HYBRID_MEMORY_MODE CUDSS_CONFIG_HYBRID_MODE
#endif

enum { REFINEMENT_STEPS = 2 };

/* Set either way: cuDSS 1.0 matches by default, which costs analysis time where it is not needed. */
static void set_matching(cudssConfig_t config, int wanted)
{
#if CUDSS_VERSION >= 800
    cudssMatchingAlg_t matching = wanted ? CUDSS_MATCHING_ALG_AUTO : CUDSS_MATCHING_ALG_NONE;
    CHECK(cudssConfigSet(config, CUDSS_CONFIG_MATCHING_ALG, &matching, sizeof matching));
#else
    CHECK(cudssConfigSet(config, CUDSS_CONFIG_USE_MATCHING, &wanted, sizeof wanted));
#endif
}

typedef struct {
    const Run *r;
    cudssHandle_t handle;
    cudssConfig_t config;
    cudssData_t data;
    cudssMatrix_t a, x, b;
    cudaDataType_t scalar;
    int columns, steps, has_factors;
} Cudss;

static void execute(const Cudss *own, int phase)
{
    CHECK(cudssExecute(own->handle, phase, own->config, own->data, own->a, own->x, own->b) ||
          cudaDeviceSynchronize());
}

static void set_vectors(Cudss *own, void *b, void *x, int columns)
{
    int n = own->r->rows;
    if (columns == own->columns) {
        CHECK(cudssMatrixSetValues(own->b, b) || cudssMatrixSetValues(own->x, x));
        return;
    }
    own->columns = columns;
    CHECK(cudssMatrixCreateDn(&own->b, n, columns, n, b, own->scalar, CUDSS_LAYOUT_COL_MAJOR));
    CHECK(cudssMatrixCreateDn(&own->x, n, columns, n, x, own->scalar, CUDSS_LAYOUT_COL_MAJOR));
}

/* Static pivoting needs refinement to reach the accuracy of the others. */
static int steps_for(const Run *r)
{
    return r->chol ? 0 : REFINEMENT_STEPS;
}

static void set_refinement(Cudss *own, int steps)
{
    if (steps != own->steps)
        CHECK(cudssConfigSet(own->config, CUDSS_CONFIG_IR_N_STEPS, &steps, sizeof steps));
    own->steps = steps;
}

static void factor(void *self, void *values)
{
    Cudss *own = self;
    CHECK(cudssMatrixSetValues(own->a, values));
    execute(own, own->has_factors ? CUDSS_PHASE_REFACTORIZATION : CUDSS_PHASE_FACTORIZATION);
    own->has_factors = 1;
}

static void solve(void *self, void *b, void *x, int columns, int refines)
{
    Cudss *own = self;
    set_vectors(own, b, x, columns);
    set_refinement(own, refines ? steps_for(own->r) : 0);
    execute(own, CUDSS_PHASE_SOLVE);
}

/* Before the analysis. */
static void ask_for_complement(const Cudss *own)
{
    int on = 1;
    CHECK(cudssConfigSet(own->config, CUDSS_CONFIG_SCHUR_MODE, &on, sizeof on));
    CHECK(cudssDataSet(own->handle, own->data, CUDSS_DATA_USER_SCHUR_INDICES, own->r->is_kept,
                       own->r->rows * sizeof(int)));
}

/* Dense, and on the device. */
static void *take_complement(const Cudss *own)
{
    const Run *r = own->r;
    void *values;
    cudssMatrix_t s;
    size_t written;
    CHECK(cudaMalloc(&values, r->answers * r->width));
    CHECK(cudssMatrixCreateDn(&s, r->kept, r->kept, r->kept, values, own->scalar, CUDSS_LAYOUT_COL_MAJOR));
    CHECK(cudssDataGet(own->handle, own->data, CUDSS_DATA_SCHUR_MATRIX, &s, sizeof s, &written) ||
          cudaDeviceSynchronize());
    return values;
}

static long get_count(const Cudss *own, cudssDataParam_t name)
{
    int64_t count;
    size_t written;
    CHECK(cudssDataGet(own->handle, own->data, name, &count, sizeof count, &written));
    return count;
}

static long free_device_bytes(void)
{
    size_t free_bytes, total_bytes;
    CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    return (long)free_bytes;
}

/* After the analysis. A limit that cuDSS would refuse is raised to its minimum. Since each refinement step
 * moves the factors again, X.bin gets an answer for each number of steps, and the record a time for each. */
static int run_hybrid(Cudss *own, Run *r, long limit, long free_at_first, void *values, void *x, char **argv)
{
    long minimum = get_count(own, CUDSS_DATA_HYBRID_DEVICE_MEMORY_MIN);
    limit = limit < minimum ? minimum : limit;
    CHECK(cudssConfigSet(own->config, CUDSS_CONFIG_HYBRID_DEVICE_MEMORY_LIMIT, &limit, sizeof limit));
    factor(own, values);
    r->factor = lap();
    r->answers *= steps_for(r) + 1;
    CHECK(!(r->x = realloc(r->x, r->answers * r->width)));
    printf("{\"solves\":[");
    for (int steps = 0; steps <= steps_for(r); steps++) {
        lap();
        set_refinement(own, steps);
        execute(own, CUDSS_PHASE_SOLVE);
        download((char *)r->x + r->width * r->cols * steps, x, r->width * r->cols);
        printf("%s%g", steps ? "," : "", lap());
    }
    long held = free_at_first - free_device_bytes();
    lap();
    factor(own, values);
    printf("],\"time\":{\"analyse\":%g,\"factor\":%g,\"refactor\":%g},", r->analyse, r->factor, lap());
    printf("\"limit\":%ld,\"minimum\":%ld,\"held\":%ld,\"factor_nnz\":%ld}\n", limit, minimum, held,
           get_count(own, CUDSS_DATA_LU_NNZ));
    return save_answer(r, argv);
}

/* A uniform batch has one such array for each member, end to end. */
static void *upload_for_each(const void *host, size_t bytes, int members)
{
    char *device;
    CHECK(cudaMalloc((void **)&device, bytes * members));
    for (int k = 0; k < members; k++)
        CHECK(cudaMemcpy(device + k * bytes, host, bytes, cudaMemcpyHostToDevice));
    return device;
}

int main(int argc, char **argv)
{
    Run r = load(argc, argv);
    const char *last = argv[argc - 1];
    long limit = strncmp(last, "hybrid=", 7) == 0 ? strtol(last + 7, NULL, 10) : 0;
    if (!limit)
        load_kept(&r, argc, argv);
    Cudss own = {&r, .scalar = r.is_complex ? CUDA_C_64F : CUDA_R_64F, .steps = -1};
    int loops = loop_members(argc, argv), members = loops ? loops : 1;
    CHECK(cudaFree(0));
    CHECK(cudssCreate(&own.handle) || cudssSetThreadingLayer(own.handle, "libcudss_mtlayer_gomp.so"));
    CHECK(cudssConfigCreate(&own.config) || cudssDataCreate(own.handle, &own.data));
    set_refinement(&own, steps_for(&r));
    set_matching(own.config, r.ldl && has_zero_diagonal(&r)); /* without it, kkt3d ends at an error of 1e-7 */
    if (members > 1)
        CHECK(cudssConfigSet(own.config, CUDSS_CONFIG_UBATCH_SIZE, &members, sizeof members));
    if (r.kept)
        ask_for_complement(&own);
    if (limit)
        CHECK(cudssConfigSet(own.config, CUDSS_CONFIG_HYBRID_MEMORY_MODE, &(int){1}, sizeof(int)));
    long free_at_first = free_device_bytes();
    r.init = lap();

    cudssMatrixType_t type = r.chol ? CUDSS_MTYPE_SPD : r.ldl ? CUDSS_MTYPE_SYMMETRIC : CUDSS_MTYPE_GENERAL;
    void *values = upload_for_each(r.value, r.nnz * r.width, members);
    void *b = upload_for_each(r.b, r.rows * r.width, members),
         *x = upload_for_each(r.x, r.cols * r.width, members);
    CHECK(cudssMatrixCreateCsr(&own.a, r.rows, r.cols, r.nnz, upload(r.start, (r.rows + 1) * sizeof(int)),
                               NULL, upload(r.index, r.nnz * sizeof(int)), values,
#if CUDSS_VERSION >= 800
                               CUDA_R_32I,
#endif
                               CUDA_R_32I, own.scalar, type,
                               r.chol || r.ldl ? CUDSS_MVIEW_UPPER : CUDSS_MVIEW_FULL, CUDSS_BASE_ZERO));
    set_vectors(&own, b, x, 1);
    execute(&own, CUDSS_PHASE_ANALYSIS);
    r.analyse = lap();
    if (limit)
        return run_hybrid(&own, &r, limit, free_at_first, values, x, argv);
    if (loops)
        return run_loop(&r, (Solver){&own, factor, solve, upload, download}, argc, argv);
    factor(&own, values);
    r.factor = lap();
    if (r.kept)
        x = take_complement(&own);
    else
        solve(&own, b, x, 1, 1);
    download(r.x, x, r.answers * r.width);
    r.solve = lap();
    r.factor_nnz = (double)get_count(&own, CUDSS_DATA_LU_NNZ);
    return report(&r, argv);
}
