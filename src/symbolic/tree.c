/* From the elimination tree to fronts: supernodes, merged by predicted time. */
#include "symbolic/tree.h"

#include "base/alloc.h"
#include "base/parallel.h"

/* What things cost, in the time of one flop of a large matrix product. */
static const float COST_OF_FRONT = 4000;
static const float COST_OF_ASSEMBLY = 16; /* for each entry of the border's square */
static const float COST_OF_ZERO = 60;     /* stored, then read in every solve */

/* A run of columns of L with one pattern below the run. Supernodes are numbered in postorder. */
typedef struct {
    sp_idx end;    /* one past its last column */
    sp_idx pivots; /* those of the children merged into it too */
    sp_idx border;
    sp_idx oldest; /* the first supernode of its subtree */
    sp_idx parent;
    sp_idx front; /* -1 marks a merged supernode until number_fronts */
    float waste;  /* the cost of the zeros that merging has added */
} supernode;

/* Merges when all the padding of the merged front costs less than the child costs as a front of its own. */
static bool try_merge(supernode *parent, const supernode *child)
{
    float height = (float)parent->pivots + (float)parent->border;
    float pivots = (float)child->pivots;
    float border = (float)child->border;
    float zeros = pivots * (height - border);
    float waste = parent->waste + child->waste + zeros * (height + border + pivots + COST_OF_ZERO);
    if (zeros > 0 && waste > COST_OF_FRONT + COST_OF_ASSEMBLY * border * border)
        return false;
    parent->pivots += child->pivots;
    parent->waste = waste;
    return true;
}

/* The column counts run from border + 1 to border + pivots. */
static void count_factor(const supernode *node, sp_tree *tree)
{
    double pivots = node->pivots, border = node->border;
    tree->factor_nnz +=
        (int64_t)node->pivots * node->border + (int64_t)node->pivots * (node->pivots + 1LL) / 2;
    tree->flops += pivots * border * (border + pivots + 1) + pivots * (pivots + 1) * (2 * pivots + 1) / 6;
}

/* Returns the number of supernodes, and counts the fronts and the factor's size into the tree. */
static sp_idx find_supernodes(const sp_etree *etree, sp_idx columns, supernode *nodes, sp_tree *tree)
{
    sp_idx count = 0;
    sp_idx pivots = 0;
    for (sp_idx j = 0; j < columns; j++) {
        pivots += etree->width[j];
        if (etree->parent[j] == j + 1 && etree->below[j] == etree->below[j + 1] + etree->width[j + 1])
            continue;
        supernode node = {.end = j + 1, .pivots = pivots, .border = etree->below[j], .parent = -1};
        count_factor(&node, tree);
        /* Its children are the subtrees just before it that hang from its columns, the largest first. */
        sp_idx c = count - 1;
        for (; c >= 0 && nodes[c].border > 0 && etree->parent[nodes[c].end - 1] <= j;
             c = nodes[c].oldest - 1) {
            nodes[c].parent = count;
            if (try_merge(&node, &nodes[c])) {
                nodes[c].front = -1;
                tree->nfronts--;
            }
        }
        node.oldest = c + 1;
        nodes[count++] = node;
        tree->nfronts++;
        pivots = 0;
    }
    return count;
}

static void number_fronts(supernode *nodes, sp_idx count, const sp_tree *tree)
{
    sp_idx f = tree->nfronts;
    tree->first[f] = tree->n;
    for (sp_idx s = count - 1; s >= 0; s--) {
        sp_idx above = nodes[s].parent < 0 ? -1 : nodes[nodes[s].parent].front;
        if (nodes[s].front < 0) {
            nodes[s].front = above;
            continue;
        }
        nodes[s].front = --f;
        tree->first[f] = tree->first[f + 1] - nodes[s].pivots;
        tree->parent[f] = above;
        tree->border_start[f + 1] = nodes[s].border;
    }
    sp_counts_to_offsets(tree->nfronts, tree->border_start);
}

/* `next` is scratch for one index a front. */
static void place_steps(const sp_etree *etree, const supernode *nodes, sp_idx count, const sp_tree *tree,
                        sp_idx *next)
{
    for (sp_idx f = 0; f < tree->nfronts; f++)
        next[f] = tree->first[f];
    for (sp_idx s = 0, j = 0; s < count; s++)
        for (; j < nodes[s].end; j++) {
            tree->span[etree->step[j]] = (sp_span){next[nodes[s].front], etree->width[j]};
            next[nodes[s].front] += etree->width[j];
        }
}

/* Vertex v stands for variables[start[v]] and those that follow, or for itself if they are NULL. */
static void place_variables(sp_idx nsteps, const sp_idx *order, const sp_idx *start, const sp_idx *variables,
                            const sp_tree *tree)
{
#pragma omp parallel for if (tree->n > SP_PARALLEL_MIN)
    for (sp_idx step = 0; step < nsteps; step++)
        for (sp_idx k = 0, p = tree->span[step].first; k < tree->span[step].count; k++, p++) {
            tree->order[p] = variables ? variables[start[order[step]] + k] : order[step];
            tree->position[tree->order[p]] = p;
            tree->step_at[p] = k == 0 ? step : -1;
        }
}

static void list_children(const sp_tree *tree)
{
    sp_idx *end = tree->child_start;
    for (sp_idx f = 0; f < tree->nfronts; f++)
        if (tree->parent[f] >= 0)
            end[tree->parent[f]]++;
    for (sp_idx f = 0; f < tree->nfronts; f++)
        end[f + 1] += end[f];
    for (sp_idx f = tree->nfronts - 1; f >= 0; f--)
        if (tree->parent[f] >= 0)
            tree->child[--end[tree->parent[f]]] = f;
}

sp_status sp_tree_build(const sp_graph *graph, const sp_idx *order, sp_tree *out)
{
    return sp_tree_build_quotient(graph, order, graph->n, NULL, out);
}

sp_status sp_tree_build_quotient(const sp_graph *graph, const sp_idx *order, sp_idx n, const sp_idx *map,
                                 sp_tree *out)
{
    sp_status status = SP_NOMEM;
    sp_tree tree = {.n = n};
    sp_etree etree = {0};
    supernode *nodes = sp_alloc(graph->n, sizeof *nodes);
    sp_idx *variables =
        sp_alloc(map ? (int64_t)n + graph->n + 1 : 0, sizeof *variables); /* then their starts */
    if (!nodes || !variables || sp_etree_build(graph, order, &tree.steps, &etree) != SP_OK)
        goto done;
    sp_idx count = find_supernodes(&etree, graph->n, nodes, &tree);

    tree.step_at = sp_alloc(n, sizeof *tree.step_at);
    tree.span = sp_alloc(graph->n, sizeof *tree.span);
    int64_t bounds = (int64_t)tree.nfronts + 1;
    tree.order = sp_alloc(tree.n, sizeof *tree.order);
    tree.position = sp_alloc(tree.n, sizeof *tree.position);
    tree.first = sp_alloc(bounds, sizeof *tree.first);
    tree.parent = sp_alloc(tree.nfronts, sizeof *tree.parent);
    tree.child_start = sp_calloc(bounds, sizeof *tree.child_start);
    tree.child = sp_alloc(tree.nfronts, sizeof *tree.child);
    tree.border_start = sp_alloc(bounds, sizeof *tree.border_start);
    if (!tree.order || !tree.position || !tree.first || !tree.parent || !tree.child_start || !tree.child ||
        !tree.border_start || !tree.step_at || !tree.span)
        goto done;
    number_fronts(nodes, count, &tree);
    place_steps(&etree, nodes, count, &tree, tree.child);
    if (map)
        sp_sort_by_key(n, map, graph->n, variables + n, variables);
    place_variables(graph->n, order, map ? variables + n : NULL, map ? variables : NULL, &tree);
    list_children(&tree);
    *out = tree;
    tree = (sp_tree){0};
    status = SP_OK;
done:
    sp_tree_free(&tree);
    sp_etree_free(&etree);
    sp_free(nodes);
    sp_free(variables);
    return status;
}

void sp_tree_free(sp_tree *tree)
{
    sp_free(tree->order);
    sp_free(tree->position);
    sp_free(tree->first);
    sp_free(tree->parent);
    sp_free(tree->child_start);
    sp_free(tree->child);
    sp_free(tree->border_start);
    sp_free(tree->border);
    sp_free(tree->parent_slot);
    sp_steps_free(&tree->steps);
    sp_free(tree->step_at);
    sp_free(tree->span);
    *tree = (sp_tree){0};
}
