// What the kernels use of CUDA, for g++. They have no shared memory or barriers, so threads can run in turn.
#include <math.h>

#include <cstddef>
#include <utility>

#define __global__
#define __device__

struct Index {
    unsigned x, y;
};
static thread_local Index threadIdx, blockIdx, blockDim, gridDim;

inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }
inline int atomicMin(int* least, int value) { return std::exchange(*least, min(*least, value)); }
inline void atomicOr(unsigned* word, unsigned bits) { *word |= bits; }
inline void atomicAdd(unsigned long long* sum, unsigned long long value) { *sum += value; }

// `values` points at each argument, as for cuLaunchKernel.
template <typename... Parameters, std::size_t... At>
void call(void (*kernel)(Parameters...), void** values, std::index_sequence<At...>) {
    kernel(*static_cast<Parameters*>(values[At])...);
}

// `shape` is the grid's x and y, the block's x, and whether to run the last thread first, which exposes a race.
template <typename... Parameters>
void run_grid(void (*kernel)(Parameters...), const unsigned* shape, void** values) {
    gridDim = {shape[0], shape[1]};
    blockDim = {shape[2], 1};
    unsigned threads = gridDim.x * gridDim.y * blockDim.x;
    for (unsigned turn = 0; turn < threads; ++turn) {
        unsigned thread = shape[3] ? threads - 1 - turn : turn, block = thread / blockDim.x;
        threadIdx = {thread % blockDim.x, 0};
        blockIdx = {block % gridDim.x, block / gridDim.x};
        call(kernel, values, std::index_sequence_for<Parameters...>());
    }
}

#define RUNNABLE(kernel) \
    extern "C" void run_##kernel(const unsigned* shape, void** values) { run_grid(kernel, shape, values); }
