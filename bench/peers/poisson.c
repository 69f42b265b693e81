/* The 7-point Laplacian on a cubic grid, solved by CG and multigrid in one call of libspsolve.
 * Usage: poisson SIDE cpu|gpu. The clock covers the whole call, from the host's compressed rows to x there.
 */
#include <math.h>
#include <spsolve.h>
#include <sys/resource.h>

#include "peer.h"

static Run laplacian(int side)
{
    int n = side * side * side, stride[] = {-side * side, -side, -1, 0, 1, side, side * side};
    Run r = {n,
             n,
             .start = malloc((n + 1L) * sizeof(int)),
             .index = malloc(7L * n * sizeof(int)),
             .value = malloc(7L * n * sizeof(double)),
             .b = malloc(n * sizeof(double)),
             .x = malloc(n * sizeof(double))};
    CHECK(!r.start || !r.index || !r.value || !r.b || !r.x);
    r.start[0] = 0;
    for (int i = 0; i < n; r.start[++i] = r.nnz) {
        int x = i % side, y = i / side % side, z = i / side / side, last = side - 1;
        int is_inside[] = {z > 0, y > 0, x > 0, 1, x < last, y < last, z < last};
        for (int k = 0; k < 7; k++)
            if (is_inside[k]) {
                r.index[r.nnz] = i + stride[k];
                r.value[r.nnz++] = stride[k] ? -1 : 6;
            }
        r.b[i] = 1 + (double)i / n;
    }
    return r;
}

static double relative_residual(const Run *r)
{
    double of_r = 0, of_b = 0;
#pragma omp parallel for reduction(+ : of_r, of_b)
    for (int i = 0; i < r->rows; i++) {
        double left = r->b[i];
        for (int k = r->start[i]; k < r->start[i + 1]; k++)
            left -= r->value[k] * r->x[r->index[k]];
        of_r += left * left;
        of_b += r->b[i] * r->b[i];
    }
    return sqrt(of_r / of_b);
}

int main(int argc, char **argv)
{
    enum { LARGEST_SIDE = 674 }; /* whose entries 32 bits can count */
    int side = argc == 3 ? (int)strtol(argv[1], NULL, 10) : 0;
    CHECK(side < 2 || side > LARGEST_SIDE);
    Run r = laplacian(side);
    spsolve_sparse a = {r.rows, r.cols, r.nnz, r.start, r.index, r.value};
    spsolve_options options = {SPSOLVE_METHOD_CG, .preconditioner = SPSOLVE_PRECONDITIONER_AMG, .tol = 1e-8,
                               .backend = strcmp(argv[2], "gpu") ? SPSOLVE_BACKEND_CPU : SPSOLVE_BACKEND_GPU};
    spsolve_report report;
    lap();
    spsolve_status status = spsolve_solve(NULL, &a, &(spsolve_input){r.rows, 1, r.b},
                                          &(spsolve_output){r.rows, 1, r.x}, &options, &report);
    double seconds = lap();
    if (status || report.fallback[0]) {
        fprintf(stderr, "%s%s\n", report.message, report.fallback);
        return 1;
    }
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage));
    printf(
        "{\"rows\":%d,\"nnz\":%d,\"iterations\":%d,\"levels\":%d,\"complexity\":%g,\"error\":%g,\"wall\":%g,"
        "\"peak_bytes\":%ld,\"device_bytes_needed\":%lld,\"time\":{\"analyse\":%g,\"factor\":%g,\"solve\":%g}"
        "}\n",
        r.rows, r.nnz, report.iterations, (int)report.levels, report.complexity, relative_residual(&r),
        seconds, 1024 * usage.ru_maxrss, (long long)report.device_bytes_needed, report.time.analyse,
        report.time.factor, report.time.solve);
    return 0;
}
