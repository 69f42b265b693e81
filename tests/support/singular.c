#include "support/singular.h"

sp_solver *factor_singular(trial *t)
{
    sp_context context = trial_context();
    t->options.singular = true;
    t->options.backend = context.gpu ? SP_BACKEND_GPU : SP_BACKEND_CPU;
    t->error = (sp_error){0};
    sp_solver *solver = sp_solver_create(&context, t->a, &t->options);
    assert_non_null(solver);
    if (!(t->status = sp_solver_analyse(solver, &t->error)))
        t->status = sp_solver_factor(solver, &t->error);
    t->report = *sp_solver_report(solver);
    return solver;
}

void solve_singular(trial *t, sp_solver *solver)
{
    sp_dense_free(&t->x);
    t->error = (sp_error){0};
    t->status = sp_solver_solve(solver, t->b, &t->x, &t->error);
    t->report = *sp_solver_report(solver);
}

/* A += weight v v^H, or v v^T, for a v with `count` entries. */
static void add_outer_product(problem p, double weight, int count, const sp_idx *at, const double complex *v)
{
    for (int r = 0; r < count; r++)
        for (int c = 0; c < count; c++)
            *cell(p.a, at[r], at[c]) += weight * (v[r] * (p.form == COMPLEX_SYMMETRIC ? v[c] : conj(v[c])));
}

static double complex random_unit(sp_field field)
{
    static const double complex UNITS[] = {1, -1, I, -I};
    return field == SP_COMPLEX ? UNITS[random_between(0, 3)] : 1;
}

static problem laplacian(sp_field field, double sign, bool is_rounded)
{
    sp_idx n = random_between(2, 50);
    problem p = problem_zeros(n, n, field, HERMITIAN);
    double complex phase[n];
    for (sp_idx i = 0; i < n; i++)
        phase[i] = random_unit(field);
    for (sp_idx i = 0, first = 0; i < n; i++) {
        first = random_between(0, 5) == 0 ? i : first;
        for (int edges = random_between(1, 3); i > first && edges > 0; edges--) {
            sp_idx j = random_between(first, i - 1);
            add_outer_product(p, sign * (is_rounded ? 0.1 + random_fraction() : random_between(1, 9)), 2,
                              (sp_idx[]){i, j}, (double complex[]){phase[i], -phase[j]});
        }
    }
    return p;
}

problem graph_laplacian(sp_field field)
{
    return laplacian(field, 1, false);
}

problem negated_laplacian(sp_field field)
{
    return laplacian(field, -1, false);
}

problem rounded_laplacian(sp_field field)
{
    return laplacian(field, 1, true);
}

problem floating_trusses(sp_field field)
{
    enum { NODES = 6 };
    sp_idx nodes = NODES * random_between(1, 3);
    problem p = problem_zeros(3 * nodes, 3 * nodes, field, HERMITIAN);
    int place[nodes][3];
    for (sp_idx i = 0; i < nodes; i++) {
        for (int d = 0; d < 3; d++)
            place[i][d] = random_between(-3, 3);
        for (sp_idx j = i / NODES * NODES; j < i; j++) {
            sp_idx at[6];
            double complex bar[6];
            for (int d = 0; d < 6; d++) {
                at[d] = 3 * (d < 3 ? i : j) + d % 3;
                bar[d] = (d < 3 ? 1 : -1) * (place[i][d % 3] - place[j][d % 3]);
            }
            add_outer_product(p, random_between(0, 4), 6, at, bar);
        }
    }
    return p;
}

static problem constraints(sp_field field, bool is_rounded)
{
    sp_idx n = random_between(8, 24), free = random_between(1, n / 2), all = free + random_between(1, 24);
    problem p = problem_zeros(n + all, n + all, field, HERMITIAN);
    for (sp_idx i = 0; i < n; i++) {
        put(p, i, random_between(0, i), random_integer(field));
        put(p, i, i, random_between(0, 3) ? 20 : -20);
    }
    for (sp_idx r = 0; r < all; r++)
        for (int terms = random_between(1, 3); terms > 0; terms--) {
            double complex weight = is_rounded ? random_value(field) : random_integer(field);
            sp_idx from = n + random_between(0, free - 1);
            if (r < free)
                put(p, n + r, random_between(0, n - 1), weight);
            for (sp_idx j = 0; r >= free && j < n; j++)
                put(p, n + r, j, *cell(p.a, n + r, j) + weight * *cell(p.a, from, j));
        }
    return p;
}

problem redundant_constraints(sp_field field)
{
    return constraints(field, false);
}

problem rounded_constraints(sp_field field)
{
    return constraints(field, true);
}

problem markov_generator(sp_field field)
{
    sp_idx n = random_between(2, 50), reach = random_between(1, n);
    bool is_transposed = random_between(0, 1), absorbs = random_between(0, 1);
    problem p = problem_zeros(n, n, field, GENERAL);
    for (sp_idx i = 0; i < n; i++) {
        double complex phase = random_unit(field);
        for (int moves = random_between(!absorbs, 3); moves > 0; moves--) {
            sp_idx j = (i + n + random_between(-reach, reach)) % n;
            double complex rate = phase * random_between(1, 9);
            *cell(p.a, is_transposed ? j : i, is_transposed ? i : j) += rate;
            *cell(p.a, i, i) -= rate;
        }
    }
    return p;
}

problem jordan_blocks(sp_field field)
{
    sp_idx n = random_between(2, 24);
    problem p = problem_zeros(n, n, field, GENERAL);
    for (sp_idx i = 0, first = 0, eigenvalue = 0; i < n; i++) {
        if (i > 0 && random_between(0, 2) == 0) {
            first = i;
            eigenvalue = 4 * random_between(0, 1);
        }
        *cell(p.a, i, i) = eigenvalue;
        if (i > first)
            *cell(p.a, i - 1, i) = random_integer(field);
    }
    for (sp_idx shears = random_between(0, 1) * n; shears > 0; shears--) {
        sp_idx from = random_between(0, n - 1), to = (from + random_between(1, n - 1)) % n;
        for (sp_idx j = 0; j < n; j++)
            *cell(p.a, to, j) += *cell(p.a, from, j);
        for (sp_idx i = 0; i < n; i++)
            *cell(p.a, i, from) -= *cell(p.a, i, to);
    }
    return p;
}

static problem product(sp_field field, problem_form form)
{
    enum { TERMS = 4 };
    sp_idx n = random_between(TERMS, 40);
    problem p = problem_zeros(n, n, field, form);
    for (sp_idx rank = random_between(n / 2, n + 2); rank > 0; rank--) {
        sp_idx at[2][TERMS];
        double complex v[2][TERMS];
        for (int k = 0; k < 2 * TERMS; k++) {
            at[k % 2][k / 2] = k < 2 ? rank % n : random_between(0, n - 1);
            v[k % 2][k / 2] = random_integer(field);
        }
        if (form != GENERAL)
            add_outer_product(p, random_between(0, 1) ? 1 : -1, TERMS, at[0], v[0]);
        for (int k = 0; form == GENERAL && k < TERMS * TERMS; k++)
            *cell(p.a, at[0][k / TERMS], at[1][k % TERMS]) += v[0][k / TERMS] * v[1][k % TERMS];
    }
    return p;
}

problem product_of_factors(sp_field field)
{
    return product(field, GENERAL);
}

problem symmetric_product(sp_field field)
{
    return product(field, field == SP_COMPLEX && random_between(0, 1) ? COMPLEX_SYMMETRIC : HERMITIAN);
}

problem nearly_nothing(sp_field field)
{
    sp_idx n = random_between(1, 12);
    problem p = problem_zeros(n, n, field, GENERAL);
    for (int count = random_between(0, 1) * random_between(1, n); count > 0; count--)
        put(p, random_between(0, n - 1), random_between(0, n - 1), random_integer(field));
    return p;
}
