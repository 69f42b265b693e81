/* A zip archive of .npy files. scipy.sparse.save_npz calls them format, shape, data, and by the format indptr
 * and indices, row and col, coords, or offsets. Any others are variables, as numpy.savez writes them. */
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <stdio.h>

#include "base/alloc.h"
#include "io/formats/numpy.h"
#include "io/variables.h"

enum { FORMAT, SHAPE, DATA, INDPTR, INDICES, ROW, COL, COORDS, OFFSETS, IS_ARRAY, SCIPY_MEMBERS };
enum { DENSE = SCIPY_MEMBERS, MEMBERS, LONGEST_HEADER = 4096 };

static const char *const SCIPY_NAMES[SCIPY_MEMBERS] = {"format", "shape", "data",   "indptr",  "indices",
                                                       "row",    "col",   "coords", "offsets", "_is_array"};

typedef struct {
    sp_reader *in;
    struct archive *zip;
    int64_t place[MEMBERS]; /* among the archive's entries, from 1; 0 for a member that is not wanted */
    sp_npy array[MEMBERS];
    char *bytes[MEMBERS];
    sp_choice choice;
    int64_t arrays;
    bool is_vector; /* the sparse matrix has one row or column */
} npz;

typedef sp_status visitor(npz *file, struct archive_entry *entry, int64_t place);

static sp_status refuse_zip(const npz *file)
{
    const char *detail = archive_error_string(file->zip);
    if (archive_errno(file->zip) == ENOMEM)
        return SP_NOMEM;
    return sp_fail(file->in->size_line.error, SP_UNREADABLE,
                   "cannot read %.700s: the zip archive is damaged or cut short%s%.*s", file->in->text->name,
                   detail ? ": " : "", detail ? (int)strcspn(detail, "\n") : 0, detail ? detail : "");
}

/* By the directory at the archive's end, so that members can be skipped, and a cut shows at once. */
static sp_status go_through(npz *file, visitor *visit)
{
    const sp_text *text = file->in->text;
    if (!(file->zip = archive_read_new()))
        return SP_NOMEM;
    archive_read_support_format_zip_seekable(file->zip);
    int result = archive_read_open_memory(file->zip, text->bytes, text->size);
    sp_status status = SP_OK;
    struct archive_entry *entry = NULL;
    for (int64_t place = 1; !status && result >= ARCHIVE_WARN; place++) {
        if ((result = archive_read_next_header(file->zip, &entry)) == ARCHIVE_EOF)
            break;
        status = result >= ARCHIVE_WARN ? visit(file, entry, place) : SP_OK;
    }
    if (!status && result != ARCHIVE_EOF)
        status = refuse_zip(file);
    archive_read_free(file->zip);
    return status;
}

/* False unless the entry is NAME.npy. */
static bool name_variable(struct archive_entry *entry, sp_variable *variable)
{
    const char *path = archive_entry_pathname(entry), *dot = path ? strrchr(path, '.') : NULL;
    if (dot)
        snprintf(variable->name, sizeof variable->name, "%.*s", (int)(dot - path), path);
    return dot && strcmp(dot, ".npy") == 0;
}

static int scipy_member(const char *name)
{
    int member = 0;
    while (member < SCIPY_MEMBERS && strcmp(name, SCIPY_NAMES[member]) != 0)
        member++;
    return member;
}

/* The first bytes of a member, which hold its header. */
typedef struct {
    char bytes[LONGEST_HEADER];
    size_t size;
    sp_npy array;
    const char *fault;
} opening;

static sp_status peek(const npz *file, opening *start)
{
    la_ssize_t size = archive_read_data(file->zip, start->bytes, sizeof start->bytes);
    start->size = (size_t)SP_MAX(size, 0);
    start->fault = sp_npy_parse(start->bytes, start->size, &start->array);
    return size < 0 ? refuse_zip(file) : SP_OK;
}

static sp_status find_scipy_members(npz *file, struct archive_entry *entry, int64_t place)
{
    sp_variable variable;
    if (!name_variable(entry, &variable))
        return SP_OK;
    file->arrays++;
    if (scipy_member(variable.name) < SCIPY_MEMBERS)
        file->place[scipy_member(variable.name)] = place;
    if (scipy_member(variable.name) != SHAPE)
        return SP_OK;
    opening start;
    const sp_array *shape = start.array.part;
    sp_status status = peek(file, &start);
    if (!start.fault && start.array.size <= start.size)
        file->is_vector = shape->count < 2 || sp_array_at(shape, 0) <= 1 || sp_array_at(shape, 1) <= 1;
    return status;
}

static bool is_sparse(const npz *file)
{
    const int64_t *place = file->place;
    return place[DATA] && (place[INDPTR] || place[ROW] || (place[FORMAT] && place[SHAPE]));
}

static sp_status offer_dense(npz *file, struct archive_entry *entry, int64_t place)
{
    sp_variable variable = {0};
    if (!name_variable(entry, &variable) || (is_sparse(file) && scipy_member(variable.name) < SCIPY_MEMBERS))
        return SP_OK;
    opening start;
    const sp_npy *array = &start.array;
    sp_status status = peek(file, &start);
    variable.obstacle = start.fault ? start.fault : sp_npy_is_matrix(array) ? NULL : SP_NO_MATRIX;
    if (array->is_pickled) { /* as a sparse matrix is that was given to numpy.savez */
        variable.is_sparse = true;
        variable.rows = variable.cols = SP_IDX_MAX;
    } else if (sp_npy_is_matrix(array)) {
        variable.rows = array->shape[0];
        variable.cols = array->shape[1];
    }
    if (sp_choice_offer(&file->choice, variable))
        file->place[DENSE] = place;
    return status;
}

/* Asks for one byte more than is declared, since the checksum is compared only at the end. */
static sp_status load_member(npz *file, struct archive_entry *entry, int64_t place)
{
    int member = 0;
    while (member < MEMBERS && file->place[member] != place)
        member++;
    if (member == MEMBERS)
        return SP_OK;
    const sp_text *text = file->in->text;
    int64_t size = archive_entry_size(entry);
    if (size < 0 || size / SP_DEFLATE_MOST_RATIO > (int64_t)text->size)
        return refuse_zip(file);
    sp_status status = sp_text_require(text, (double)size, file->in->size_line.error);
    if (status || !(file->bytes[member] = sp_alloc(size + 1, 1)))
        return status ? status : SP_NOMEM;
    if (archive_read_data(file->zip, file->bytes[member], (size_t)size + 1) != size)
        return refuse_zip(file);
    return sp_npy_open(file->in, file->bytes[member], (size_t)size, &file->array[member]);
}

static bool has_format(const npz *file, const char *format)
{
    const sp_array *name = file->array[FORMAT].part;
    return name->kind == 'S' && name->count == 3 && memcmp(name->bytes, format, 3) == 0;
}

/* Clears *is_whole if the member is missing, or holds no integers. */
static sp_array integers(const npz *file, int member, bool *is_whole)
{
    sp_array array = file->array[member].part[0];
    *is_whole &= array.kind == 'i' || array.kind == 'u';
    return array;
}

/* One array with a row for each dimension. */
static void split_coordinates(sp_array all, int dimensions, sp_stored *stored)
{
    for (int axis = 0; axis < dimensions; axis++) {
        stored->index[axis] = all;
        stored->index[axis].count = all.count / dimensions;
        stored->index[axis].bytes += axis * stored->index[axis].count * all.size;
    }
}

/* An array of one dimension becomes a column. */
static bool describe_sparse(const npz *file, sp_stored *stored)
{
    const sp_npy *data = &file->array[DATA];
    bool is_whole = data->part->kind != 'S' && !(data->is_fortran_order && data->dimensions == 3);
    sp_array shape = integers(file, SHAPE, &is_whole);
    if (!is_whole || shape.count < 1 || shape.count > 2)
        return false;
    *stored = (sp_stored){.size = {1, 1}, .part = {data->part[0], data->part[1]}};
    for (int axis = 0; axis < shape.count; axis++)
        stored->size[axis] = (int64_t)SP_MIN(sp_array_at(&shape, axis), 0x1p62);
    if (has_format(file, "dia")) {
        stored->layout = SP_DIAGONALS;
        stored->index[0] = integers(file, OFFSETS, &is_whole);
        stored->major = data->is_fortran_order ? SP_COLS : SP_ROWS;
    } else if (has_format(file, "coo") && file->place[COORDS]) {
        stored->layout = SP_COORDINATES;
        split_coordinates(integers(file, COORDS, &is_whole), (int)shape.count, stored);
        is_whole &= !file->array[COORDS].is_fortran_order;
    } else if (has_format(file, "coo")) {
        stored->layout = SP_COORDINATES;
        stored->index[SP_ROWS] = integers(file, ROW, &is_whole);
        stored->index[SP_COLS] = integers(file, COL, &is_whole);
    } else {
        is_whole &= has_format(file, "csr") || has_format(file, "csc") || has_format(file, "bsr");
        stored->layout = SP_COMPRESSED;
        stored->major = has_format(file, "csc") || shape.count == 1 ? SP_COLS : SP_ROWS;
        stored->index[stored->major] = integers(file, INDPTR, &is_whole);
        stored->index[1 - stored->major] = integers(file, INDICES, &is_whole);
        memcpy(stored->block, data->shape + 1, sizeof stored->block);
    }
    return is_whole;
}

static sp_status read_npz(npz *file, sp_rhs *out)
{
    sp_reader *in = file->in;
    sp_status status = go_through(file, find_scipy_members);
    if (status)
        return status;
    if ((in->found_none = file->arrays == 0))
        return sp_scan_fail(&in->size_line, SP_INVALID_INPUT,
                            "a zip archive, but not NumPy's; unpack it, or save a spreadsheet as CSV");
    /* The sparse matrix has no name, and its size plays no part in the choice. */
    if (is_sparse(file) && in->purpose == SP_SEEK_MATRIX)
        in->options.variable = NULL;
    if (is_sparse(file))
        sp_choice_offer(&file->choice, file->is_vector ? (sp_variable){"a vector", .is_sparse = true}
                                                       : (sp_variable){"A", .is_sparse = true});
    if ((status = go_through(file, offer_dense)) || (status = sp_choice_settle(&file->choice)))
        return status;
    bool is_dense = !file->choice.best.is_sparse;
    memset(&file->place[is_dense ? 0 : DENSE], 0, (is_dense ? SCIPY_MEMBERS : 1) * sizeof *file->place);
    if ((status = go_through(file, load_member)))
        return status;
    if (is_dense && file->bytes[DENSE] && sp_npy_is_matrix(&file->array[DENSE]))
        return sp_npy_read_dense(in, &file->array[DENSE], out);
    sp_stored stored;
    if (is_dense || !file->bytes[DATA] || !describe_sparse(file, &stored))
        return sp_scan_fail(&in->size_line, SP_INVALID_INPUT,
                            "its arrays do not give a sparse matrix with its format and shape; save it with "
                            "scipy.sparse.save_npz");
    return sp_read_stored(in, stored, out);
}

sp_status sp_npz_read(sp_reader *in, sp_rhs *out)
{
    npz file = {.in = in, .choice = {.in = in}};
    sp_status status = read_npz(&file, out);
    for (int member = 0; member < MEMBERS; member++)
        sp_free(file.bytes[member]);
    return status;
}
