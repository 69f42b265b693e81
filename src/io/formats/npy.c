/* After NumPy's NEP 1: a magic string, a version, the header's length, and a Python dictionary such as
 * {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }. */
#include "io/formats/numpy.h"
#include "io/signature.h"
#include "io/variables.h"

enum { VERSION_AT = 6, LENGTH_AT = 8 };

static const char DAMAGED[] = "the header of its array is damaged or cut short";

/* Leaves the scanner at the key's value. */
static bool find_key(sp_scanner *header, const char *key)
{
    const char *found = memmem(header->at, (size_t)(header->end - header->at), key, strlen(key));
    if (!found || header->end - found <= (ptrdiff_t)strlen(key))
        return false;
    header->at = found + strlen(key) + 1; /* past the closing quote */
    return sp_scan_to_word(header) && sp_scan_bytes(header, ":") && sp_scan_to_word(header);
}

/* -1 if there are no digits, or too many. */
static int64_t take_number(sp_scanner *header)
{
    int64_t number = -1;
    for (char c; header->at < header->end && (c = *header->at) >= '0' && c <= '9'; header->at++) {
        if (number > SP_MOST_ENTRIES / 10)
            return -1;
        number = 10 * SP_MAX(number, 0) + (c - '0');
    }
    return number;
}

/* Sets the type of the array, and how many of its numbers make an element. */
static const char *parse_type(sp_scanner header, sp_npy *array, int64_t *parts)
{
    sp_array *type = array->part;
    if (!find_key(&header, "descr") || header.end - header.at < 4)
        return DAMAGED;
    char order = header.at[1], kind = header.at[2];
    bool is_record = *header.at == '[';
    header.at += 3;
    int64_t size = take_number(&header);
    if ((array->is_pickled = kind == 'O'))
        return "it holds pickled Python objects, which are never loaded; save a sparse matrix with "
               "scipy.sparse.save_npz";
    *parts = kind == 'S' ? size : kind == 'c' ? 2 : 1;
    size = *parts > 0 ? size / *parts : 0;
    bool is_real = kind == 'f' || kind == 'c', is_whole = kind && strchr("iubS", kind);
    if (is_record || !(is_real || is_whole) ||
        !(size == 4 || size == 8 || (is_whole && (size == 1 || size == 2))))
        return "its dtype is none of float32, float64, complex64, complex128, integers and bool; convert it "
               "with astype(float)";
    *type = sp_array_of(NULL, 0, (char)(is_real ? 'f' : kind == 'b' ? 'u' : kind), (int)size);
    type->is_big_endian = order == '>';
    return order && strchr("<>|", order) && (order != '|' || size == 1) ? NULL : DAMAGED;
}

static const char *parse_shape(sp_scanner header, sp_npy *array)
{
    if (!find_key(&header, "shape") || !sp_scan_bytes(&header, "("))
        return DAMAGED;
    while (sp_scan_to_word(&header) && !sp_scan_bytes(&header, ")")) {
        if (array->dimensions == SP_NPY_MOST_DIMENSIONS)
            return "its array has more than two dimensions";
        if ((array->shape[array->dimensions++] = take_number(&header)) < 0)
            return DAMAGED;
        sp_scan_bytes(&header, "L"); /* from Python 2 */
        sp_scan_bytes(&header, ",");
    }
    return NULL;
}

const char *sp_npy_parse(const char *bytes, size_t size, sp_npy *out)
{
    *out = (sp_npy){.shape = {1, 1, 1}};
    if (size < LENGTH_AT + sizeof(uint32_t) || sp_signature_of(bytes, size) != SP_NPY)
        return DAMAGED;
    sp_array length = {bytes + LENGTH_AT, 1, 'u', bytes[VERSION_AT] == 1 ? 2 : 4, 1, .is_big_endian = false};
    size_t data = LENGTH_AT + (size_t)length.size + (size_t)sp_array_at(&length, 0);
    if (data > size)
        return DAMAGED;
    sp_scanner header = {.at = length.bytes + length.size, .end = bytes + data}, order = header;
    int64_t parts = 1;
    const char *fault = parse_shape(header, out);
    if (fault || (fault = parse_type(header, out, &parts)))
        return fault;
    out->is_fortran_order = find_key(&order, "fortran_order") && sp_scan_bytes(&order, "True");
    double count = (double)out->shape[0] * (double)out->shape[1] * (double)out->shape[2] * (double)parts;
    if (count > 0x1p53 || !(out->is_fortran_order || sp_scan_bytes(&order, "False")))
        return DAMAGED;
    bool is_complex = out->part->kind == 'f' && parts == 2;
    out->part->bytes = bytes + data;
    out->part->count = (int64_t)count / (is_complex ? 2 : 1);
    out->size = data + (size_t)count * (size_t)out->part->size;
    if (is_complex && out->size <= size)
        sp_array_split_pairs(out->part);
    return NULL;
}

sp_status sp_npy_open(sp_reader *in, const char *bytes, size_t size, sp_npy *out)
{
    const char *fault = sp_npy_parse(bytes, size, out);
    in->found_none = fault && fault != DAMAGED && in->only_looks;
    if (!fault && out->size != size)
        fault = out->size > size ? "it is cut short" : "other data follows its array; save one to a file";
    return fault ? sp_scan_fail(&in->size_line, SP_INVALID_INPUT, "%s", fault) : SP_OK;
}

sp_status sp_npy_read_dense(sp_reader *in, const sp_npy *array, sp_rhs *out)
{
    return sp_read_stored(in,
                          (sp_stored){SP_FULL,
                                      {array->shape[0], array->shape[1]},
                                      {array->part[0], array->part[1]},
                                      .major = array->is_fortran_order ? SP_COLS : SP_ROWS},
                          out);
}

sp_status sp_npy_read(sp_reader *in, sp_rhs *out)
{
    sp_npy array;
    sp_choice choice = {.in = in};
    in->options.variable = NULL; /* the array has no name */
    sp_status status = sp_npy_open(in, in->text->bytes, in->text->size, &array);
    if (!status && sp_npy_is_matrix(&array) && in->purpose != SP_SEEK_BUNDLED)
        sp_choice_offer(&choice,
                        (sp_variable){"a vector", array.shape[0], array.shape[1], .is_sparse = false});
    if (!status)
        status = sp_choice_settle(&choice);
    return status ? status : sp_npy_read_dense(in, &array, out);
}
