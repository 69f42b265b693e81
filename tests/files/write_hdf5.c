/* Writes hdf5/problem.mat from octave/problem.mat. Link it with -lmatio, and run it in this folder. */
#include <matio.h>

int main(void)
{
    mat_t *from = Mat_Open("octave/problem.mat", MAT_ACC_RDONLY);
    mat_t *to = Mat_CreateVer("hdf5/problem.mat", NULL, MAT_FT_MAT73);
    matvar_t *problem = from && to ? Mat_VarRead(from, "Problem") : NULL;
    return !problem || Mat_VarWrite(to, problem, MAT_COMPRESSION_NONE) || Mat_Close(to);
}
