/* Two signs show a system of fields. The rows of a node have nearly the same pattern, which fills its blocks.
 * And a constant in any one field is nearly a null vector, which shows even where exact zeros, as on a
 * regular grid, have left the blocks half empty. */
#include "iterative/coarsen/nodes.h"

#include "iterative/coarsen/block.h"
#include "sparse/magnitude.h"

enum { SAMPLES = 64, LONGEST_SAMPLED = 1000 };

/* The share of its blocks that a node fills; and what is left of a row's size when each field is summed. */
static const double FULL = 0.8, CANCELLED = 0.01;

static sp_idx node_of(sp_nodes nodes, sp_idx rows, sp_idx unknown)
{
    return nodes.by_field ? unknown % (rows / nodes.size) : unknown / nodes.size;
}

static int field_of(sp_nodes nodes, sp_idx rows, sp_idx unknown)
{
    return nodes.by_field ? unknown / (rows / nodes.size) : unknown % nodes.size;
}

/* Whether entry k, of the node's row for `field`, is the first of its block. */
static bool opens_block(const sp_matrix *a, sp_nodes nodes, sp_idx node, int field, int64_t k)
{
    sp_idx other = node_of(nodes, a->rows, a->index[k]);
    for (int r = 0; r <= field; r++)
        for (int c = 0; c < nodes.size; c++) {
            int64_t at = sp_matrix_find(a, sp_unknown_of(nodes, a->rows, node, r),
                                        sp_unknown_of(nodes, a->rows, other, c));
            if (at >= 0)
                return at == k;
        }
    return false;
}

static bool fields_cancel(const sp_matrix *a, sp_nodes nodes, sp_idx row)
{
    int parts = a->field == SP_COMPLEX ? 2 : 1;
    double sum[SP_LARGEST_BLOCK] = {0}, size = 0, left = 0;
    for (int64_t k = a->start[row]; k < a->start[row + 1]; k++) {
        sum[field_of(nodes, a->rows, a->index[k])] += ((const double *)a->value)[parts * k];
        size += sp_magnitude(a, k);
    }
    for (int field = 0; field < nodes.size; field++)
        left += fabs(sum[field]);
    return left < CANCELLED * size;
}

/* How full the blocks are, plus 1 if the nodes show either sign. */
static double score(const sp_matrix *a, sp_nodes nodes)
{
    double entries = 0, blocks = 0, rows = 0, cancelling = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        sp_idx node = (sp_idx)(sp_hash(sample) % (uint64_t)(a->rows / nodes.size));
        for (int field = 0; field < nodes.size; field++) {
            sp_idx row = sp_unknown_of(nodes, a->rows, node, field);
            if (a->start[row + 1] - a->start[row] > LONGEST_SAMPLED)
                break;
            for (int64_t k = a->start[row]; k < a->start[row + 1]; k++)
                blocks += opens_block(a, nodes, node, field, k);
            entries += (double)(a->start[row + 1] - a->start[row]);
            cancelling += fields_cancel(a, nodes, row);
            rows++;
        }
    }
    double fill = entries / fmax(blocks * nodes.size * nodes.size, 1);
    bool is_coupled = fill > fmax(1.3 / nodes.size, 0.45); /* unrelated rows fill a block's diagonal, or so */
    return fill + (fill >= FULL || (is_coupled && cancelling > 0.45 * rows));
}

bool sp_constant_is_smooth(const sp_matrix *a)
{
    int cancelling = 0;
    for (int sample = 0; sample < SAMPLES && a->rows > 0; sample++)
        cancelling += fields_cancel(a, (sp_nodes){.size = 1}, (sp_idx)(sp_hash(sample) % (uint64_t)a->rows));
    return cancelling > SAMPLES / 2;
}

bool sp_continues_node(const sp_matrix *a, sp_idx row)
{
    if (row == 0 || row == a->rows)
        return false;
    int64_t before = a->start[row - 1], first = a->start[row], end = a->start[row + 1], shared = 0;
    for (int64_t j = before, k = first; j < first && k < end;) {
        sp_idx left = a->index[j], right = a->index[k];
        shared += left == right;
        j += left <= right;
        k += right <= left;
    }
    return (double)shared >= FULL * (double)SP_MAX(first - before, end - first);
}

/* The size of the nodes that most of the sampled rows are in, or 1. */
static int ragged_size(const sp_matrix *a)
{
    int votes[SP_LARGEST_BLOCK + 2] = {0};
    for (int sample = 0; sample < SAMPLES && a->rows > 0; sample++) {
        sp_idx first = (sp_idx)(sp_hash(sample) % (uint64_t)a->rows), end = first + 1;
        while (end - first <= SP_LARGEST_BLOCK && sp_continues_node(a, first))
            first--;
        while (end - first <= SP_LARGEST_BLOCK && sp_continues_node(a, end))
            end++;
        votes[end - first]++;
    }
    for (int size = 2; size <= SP_LARGEST_BLOCK; size++)
        if (votes[size] > SAMPLES / 2)
            return size;
    return 1;
}

sp_nodes sp_find_nodes(const sp_matrix *a, int size)
{
    int most = size ? size : SP_LARGEST_BLOCK, least = size ? size : 2;
    double scores[SP_LARGEST_BLOCK + 1][2] = {{0}};
#pragma omp parallel for collapse(2) schedule(dynamic) if (a->rows > 1000)
    for (int tried = most; tried >= least; tried--)
        for (int by_field = 0; by_field < 2; by_field++)
            if (tried > 1 && a->rows >= tried && a->rows % tried == 0)
                scores[tried][by_field] = score(a, (sp_nodes){tried, .by_field = by_field});
    sp_nodes best = {.size = size ? size : 1};
    double highest = size ? 0 : 1;
    for (int tried = most; tried >= least && highest < 1 + FULL;
         tried--) /* parts of a full node are full too */
        for (int by_field = 0; by_field < 2; by_field++)
            if (scores[tried][by_field] > highest) {
                highest = scores[tried][by_field];
                best = (sp_nodes){tried, .by_field = by_field};
            }
    if (size || highest >= 1 + FULL)
        return best;
    int ragged = ragged_size(a);
    /* Padded, the unknowns must still be few enough to number. */
    if (a->rows > SP_IDX_MAX / SP_LARGEST_BLOCK)
        return best;
    return ragged > best.size || (ragged > 1 && !best.by_field) ? (sp_nodes){ragged, .is_ragged = true}
                                                                : best;
}
