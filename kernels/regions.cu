// Sums over labelled regions. `values` is (count, pictures, height, width), and a row of `sums` is LEADING + count long.

enum RegionSum { AREA, PICTURE, X, Y, XX, XY, YY, LEADING };

__device__ inline void add(long long* sum, long long value) {
    atomicAdd((unsigned long long*)sum, (unsigned long long)value);
}

// A thread goes down one column, so that a warp reads along rows, and adds each run of one label at once.
KERNEL sum_regions(int pictures, int height, int width, const int* labels, int count, const float* values,
                   long long* sums) {
    EACH_ROW(picture, pictures) EACH_ITEM(x, width) {
        const int* column = labels + row_start(picture * height, width) + x;
        for (int top = 0, end = 0; top < height; top = end) {
            int region = column[top * width];
            long long ys = 0, squares = 0;
            for (; end < height && column[end * width] == region; ++end) ys += end, squares += end * end;
            if (!region) continue;
            long long area = end - top, *own = sums + row_start(region, LEADING + count);
            long long totals[LEADING] = {area, area * picture, area * x, ys, area * x * x, ys * x, squares};
            for (int k = AREA; k < LEADING; ++k) add(own + k, totals[k]);
            for (int k = 0; k < count; ++k) {
                const float* value = values + row_start((k * pictures + picture) * height, width) + x;
                long long total = 0;
                for (int y = top; y < end; ++y) total += (int)value[y * width];
                add(own + LEADING + k, total);
            }
        }
    }
}
