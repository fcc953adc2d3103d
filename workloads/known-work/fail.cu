// Runs three sound kernels, then fails as its argument says.

#include <csignal>
#include <string>

#include "gpu.h"

__global__ void twice(float* values) { values[thread_index()] *= 2; }

__global__ void write_far_away(float* values) { values[thread_index() + (size_t(1) << 40)] = 1; }

__global__ void wait_for_zero(volatile float* values) {
    while (values[0] != 0) {}
}

bool crash_at_exit = false;

// Stands for a library whose teardown is broken.
struct Library {
    ~Library() {
        if (crash_at_exit) raise(SIGSEGV);
    }
} library;

int main(int argc, char** argv) {
    const std::string how = argc == 2 ? argv[1] : "";
    if (how == "abort-at-start") abort();
    float* values = filled<float>(1 << 20);
    for (int launch = 0; launch < 3; launch++) twice<<<4096, 256>>>(values);
    finish_kernels();
    if (how == "illegal-address") {
        write_far_away<<<1, 32>>>(values);
    } else if (how == "abort") {
        abort();
    } else if (how == "crash-at-exit") {
        crash_at_exit = true;
    } else if (how == "endless") {
        wait_for_zero<<<1, 32>>>(values);
    } else {
        fputs("usage: fail illegal-address|abort|abort-at-start|crash-at-exit|endless\n", stderr);
        return 2;
    }
    finish_kernels();
}
