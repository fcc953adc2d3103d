/* Every rank meets the others at a barrier. If the file named by the argument exists, rank 2
 * removes it and aborts instead, which leaves the others blocked. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 2 && argc > 1 && remove(argv[1]) == 0) abort();
    MPI_Barrier(MPI_COMM_WORLD);
    printf("rank %d of %d passed the barrier\n", rank, size);
    return MPI_Finalize();
}
