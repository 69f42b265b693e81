/* Classical interpolation, over two steps, after the extended+i formula of De Sterck, Falgout, Nolting and
 * Yang. A fine node takes its strong coarse neighbours' values, and through each strong fine neighbour those
 * of that one's.
 *
 * The formula assumes a constant null vector, so it is applied to A with its rows and columns multiplied by
 * the mode. */
#include "base/alloc.h"
#include "base/parallel.h"
#include "base/scalar.h"
#include "iterative/coarsen/coarsen.h"
#include "iterative/coarsen/lines.h"

/* Shares of the strongest pull in a row, and of the largest weight. */
static const double STRONG = 0.4, SMALL = 0.3;

/* Passing through a dense row would take quadratic time, and keeping all its weights would fill the matrix.
 */
enum { LONGEST_PASSED = 200, MOST_WEIGHTS = 8 };

typedef struct {
    const sp_bsr *a;
    const sp_aggregates *aggregates;
    const scalar *mode, *coarse_mode;
    const double *least; /* pull that is strong, in each row */
} job;

/* Of entry k, in row i. The diagonal's is negative. */
SP_INLINE double pull(const job *work, sp_idx i, int64_t k)
{
    return -scalar_real(scalar_conj(work->mode[i]) * ((const scalar *)work->a->value)[k] *
                        work->mode[work->a->index[k]]);
}

SP_INLINE double strong_pull(const job *work, sp_idx i, int64_t k)
{
    double found = pull(work, i, k);
    return found >= work->least[i] ? found : 0;
}

SP_INLINE void add_weight(const job *work, sp_line *line, sp_idx node, double weight)
{
    ((scalar *)line->value)[sp_line_place(line, work->aggregates->of[node])] += weight;
}

/* Shares i's pull on a fine node j among those on which j pulls. False when out of memory. */
static bool pass_through(const job *work, sp_idx i, sp_idx j, double weight, sp_line *line)
{
    const sp_bsr *a = work->a;
    const bool *is_coarse = work->aggregates->is_coarse;
    int64_t first = a->start[j], end = a->start[j + 1] - first > LONGEST_PASSED ? first : a->start[j + 1];
    if (!sp_line_reserve(line, end - first, sizeof(scalar)))
        return false;
    double all = 0;
    for (int64_t k = first; k < end; k++)
        all += is_coarse[a->index[k]] || a->index[k] == i ? strong_pull(work, j, k) : 0;
    for (int64_t k = first; k < end; k++)
        if (is_coarse[a->index[k]] && strong_pull(work, j, k) > 0)
            add_weight(work, line, a->index[k], weight * (strong_pull(work, j, k) / all));
    return true;
}

/* Moves the largest weights to the front, and returns their number and their sum. */
static sp_idx truncate_weights(const sp_line *line, double *sum)
{
    scalar *weight = line->value;
    sp_idx kept = 0;
    for (*sum = 0; kept < SP_MIN(line->count, MOST_WEIGHTS); kept++) {
        sp_idx best = kept;
        for (sp_idx k = kept + 1; k < line->count; k++)
            best = scalar_real(weight[k]) > scalar_real(weight[best]) ? k : best;
        double largest = scalar_real(weight[best]);
        sp_idx column = line->index[best];
        if (kept > 0 && largest < SMALL * scalar_real(weight[0]))
            break;
        weight[best] = weight[kept];
        line->index[best] = line->index[kept];
        weight[kept] = largest;
        line->index[kept] = column;
        *sum += largest;
    }
    return kept;
}

static sp_idx interpolate(const void *context, sp_idx i, sp_line *line, sp_line *spare)
{
    (void)spare;
    const job *work = context;
    const sp_bsr *a = work->a;
    const bool *is_coarse = work->aggregates->is_coarse;
    if (work->aggregates->of[i] == work->aggregates->count)
        return 0;
    double row_sum = 0;
    for (int64_t k = a->start[i]; !is_coarse[i] && k < a->start[i + 1]; k++) {
        double weight = strong_pull(work, i, k);
        row_sum -= pull(work, i, k);
        if (!sp_line_reserve(line, 1, sizeof(scalar)))
            return -1;
        if (weight > 0 && is_coarse[a->index[k]])
            add_weight(work, line, a->index[k], weight);
        else if (weight > 0 && !pass_through(work, i, a->index[k], weight, line))
            return -1;
    }
    double all = 0, kept_sum = 0;
    for (sp_idx k = 0; k < line->count; k++)
        all += scalar_real(((scalar *)line->value)[k]);
    /* The weights sum to 1, unless the row is held, as at a boundary. */
    double total = all > 0 ? all / (all + fmax(row_sum, 0)) : 1;
    if (!sp_line_reserve(line, 1, sizeof(scalar)))
        return -1;
    if (!(all > 0))
        add_weight(work, line, i, 1);
    sp_idx kept = truncate_weights(line, &kept_sum);
    for (sp_idx k = 0; k < kept; k++)
        ((scalar *)line->value)[k] *= work->mode[i] / work->coarse_mode[line->index[k]] * (total / kept_sum);
    return kept;
}

sp_status TYPED(sp_transfers_classical)(const sp_smoothing *from, sp_transfers *out)
{
    const sp_bsr *a = from->a;
    const sp_aggregates *aggregates = from->aggregates;
    double *least = sp_alloc(a->lines, sizeof *least);
    scalar *coarse_mode = sp_alloc(aggregates->count, sizeof *coarse_mode);
    sp_transfers made = {{a->lines, aggregates->count, 1, 1, .field = a->field}, .coarse = {1, coarse_mode}};
    job work = {a, aggregates, from->modes->value, coarse_mode, least};
    sp_status status = SP_NOMEM;
    if (least && coarse_mode) {
#pragma omp parallel for schedule(dynamic, sp_chunk_of(a->lines)) if (sp_bsr_blocks(a) > SP_PARALLEL_MIN)
        for (sp_idx i = 0; i < a->lines; i++) {
            least[i] = 0;
            for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
                least[i] = SP_MAX(least[i], STRONG * pull(&work, i, k));
            if (aggregates->is_coarse[i])
                coarse_mode[aggregates->of[i]] = work.mode[i] == 0 ? 1 : work.mode[i];
        }
        status = sp_build_lines(interpolate, &work, 4 * sp_bsr_blocks(a), &made.p);
    }
    sp_free(least);
    if (status || (status = TYPED(sp_bsr_adjoint)(&made.p, &made.r)))
        sp_transfers_free(&made);
    else
        *out = made;
    return status;
}

double TYPED(sp_opposing_share)(const sp_bsr *a, const sp_modes *modes)
{
    job work = {a, .mode = modes->value};
    double share = 0;
    for (int sample = 0; sample < SP_SAMPLED_LINES; sample++) {
        sp_idx i = sp_sampled_line(a, sample);
        double along = 0, against = 0;
        for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
            if (a->index[k] != i)
                *(pull(&work, i, k) > 0 ? &along : &against) += fabs(pull(&work, i, k));
        share += along > 0 ? fmin(against / along, 1) : 0;
    }
    return share / SP_SAMPLED_LINES;
}
