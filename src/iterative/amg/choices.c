#include "iterative/amg/choices.h"

/* Aggregates that leave more than this share of the unknowns are made again from all couplings, and failing
 * that the level is the last. */
static const double SLOW_COARSENING = 0.7;

/* Classical coarsening is chosen below so many strong couplings a node, and above this opposing share. */
static const double FEW_STRONG = 4.2, OPPOSED = 0.16;
enum { CLASSICAL_MARGIN = SP_SLACK_PER_BIT };

/* Many modes can make even a plain coarse matrix large. Past this many times the finest, it is not formed. */
static const double MOST_GROWTH = 3;

/* For predicting memory: the blocks in a line of a wide prolongator, and a matrix with its sliced copy. */
static const double USUAL_BLOCKS = 5, SLICED_TOO = 1.75;

/* A plain prolongator's steps overstate the energy of a smooth error, so its correction falls short. */
static const double OVERCORRECTION = 1.6;

typedef struct {
    double margin; /* bits by which a strong coupling may fall short of the strongest */
    double weight; /* of the prolongator's smoothing */
    int degree;    /* of the smoother */
    double range;  /* which damps the eigenvalues from 1 down to 1 over this */
} tuning;

/* For one mode and for several, on the finest level and below it. These gave the least work over diffusion,
 * anisotropic, jumping and elastic problems in two and three dimensions. A scalar margin must stay under 2,
 * or the corners of a stretched bilinear element count as strong. Thin bodies lock unless aggregates are
 * small. */
static const tuning TUNINGS[2][2] = {{{1.5, 0, 2, 5}, {1.375, 1.65, 2, 5}},
                                     {{0.75, 2, 2, 10}, {0.875, 2, 6, 70}}};

static tuning tuning_of(const sp_amg_work *work)
{
    return TUNINGS[work->modes.count > 1][work->depth > 0];
}

static int margin_of(const sp_amg_work *work)
{
    return (int)(SP_SLACK_PER_BIT * tuning_of(work).margin);
}

/* Complex eigenvalues may lie where Chebyshev's polynomial is large. An interval of one point gives Jacobi.
 */
sp_smoother sp_choose_smoother(const sp_amg_work *work)
{
    tuning chosen = tuning_of(work);
    return (sp_smoother){chosen.degree, work->request->hermitian ? 1 / chosen.range : 1};
}

static bool is_slow(const sp_amg_work *work, const sp_aggregates *aggregates)
{
    return (double)aggregates->count * work->modes.count > SLOW_COARSENING * work->a.lines * work->a.height;
}

/* Anisotropy leaves a node few strong couplings. Aggregates follow it well along the mesh's lines, but not
 * across them, where it brings opposing entries too. On the other problems tried, classical coarsening took
 * up to four times as long. */
static bool is_classical(const sp_amg_work *work, const sp_strength *strength)
{
    if (work->depth > 0)
        return work->request->coarsening->level[0].is_coarse;
    return work->request->hermitian && work->a.height * work->modes.count == 1 &&
           sp_strong_degree(&work->a, strength, margin_of(work)) < FEW_STRONG &&
           SP_FOR_FIELD(work->a.field, sp_opposing_share)(&work->a, &work->modes) > OPPOSED;
}

static sp_status find_aggregates(const sp_amg_work *work, sp_aggregates *out)
{
    sp_strength strength = {0};
    sp_status status =
        SP_FOR_FIELD(work->a.field, sp_strength_find)(&work->a, work->scale, &work->modes, &strength);
    if (status)
        return status;
    bool classical = is_classical(work, &strength);
    int margin = classical ? CLASSICAL_MARGIN : margin_of(work);
    status = sp_aggregate(&work->a, &strength, margin, classical, out);
    if (!status && is_slow(work, out)) {
        sp_aggregates_free(out);
        status = sp_aggregate(&work->a, &strength, SP_UNCOUPLED, false, out);
    }
    sp_strength_free(&strength);
    return status;
}

static sp_status make_transfers(sp_amg_work *work, const sp_aggregates *aggregates, bool plain)
{
    sp_smoothing from = {&work->a, aggregates, &work->modes, work->gain, plain ? 0 : tuning_of(work).weight};
    sp_transfers *made = &work->transfers;
    sp_transfers_free(made);
    work->triple = (sp_triple){&made->r, &work->a, &made->p, plain};
    if (aggregates->is_coarse && !plain)
        return SP_FOR_FIELD(work->a.field, sp_transfers_classical)(&from, made);
    return SP_FOR_FIELD(work->a.field, sp_transfers_make)(&from, made);
}

/* Smoothing the first prolongator would double the set-up of a scalar problem, which the iterations that it
 * saves do not repay. Where nodes double their unknowns, as in a solid, it would make the second matrix as
 * large as the first. One plain level costs a fixed factor; plain levels throughout would not scale. */
static bool starts_plainly(const sp_amg_work *work, const sp_aggregates *aggregates)
{
    return work->depth == 0 && !aggregates->is_coarse &&
           (work->modes.count == 1 || work->modes.count >= 2 * work->a.height);
}

static double bytes_of(const sp_bsr *a, double blocks)
{
    return blocks * (double)(sp_block_bytes(a) + sizeof(sp_idx)) + (double)a->lines * sizeof(int64_t);
}

static double held_by(const sp_bsr *a)
{
    return a->start && !a->is_view ? bytes_of(a, (double)sp_bsr_blocks(a)) : 0;
}

/* Asking takes milliseconds, so it waits until the set-up outgrows what it has been granted. */
static sp_status require(sp_amg_work *work, double bytes)
{
    double held = (double)sp_hierarchy_bytes(&work->result.hierarchy) + held_by(&work->a) +
                  2 * held_by(&work->transfers.p);
    if (!work->request->require || held + bytes <= work->granted)
        return SP_OK;
    work->granted = held + bytes;
    return work->request->require(work->request->asker, bytes);
}

/* Sets about how many entries the coarse matrix will have. */
static sp_status try_transfers(sp_amg_work *work, const sp_aggregates *aggregates, bool plain,
                               double *entries)
{
    sp_bsr p = {work->a.lines, .height = work->a.height, .width = work->modes.count, .field = work->a.field};
    sp_status status = require(work, 2 * bytes_of(&p, (plain ? 1.0 : USUAL_BLOCKS) * p.lines));
    if (status || (status = make_transfers(work, aggregates, plain)))
        return status;
    double blocks = SP_FOR_FIELD(work->a.field, sp_galerkin_size)(&work->triple);
    *entries = blocks * p.width * p.width;
    return blocks < 0 ? SP_NOMEM : SP_OK;
}

/* In a graph without small separators, a wide prolongator fills the coarse matrix. It gives way to a plain
 * one if that matrix would be larger than the finest; or twice as large, in a classical coarsening. */
static sp_status choose_prolongator(sp_amg_work *work, const sp_aggregates *aggregates, double *entries)
{
    bool plain = work->request->plain || starts_plainly(work, aggregates);
    sp_status status = try_transfers(work, aggregates, plain, entries);
    bool fills = *entries > (aggregates->is_coarse ? 2 : 1) * (double)sp_matrix_nnz(work->request->a);
    return status || plain || !fills ? status : try_transfers(work, aggregates, true, entries);
}

sp_status sp_choose_transfers(sp_amg_work *work, bool *is_last)
{
    sp_coarsening *coarsening = work->request->coarsening;
    sp_aggregates *aggregates = &coarsening->level[work->depth];
    sp_status status = SP_OK;
    *is_last = true;
    if (work->depth == coarsening->count && !(status = find_aggregates(work, aggregates)))
        coarsening->count++;
    if (status || aggregates->count == 0 || is_slow(work, aggregates))
        return status;
    double entries = 0;
    status = choose_prolongator(work, aggregates, &entries);
    if (status || entries > MOST_GROWTH * (double)sp_matrix_nnz(work->request->a))
        return status;
    *is_last = false;
    work->correction = work->request->hermitian && starts_plainly(work, aggregates) ? OVERCORRECTION : 1;
    int size = work->modes.count;
    sp_bsr coarse = {aggregates->count, .height = size, .width = size, .field = work->a.field};
    return require(work,
                   SLICED_TOO * bytes_of(&coarse, entries / (size * size)) + held_by(&work->transfers.p));
}
