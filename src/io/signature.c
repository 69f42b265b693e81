#include "io/signature.h"

#include <string.h>

#include "base/types.h"

#define BYTES(text) text, sizeof(text) - 1

/* A MAT-file's header is free text up to its version, 1 or 2, and its byte order. PETSc begins with the
 * number of a class, Vec, Mat or IS, in 32 or 64 bits. */
static const struct {
    sp_signature format;
    size_t offset;
    const char *bytes;
    size_t size;
} SIGNATURES[] = {
    {SP_NPY, 0, BYTES("\x93NUMPY")},    {SP_ZIP, 0, BYTES("PK\3\4")},
    {SP_MAT, 124, BYTES("\0\1IM")},     {SP_MAT, 124, BYTES("\0\2IM")},
    {SP_MAT, 124, BYTES("\1\0MI")},     {SP_MAT, 124, BYTES("\2\0MI")},
    {SP_PETSC, 0, BYTES("\0\x12\x7b")}, {SP_PETSC, 0, BYTES("\0\0\0\0\0\x12\x7b")},
};

sp_signature sp_signature_of(const char *bytes, size_t size)
{
    for (size_t k = 0; k < SP_COUNT(SIGNATURES); k++)
        if (size >= SIGNATURES[k].offset + SIGNATURES[k].size &&
            memcmp(bytes + SIGNATURES[k].offset, SIGNATURES[k].bytes, SIGNATURES[k].size) == 0)
            return SIGNATURES[k].format;
    return SP_NOT_BINARY;
}
