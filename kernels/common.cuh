// Put before every .cu file when it is compiled. `Backend` in backends/protocol.py says what each primitive computes.
//
// Sums keep the order of the CPU loops and nothing is fused, so both backends round alike. There are no
// barriers. Atomics take only sums, minima and bits of whole numbers, whose order does not matter.

// A launch covers rows (tiles, windows, pictures) by items. Neighbouring threads take neighbouring items.
#define EACH_ROW(row, rows) for (int row = blockIdx.y; row < (rows); row += gridDim.y)
#define EACH_ITEM(item, items) \
    for (int item = blockIdx.x * blockDim.x + threadIdx.x; item < (items); item += gridDim.x * blockDim.x)
#define KERNEL extern "C" __global__ void
#define INFINITE __int_as_float(0x7F800000)

enum Plane { LUMA, RED, YELLOW, FIGURE, SMOOTH, GRADIENT };

// One complex64.
struct alignas(8) Point {
    float x, y;
};

struct Tile {
    int first, height, width;
    __device__ int area() const { return height * width; }
    __device__ int pixel(int y, int x) const { return first + y * width + x; }
    // With the border repeated.
    __device__ int nearest(int y, int x) const { return pixel(min(max(y, 0), height - 1), min(max(x, 0), width - 1)); }
};

__device__ inline Tile tile_at(const long long* tiles, int index) {
    return {(int)tiles[3 * index], (int)tiles[3 * index + 1], (int)tiles[3 * index + 2]};
}

// Where a row of a (rows, width) array starts, which may be beyond the range of an int.
__device__ inline long long row_start(int row, int width) { return (long long)row * width; }

// From inclusive prefix sums: counts 2 0 1 have sums 2 2 3, and 0, 2 and 2 items come before them.
template <typename Count>
__device__ inline Count before(const Count* sums, int index) {
    return index ? sums[index - 1] : 0;
}

// How many flags are set before each, from the flags in words of 32 and the prefix sums of the words' counts.
struct Ranks {
    const unsigned* words;
    const int* sums;

    __device__ bool set(int flag) const { return words[flag >> 5] >> (flag & 31) & 1; }
    __device__ int operator[](int flag) const {
        return before(sums, flag >> 5) + __popc(words[flag >> 5] & ((1u << (flag & 31)) - 1));
    }
};

// `words` comes zeroed.
__device__ inline void set_flag(unsigned* words, int flag) { atomicOr(words + (flag >> 5), 1u << (flag & 31)); }

__device__ inline float norm2(float x, float y) { return x * x + y * y; }

// Sobel's derivatives across and down.
__device__ inline Point sobel(const float* smooth, Tile tile, int y, int x) {
    float sums[3], steps[3];
    for (int k = 0; k < 3; ++k) {
        float above = smooth[tile.nearest(y - 1, x + k - 1)], below = smooth[tile.nearest(y + 1, x + k - 1)];
        sums[k] = (above + below) + 2.0f * smooth[tile.nearest(y, x + k - 1)];
        steps[k] = below - above;
    }
    return {sums[2] - sums[0], (steps[0] + steps[2]) + 2.0f * steps[1]};
}
