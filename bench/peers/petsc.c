/* CG in PETSc, with GAMG or hypre's BoomerAMG, on any number of MPI ranks.
 *
 * Usage: petsc SYSTEM.bin X TRIAL...
 *
 * SYSTEM.bin: int32 nodes, unknowns of a node, blocks, modes; both triangles in block CSR; b; the modes,
 * which are orthonormal. A trial is a string of PETSc's options, and a long one is not repeated. The k-th
 * that runs prints a line of JSON, and writes its answer to X.k.
 *
 * METIS deals the nodes to the ranks, off the clock. Under the option -renumber each rank also puts its own
 * in reverse Cuthill-McKee order. Finding that order is timed, but assembling the matrix in it is not. */
#include <fcntl.h>
#include <metis.h>
#include <petscksp.h>
#include <sys/mman.h>
#include <unistd.h>

#include "peer.h"

enum { MOST_MODES = 8, LONG_SECONDS = 5 };

typedef struct {
    int nodes, size, modes;
    const int *start, *index;
    const double *value, *b, *mode;
} System;

/* Rank r owns the nodes at first[r] and the count[r] - 1 places after it. */
typedef struct {
    int *first, *count;
    int *node, *place; /* each other's inverse */
    int own_first, own_count;
} Layout;

static int rank, ranks;

static void *zeros(size_t count, size_t size)
{
    void *data = calloc(count + 1, size);
    CHECK(!data);
    return data;
}

/* Seconds since the previous call, on the slowest rank. */
static double common_lap(void)
{
    CHECK(MPI_Barrier(PETSC_COMM_WORLD));
    return lap();
}

/* The ranks share one mapping. The doubles begin at a multiple of 8 bytes. */
static System map_system(const char *path)
{
    int file = open(path, O_RDONLY);
    const int *head = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ, MAP_SHARED, file, 0);
    CHECK(file < 0 || head == MAP_FAILED);
    System s = {head[0], head[1], head[3], .start = head + 4, .index = head + 5 + head[0]};
    s.value = (const double *)head + (6 + (size_t)s.nodes + head[2]) / 2;
    s.b = s.value + (size_t)head[2] * s.size * s.size;
    s.mode = s.b + (size_t)s.nodes * s.size;
    CHECK(s.modes > MOST_MODES);
    return s;
}

/* The parts have equal numbers of entries. */
static void partition(const System *s, int *owner)
{
    int *start = zeros(s->nodes, sizeof(int)), *index = zeros(s->start[s->nodes], sizeof(int));
    int *weight = zeros(s->nodes, sizeof(int)), nodes = s->nodes, one = 1, cut = 0;
    for (int i = 0, end = 0; i < nodes; start[++i] = end) {
        weight[i] = s->start[i + 1] - s->start[i];
        for (int k = s->start[i]; k < s->start[i + 1]; k++)
            if (s->index[k] != i)
                index[end++] = s->index[k];
    }
    CHECK(METIS_PartGraphKway(&nodes, &one, start, index, weight, NULL, NULL, &ranks, NULL, NULL, NULL, &cut,
                              owner) != METIS_OK);
    free(start), free(index), free(weight);
}

/* Each rank's nodes keep their order. */
static Layout lay_out(const System *s, const int *owner)
{
    Layout l = {zeros(ranks, sizeof(int)), zeros(ranks, sizeof(int)), zeros(s->nodes, sizeof(int)),
                zeros(s->nodes, sizeof(int))};
    for (int i = 0; i < s->nodes; i++)
        l.place[i] = l.count[owner[i]]++;
    for (int r = 1; r < ranks; r++)
        l.first[r] = l.first[r - 1] + l.count[r - 1];
    for (int i = 0; i < s->nodes; i++)
        l.node[l.place[i] += l.first[owner[i]]] = i;
    l.own_first = l.first[rank];
    l.own_count = l.count[rank];
    return l;
}

/* The rank's rows, with `size` unknowns a node: the system's own, or 1 for the graph of the nodes. */
static Mat assemble(const System *s, const Layout *l, int size)
{
    int *inside = zeros(l->own_count, sizeof(int)), *outside = zeros(l->own_count, sizeof(int));
    const int *own = l->node + l->own_first;
    for (int p = 0; p < l->own_count; p++)
        for (int k = s->start[own[p]]; k < s->start[own[p] + 1]; k++)
            ((unsigned)(l->place[s->index[k]] - l->own_first) < (unsigned)l->own_count ? inside
                                                                                       : outside)[p]++;
    Mat a;
    CHECK(MatCreate(PETSC_COMM_WORLD, &a) || MatSetType(a, MATAIJ));
    CHECK(MatSetSizes(a, size * l->own_count, size * l->own_count, PETSC_DETERMINE, PETSC_DETERMINE));
    CHECK(MatXAIJSetPreallocation(a, size, inside, outside, NULL, NULL));
    for (int p = 0, row = l->own_first; p < l->own_count; p++, row++)
        for (int k = s->start[own[p]]; k < s->start[own[p] + 1]; k++)
            CHECK(MatSetValuesBlocked(a, 1, &row, 1, &l->place[s->index[k]],
                                      s->value + (size_t)k * s->size * s->size, INSERT_VALUES));
    CHECK(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY) || MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
    CHECK(MatSetOption(a, MAT_SPD, PETSC_TRUE) || MatSetOption(a, MAT_SPD_ETERNAL, PETSC_TRUE));
    free(inside), free(outside);
    return a;
}

/* Returns the seconds that finding the order took. */
static double renumber(const System *s, Layout *l)
{
    Mat graph = assemble(s, l, 1), local;
    IS rows, cols;
    const int *order;
    common_lap();
    CHECK(MatGetDiagonalBlock(graph, &local) || MatGetOrdering(local, MATORDERINGRCM, &rows, &cols));
    double seconds = common_lap();
    CHECK(ISGetIndices(rows, &order));
    int *own = zeros(l->own_count, sizeof(int));
    for (int p = 0; p < l->own_count; p++)
        own[p] = l->node[l->own_first + order[p]];
    CHECK(MPI_Allgatherv(own, l->own_count, MPI_INT, l->node, l->count, l->first, MPI_INT, PETSC_COMM_WORLD));
    for (int p = 0; p < s->nodes; p++)
        l->place[l->node[p]] = p;
    CHECK(ISRestoreIndices(rows, &order) || ISDestroy(&rows) || ISDestroy(&cols) || MatDestroy(&graph));
    free(own);
    return seconds;
}

static size_t unknown_at(const System *s, const Layout *l, int own_row)
{
    return (size_t)l->node[l->own_first + own_row / s->size] * s->size + own_row % s->size;
}

static Vec distribute(const System *s, const Layout *l, Mat a, const double *whole)
{
    Vec v;
    double *own;
    CHECK(MatCreateVecs(a, &v, NULL) || VecGetArray(v, &own));
    for (int i = 0; i < l->own_count * s->size; i++)
        own[i] = whole[unknown_at(s, l, i)];
    CHECK(VecRestoreArray(v, &own));
    return v;
}

static void attach_modes(const System *s, const Layout *l, Mat a)
{
    Vec mode[MOST_MODES];
    MatNullSpace space;
    for (int m = 0; m < s->modes; m++)
        mode[m] = distribute(s, l, a, s->mode + (size_t)m * s->nodes * s->size);
    CHECK(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_FALSE, s->modes, mode, &space));
    CHECK(MatSetNearNullSpace(a, space) || MatNullSpaceDestroy(&space));
    for (int m = 0; m < s->modes; m++)
        CHECK(VecDestroy(&mode[m]));
}

static void save(const System *s, const Layout *l, Vec x, const char *path)
{
    int rows = s->nodes * s->size;
    double *whole = zeros(rows, sizeof *whole), *own;
    CHECK(VecGetArray(x, &own));
    for (int i = 0; i < l->own_count * s->size; i++)
        whole[unknown_at(s, l, i)] = own[i];
    CHECK(VecRestoreArray(x, &own));
    CHECK(MPI_Reduce(rank ? whole : MPI_IN_PLACE, whole, rows, MPI_DOUBLE, MPI_SUM, 0, PETSC_COMM_WORLD));
    FILE *file = rank ? NULL : fopen(path, "wb");
    CHECK(!rank && (!file || fwrite(whole, sizeof *whole, rows, file) != (size_t)rows || fclose(file)));
    free(whole);
}

static PetscBool is_given(const char *option)
{
    PetscBool given;
    CHECK(PetscOptionsHasName(NULL, NULL, option, &given));
    return given;
}

/* Returns the seconds of its iterations, on which all ranks agree. */
static double try(const System *s, const int *owner, const char *options, const char *answer)
{
    CHECK(PetscOptionsClear(NULL) || PetscOptionsInsertString(NULL, options));
    Layout l = lay_out(s, owner);
    double analyse = is_given("-renumber") ? renumber(s, &l) : 0;
    Mat a = assemble(s, &l, s->size);
    if (is_given("-as_hypre")) /* which spares BoomerAMG a copy on the clock */
        CHECK(MatConvert(a, MATHYPRE, MAT_INPLACE_MATRIX, &a));
    if (s->modes > 0)
        attach_modes(s, &l, a);
    Vec b = distribute(s, &l, a, s->b), x;
    KSP cg;
    CHECK(VecDuplicate(b, &x) || KSPCreate(PETSC_COMM_WORLD, &cg) || KSPSetOperators(cg, a, a));
    CHECK(KSPSetType(cg, KSPCG) || KSPSetNormType(cg, KSP_NORM_UNPRECONDITIONED) || KSPSetFromOptions(cg));
    common_lap();
    CHECK(KSPSetUp(cg));
    double factor = common_lap();
    CHECK(KSPSolve(cg, b, x));
    double solve = common_lap();
    int iterations;
    CHECK(KSPGetIterationNumber(cg, &iterations));
    save(s, &l, x, answer);
    if (!rank)
        printf("{\"iterations\":%d,\"time\":{\"analyse\":%g,\"factor\":%g,\"solve\":%g}}\n", iterations,
               analyse, factor, solve);
    CHECK(fflush(stdout) || KSPDestroy(&cg) || VecDestroy(&b) || VecDestroy(&x) || MatDestroy(&a));
    free(l.first), free(l.count), free(l.node), free(l.place);
    CHECK(MPI_Bcast(&solve, 1, MPI_DOUBLE, 0, PETSC_COMM_WORLD));
    return solve;
}

int main(int argc, char **argv)
{
    _Static_assert(sizeof(PetscInt) == sizeof(int) && sizeof(idx_t) == sizeof(int), "indices have 32 bits");
    CHECK(argc < 4 || PetscInitializeNoArguments());
    CHECK(MPI_Comm_rank(PETSC_COMM_WORLD, &rank) || MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
    System s = map_system(argv[1]);
    int *owner = zeros(s.nodes, sizeof *owner);
    if (ranks > 1 && !rank)
        partition(&s, owner);
    CHECK(MPI_Bcast(owner, s.nodes, MPI_INT, 0, PETSC_COMM_WORLD));
    const char *slow = "";
    for (int k = 3, done = 0; k < argc; k++) {
        if (!strcmp(argv[k], slow))
            continue;
        char answer[4096];
        snprintf(answer, sizeof answer, "%s.%d", argv[2], done++);
        if (try(&s, owner, argv[k], answer) > LONG_SECONDS)
            slow = argv[k];
    }
    return PetscFinalize();
}
