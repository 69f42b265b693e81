/* A square matrix A on the device, with the way from it to its factors, and vectors to refine. */
#pragma once
#include "factors.cuh"
#include "matrix.cuh"

struct sp_gpu_system {
    sp_gpu *gpu;
    const sp_gpu_factors *factors;
    int count, nsingletons, core_stage, nstages;
    sp::DeviceBlock memory;

    /* All in `memory`, and as in sp_gpu_embedding. Arrays of scalars are untyped. */
    sp::DeviceMatrix a;
    int *at[2];
    double *scale[2];
    sp_gpu_singleton *singletons;
    char *vectors; /* the caller's */
    char *product; /* A times a vector: room for one scalar, or for one real in double-double, a row */
    double *terms, *reach; /* see measure.cu */
    double *largest;       /* [4] */

    int size() const { return a.cols; }
    int64_t vector_bytes() const { return size() * static_cast<int64_t>(sp_field_size(a.field)); }
};
