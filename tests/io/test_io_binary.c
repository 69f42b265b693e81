/* Binary files that are cut short or damaged. */
#include "test_io_support.h"

typedef struct {
    char bytes[4096];
    size_t size;
} content;

static content get_file(const char *name)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/tests/files/%s", repository, name);
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    content all;
    all.size = fread(all.bytes, 1, sizeof all.bytes, file);
    assert_true(feof(file));
    fclose(file);
    return all;
}

/* Whether it is read. If `right` is not NULL, it must then be that. */
static bool is_read(const content *given, size_t size, const sp_matrix *right)
{
    FILE *file = fopen("a", "w");
    assert_non_null(file);
    assert_int_equal(fwrite(given->bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    sp_matrix a = {0};
    sp_error error = {0};
    sp_status status = sp_read_matrix("a", (sp_read_options){0}, &a, &error);
    if (status == SP_OK && right)
        assert_same_bits(&a, right);
    assert_true(status == SP_OK || (error.message[0] && status != SP_NOMEM));
    sp_matrix_free(&a);
    return status == SP_OK;
}

static sp_matrix load_whole(const content *given)
{
    assert_true(is_read(given, given->size, NULL));
    return load("a");
}

/* A cut that falls between two variables may leave A whole. */
static void no_cut_gives_another_matrix(void **state)
{
    (void)state;
    const char *names[] = {"scipy/A_coo.npz", "scipy/A_rows.npy", "scipy/system.mat", "petsc/system.dat",
                           "octave/A_full.txt"};
    for (size_t i = 0; i < SP_COUNT(names); i++) {
        content given = get_file(names[i]);
        sp_matrix a = load_whole(&given);
        size_t read = 0;
        for (size_t size = 0; size < given.size; size++)
            read += is_read(&given, size, &a);
        assert_in_range(read, 0, 2);
        sp_matrix_free(&a);
    }
}

static void checksums_catch_a_changed_bit(void **state)
{
    (void)state;
    const char *names[] = {"scipy/A_csr.npz", "scipy/A_bsr.npz", "octave/problem.mat"};
    for (size_t i = 0; i < SP_COUNT(names); i++) {
        content given = get_file(names[i]);
        sp_matrix a = load_whole(&given);
        for (size_t k = 0; k < given.size; k++) {
            content damaged = given;
            damaged.bytes[k] = (char)(damaged.bytes[k] ^ 1 << k % 8);
            is_read(&damaged, damaged.size, &a);
        }
        sp_matrix_free(&a);
    }
}

static void sizes_and_indices_are_not_trusted(void **state)
{
    (void)state;
    enum { INTEGERS = 4 + 6 + 16 }; /* the header, the rows' lengths and the columns */
    content given = get_file("petsc/system.dat");
    for (size_t k = 0; k < INTEGERS; k++)
        for (int sign = 0; sign < 2; sign++) {
            content damaged = given;
            damaged.bytes[4 * k] = sign ? '\x80' : '\x7f';
            assert_false(is_read(&damaged, damaged.size, NULL));
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_cut_gives_another_matrix),
        cmocka_unit_test(checksums_catch_a_changed_bit),
        cmocka_unit_test(sizes_and_indices_are_not_trusted),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
