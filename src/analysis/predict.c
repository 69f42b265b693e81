#include "analysis/predict.h"

#include <math.h>

#include "base/alloc.h"

/* Entries of the factors and fronts cost assembly, first touch and solves. Memory limits those, so they speed
 * up with only about the root of the number of threads. */
static const double CORE_FLOPS = 35e9, CORE_ENTRIES = 4e7, CORE_FRONTS = 1e6;

/* The GPU takes the levels of the tree one after another, and a front's pivots and children too. */
static const double DEVICE_ENTRIES = 5e9;
static const double LEVEL_SECONDS = 15e-6, CHILD_SECONDS = 1e-6, PIVOT_SECONDS = 0.8e-6;

/* QR takes about this many times the flops of Cholesky on the same tree. On the GPU, waits bound its rate. */
static const double REFLECTION_FACTOR = 6, DEVICE_REFLECTION_FLOPS = 6e12;

/* QR's reflections and R together take about this many times R's entries. */
static const double REFLECTION_ENTRIES = 3;

/* The uploads, and the rest of the GPU's start, during which the CPU could have been factoring. In a loop, a
 * GPU that is running has only its launches and waits to make up for. */
static const double DEVICE_SETUP_SECONDS = 0.03, DEVICE_STEP_SECONDS = 0.002;

/* Padding and update matrices bring the factors to about this many times their entries. */
static const double WORKING_FACTOR = 1.4;

/* Scalars that refinement and the solves take, for each unknown and each contribution row. */
enum { PER_UNKNOWN = 44, PER_CONTRIBUTION = 4 };

/* Bytes a second: over PCIe 4.0 x16, and of host memory that is being pinned, which 16 cores did at 18e9. */
static const double BUS_RATE = 20e9, PINNING_RATE = 10e9;

enum { DOUBLE_SOLVES = 2, SINGLE_SOLVES = 4 }; /* that refinement usually takes */

/* For the price of a solve: bytes a second on a desktop and a modest card, and what the least one takes. */
enum { USUAL_THREADS = 8 };
static const double HOST_BANDWIDTH = 30e9, DEVICE_BANDWIDTH = 300e9;
static const double HOST_SOLVE_SECONDS = 2e-6, DEVICE_SOLVE_SECONDS = 100e-6;

static double seconds_at(const sp_system *system, double flop_rate, double entry_rate)
{
    bool complex = system->field == SP_COMPLEX;
    double copies = system->kind == SP_QR ? REFLECTION_FACTOR : sp_kind_sides(system->kind);
    return copies * (system->tree->flops * (complex ? 4 : 1) / flop_rate +
                     (double)system->tree->factor_nnz * (complex ? 2 : 1) / entry_rate);
}

double sp_host_seconds(const sp_system *system, int threads)
{
    double speedup = sqrt(threads), lanes = system->single ? 2 : 1;
    return seconds_at(system, CORE_FLOPS * lanes * threads, CORE_ENTRIES * speedup) +
           system->tree->nfronts / (CORE_FRONTS * speedup);
}

/* The sum over the levels of their slowest front's time, which no amount of hardware shortens. */
static double device_latency(const sp_system *system)
{
    const sp_tree *tree = system->tree;
    double pivot_seconds = PIVOT_SECONDS * (sp_kind_pivots(system->kind) ? 2 : 1);
    sp_idx *depth = sp_alloc(tree->nfronts, sizeof *depth);
    double *slowest = sp_calloc(tree->nfronts, sizeof *slowest);
    double total = depth && slowest ? 0 : INFINITY;
    for (sp_idx f = tree->nfronts - 1; depth && slowest && f >= 0; f--) {
        sp_idx level = depth[f] = tree->parent[f] < 0 ? 0 : depth[tree->parent[f]] + 1;
        sp_idx steps = sp_tree_pivots(tree, f) + (system->kind == SP_QR ? sp_tree_contribution(tree, f) : 0);
        double seconds = LEVEL_SECONDS + pivot_seconds * steps +
                         CHILD_SECONDS * (tree->child_start[f + 1] - tree->child_start[f]);
        total += SP_MAX(seconds - slowest[level], 0);
        slowest[level] = SP_MAX(slowest[level], seconds);
    }
    sp_free(depth);
    sp_free(slowest);
    return total;
}

static double factor_bytes(const sp_system *system)
{
    double copies = system->kind == SP_QR ? REFLECTION_ENTRIES : sp_kind_sides(system->kind);
    return copies * (double)system->tree->factor_nnz * sp_system_scalar_size(system);
}

/* A with its map into the fronts, and the vectors. Those would work from the host too, but very slowly. */
static double fixed_bytes(const sp_system *system)
{
    const sp_tree *tree = system->tree;
    double size = (double)sp_field_size(system->field);
    return (double)sp_matrix_nnz(system->a) * (size + 2 * sizeof(sp_idx)) +
           ((double)tree->n * PER_UNKNOWN +
            (double)tree->contribution_start[tree->nfronts] * PER_CONTRIBUTION) *
               size;
}

double sp_resident_bytes(const sp_system *system)
{
    return fixed_bytes(system) + WORKING_FACTOR * factor_bytes(system);
}

/* Each front's columns of the factor must be on the device at once. */
static double least_streaming_bytes(const sp_system *system)
{
    const sp_tree *tree = system->tree;
    double most = 0;
    for (sp_idx f = 0; f < tree->nfronts; f++) {
        double pivots = sp_tree_pivots(tree, f);
        most = fmax(most, pivots * (pivots / 2 + sp_tree_contribution(tree, f)));
    }
    return fixed_bytes(system) + most * sp_kind_sides(system->kind) * sp_system_scalar_size(system);
}

static bool is_streamed(const sp_system *system, sp_card card)
{
    return sp_resident_bytes(system) > card.room;
}

/* The factorization moves the factors' bytes over the bus about twice, and so does each solve. */
static double streaming_seconds(const sp_system *system, sp_card card)
{
    if (least_streaming_bytes(system) > card.room)
        return INFINITY;
    return 2 * (1 + (system->single ? SINGLE_SOLVES : DOUBLE_SOLVES)) * factor_bytes(system) / BUS_RATE;
}

double sp_device_seconds(const sp_system *system, sp_card card)
{
    double flop_rate = system->single ? card.fp32_rate : card.fp64_rate;
    if (system->kind == SP_QR)
        flop_rate = SP_MIN(flop_rate, DEVICE_REFLECTION_FLOPS);
    return device_latency(system) + seconds_at(system, flop_rate, DEVICE_ENTRIES) +
           (is_streamed(system, card) ? streaming_seconds(system, card) : 0);
}

static double setup_seconds(sp_machine machine)
{
    return machine.is_warm ? DEVICE_STEP_SECONDS : DEVICE_SETUP_SECONDS;
}

bool sp_device_may_gain(const sp_system *system, sp_machine machine)
{
    return sp_host_seconds(system, machine.threads) > setup_seconds(machine);
}

static bool device_gains(const sp_system *system, sp_machine machine, sp_card card)
{
    bool pins = is_streamed(system, card) && !machine.is_loop; /* a loop does so only once */
    double pinning = pins ? WORKING_FACTOR * factor_bytes(system) / PINNING_RATE : 0;
    return setup_seconds(machine) + pinning + sp_device_seconds(system, card) <
           sp_host_seconds(system, machine.threads);
}

sp_choice sp_choose_side(const sp_system *system, sp_machine machine, sp_card card)
{
    if (device_gains(system, machine, card))
        return SP_DEVICE_IS_QUICKER;
    sp_card larger = {card.fp64_rate, card.fp32_rate, INFINITY};
    return is_streamed(system, card) && device_gains(system, machine, larger) ? SP_DEVICE_IS_TOO_SMALL
                                                                              : SP_HOST_IS_QUICKER;
}

/* A step reads the factors twice. On the host it reads A, and passes some 60 times over a vector. */
static double gmres_step_seconds(const sp_system *system, bool on_device)
{
    double size = (double)sp_field_size(system->field);
    double beside =
        (double)sp_matrix_nnz(system->a) * (size + sizeof(sp_idx)) + 60.0 * system->tree->n * size;
    double passes = 2.0 / sp_kind_sides(system->kind); /* each over all of factor_bytes */
    return beside / HOST_BANDWIDTH + (on_device ? DEVICE_SOLVE_SECONDS : HOST_SOLVE_SECONDS) +
           passes * factor_bytes(system) / (on_device ? DEVICE_BANDWIDTH : HOST_BANDWIDTH);
}

double sp_gmres_break_even(const sp_system *system, const sp_card *card)
{
    sp_system in_double = *system;
    in_double.single = false;
    double seconds = sp_host_seconds(&in_double, USUAL_THREADS);
    if (card) /* without the latency, whose prediction can run out of memory */
        seconds = fmin(seconds, seconds_at(&in_double, card->fp64_rate, DEVICE_ENTRIES));
    return seconds / gmres_step_seconds(system, card);
}
