/* Fails each allocation in turn, or changes the file during it. The functions below take the place of
 * base/alloc.c. */
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/alloc.h"
#include "sparse/describe.h"
#include "sparse/model.h"
#include "test_io_support.h"

static atomic_int until_failure, live_blocks;
static void (*instead_of_failing)(void);

void *sp_realloc(void *block, int64_t count, size_t size)
{
    if (atomic_fetch_sub(&until_failure, 1) == 0) {
        if (!instead_of_failing)
            return NULL;
        instead_of_failing();
    }
    live_blocks += block == NULL;
    return realloc(block, (size_t)count * size + 1);
}

void *sp_alloc(int64_t count, size_t size)
{
    return sp_realloc(NULL, count, size);
}

void *sp_calloc(int64_t count, size_t size)
{
    void *block = sp_alloc(count, size);
    return block ? memset(block, 0, (size_t)count * size) : NULL;
}

void sp_free(void *block)
{
    live_blocks -= block != NULL;
    free(block);
}

static void fail_each_allocation(sp_status (*work)(void), sp_status unhindered)
{
    for (int allowed = 0;; allowed++) {
        until_failure = allowed;
        sp_status status = work();
        assert_int_equal(live_blocks, 0);
        assert_int_equal(status, until_failure < 0 ? SP_NOMEM : unhindered);
        if (until_failure >= 0) {
            assert_true(allowed > 0);
            return;
        }
    }
}

static sp_status read_transpose_and_write(void)
{
    sp_matrix a = {0}, transpose = {0};
    sp_description facts;
    sp_error error = {0};
    sp_status status = sp_read_matrix("a.mtx", (sp_read_options){0}, &a, &error);
    if (status == SP_OK)
        status = sp_matrix_transpose(&a, true, &transpose);
    if (status == SP_OK)
        status = sp_describe(&a, &facts);
    if (status == SP_OK)
        status = save("saved.mtx", &transpose, NULL);
    sp_matrix_free(&a);
    sp_matrix_free(&transpose);
    return status;
}

static sp_status read_sides_from_a_pipe(void)
{
    FILE *pipe = popen("cat a.mtx", "r");
    assert_int_equal(dup2(fileno(pipe), STDIN_FILENO), STDIN_FILENO);
    sp_rhs b = {0};
    sp_error error = {0};
    sp_status status = sp_read_rhs("-", (sp_read_options){0}, 2, &b, &error);
    pclose(pipe);
    if (status == SP_OK)
        status = sp_rhs_densify(&b);
    if (status == SP_OK)
        status = save("saved.mtx", NULL, &b.dense);
    sp_rhs_free(&b);
    return status;
}

static sp_status write_the_model(void)
{
    sp_matrix a = {0};
    sp_dense b = {0};
    sp_status status = sp_model_laplacian(120, &a);
    if (status == SP_OK)
        status = sp_model_rhs(a.rows, &b);
    if (status == SP_OK)
        status = save("a.mtx", &a, NULL);
    sp_matrix_free(&a);
    sp_dense_free(&b);
    return status;
}

static void small_files(void **state)
{
    (void)state;
    const char *texts[] = {SYMMETRIC "2 2 3\n2 1 1\n2 1 1\n1 1 1\n",
                           BANNER "array complex general\n2 1\n1 2\n3 4\n",
                           "title\n2 1 1\nPSA 2 2 2\n(3I2) (2I2)\n 1 3 3\n 1 2\n"};
    for (size_t i = 0; i < SP_COUNT(texts); i++) {
        put_text("a.mtx", texts[i]);
        fail_each_allocation(read_transpose_and_write, SP_OK);
        fail_each_allocation(read_sides_from_a_pipe, SP_OK);
    }
}

static void files_of_other_programs(void **state)
{
    (void)state;
    const char *names[] = {"scipy/A_bsr.npz",  "scipy/A_dia.npz",  "scipy/A_rows.npy",
                           "scipy/system.mat", "petsc/system.dat", "octave/complex_system.txt"};
    for (size_t i = 0; i < SP_COUNT(names); i++) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/tests/files/%s", repository, names[i]);
        remove("a.mtx");
        assert_int_equal(symlink(path, "a.mtx"), 0);
        fail_each_allocation(read_transpose_and_write, SP_OK);
    }
    remove("a.mtx");
    put_text("a.mtx", "b\n1\n2j\n");
    fail_each_allocation(read_sides_from_a_pipe, SP_OK);
}

static void invalid_files(void **state)
{
    (void)state;
    put_text("a.mtx", SYMMETRIC "2 2 2\n2 1 1\n1 2 1\n");
    fail_each_allocation(read_transpose_and_write, SP_INVALID_INPUT);
    put_text("a.mtx", SYMMETRIC "2 2 2\n2 1 1\n1 1 x\n");
    fail_each_allocation(read_transpose_and_write, SP_INVALID_INPUT);
}

static void a_file_for_several_threads(void **state)
{
    (void)state;
    fail_each_allocation(write_the_model, SP_OK);
    fail_each_allocation(read_transpose_and_write, SP_OK);
}

static void a_compressed_member_of_a_compressed_archive(void **state)
{
    (void)state;
    put_text("m.mtx", SYMMETRIC "2 2 2\n2 1 1\n1 1 1\n");
    assert_int_equal(system("gzip m.mtx && touch m_x.mtx && tar czf a.mtx m_x.mtx m.mtx.gz"), 0);
    fail_each_allocation(read_transpose_and_write, SP_OK);
}

static sp_mappings mappings;
static atomic_int repairs;

static void repair(int number, siginfo_t *cause, void *unused)
{
    (void)number, (void)unused;
    if (!sp_mappings_repair(&mappings, cause->si_addr))
        abort();
    repairs++;
}

static off_t file_size(void)
{
    struct stat file;
    return stat("a.mtx", &file) == 0 ? file.st_size : -1;
}

static void cut_in_half(void)
{
    assert_int_equal(truncate("a.mtx", file_size() / 2), 0);
}

/* What is left is a valid file, with another last value. */
static void cut_a_digit(void)
{
    assert_int_equal(truncate("a.mtx", file_size() - 2), 0);
}

static void rewrite_a_digit(void)
{
    int fd = open("a.mtx", O_WRONLY);
    assert_int_equal(pwrite(fd, "7", 1, file_size() - 2), 1);
    close(fd);
}

/* The change must be noticed, or come after all has been read. */
static void change_at_each_allocation(void (*change)(void), sp_read_options options)
{
    until_failure = -1;
    sp_matrix whole = load("whole");
    int refused = 0;
    instead_of_failing = change;
    for (int allowed = 0; allowed == 0 || until_failure < 0; allowed++) {
        assert_int_equal(system("cp whole a.mtx && touch -d @0 a.mtx"), 0);
        sp_matrix a = {0};
        sp_error error = {0};
        until_failure = allowed;
        sp_status status = sp_read_matrix("a.mtx", options, &a, &error);
        if (status == SP_OK) {
            assert_same_bits(&a, &whole);
        } else {
            assert_int_equal(status, SP_UNREADABLE);
            assert_says(&error, "shortened or changed");
            assert_null(a.start);
            refused++;
        }
        sp_matrix_free(&a);
    }
    instead_of_failing = NULL;
    sp_matrix_free(&whole);
    assert_int_equal(live_blocks, 0);
    assert_true(refused > 0);
}

static void put_diagonal(bool as_harwell_boeing)
{
    enum { N = 60000 }; /* enough for several threads */
    FILE *file = fopen("whole", "w");
    assert_non_null(file);
    if (as_harwell_boeing)
        fprintf(file, "title\n1 1 1 1\nRUA %d %d %d\n(1I8) (1I8) (1F8.2)\n", N, N, N);
    else
        fprintf(file, "%s%d %d %d\n", GENERAL, N, N, N);
    for (int k = 0; as_harwell_boeing && k < 2 * N + 1; k++)
        fprintf(file, "%8d\n", k % (N + 1) + 1);
    for (int k = 1; k <= N; k++)
        fprintf(file, as_harwell_boeing ? "    1.25\n" : "%d %d 1.25\n", k, k);
    assert_int_equal(fclose(file), 0);
}

static void a_file_that_changes_while_it_is_read(void **state)
{
    (void)state;
    void (*const changes[])(void) = {cut_in_half, cut_a_digit, rewrite_a_digit};
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = repair, .sa_flags = SA_SIGINFO}, NULL);
    for (int as_harwell_boeing = 0; as_harwell_boeing <= 1; as_harwell_boeing++) {
        put_diagonal(as_harwell_boeing);
        repairs = 0;
        for (size_t k = 0; k < SP_COUNT(changes); k++)
            change_at_each_allocation(changes[k], (sp_read_options){0});
        assert_int_equal(repairs, 0);
        for (size_t k = 0; k < SP_COUNT(changes); k++)
            change_at_each_allocation(changes[k], (sp_read_options){.mappings = &mappings});
        assert_true(repairs > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_files),
        cmocka_unit_test(files_of_other_programs),
        cmocka_unit_test(invalid_files),
        cmocka_unit_test(a_file_for_several_threads),
        cmocka_unit_test(a_compressed_member_of_a_compressed_archive),
        cmocka_unit_test(a_file_that_changes_while_it_is_read),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
