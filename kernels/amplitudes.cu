// The windowed amplitude. A thread takes one point through every window size; its neighbours read the same points.

// An index at most one turn beyond either end of a loop.
__device__ inline int wrapped(int index, int count) {
    return index + (index < 0 ? count : index >= count ? -count : 0);
}

KERNEL amplitudes(int points, const Point* position, const int* contour, const int* offsets, const bool* closed,
                  int windows, const int* half_windows, int probe_count, const int* probes, float* left, float* right) {
    EACH_ITEM(point, points) {
        int owner = contour[point], index = point - offsets[owner], count = offsets[owner + 1] - offsets[owner];
        const Point* line = position + offsets[owner];
        bool loop = closed[owner];
        for (int window = 0; window < windows; ++window) {
            int half = half_windows[window];
            float low = -1.0f, high = -1.0f;
            if (loop ? count > 4 * half : index >= half && index + half < count) {
                Point start = line[wrapped(index - half, count)], end = line[wrapped(index + half, count)];
                float dx = end.x - start.x, dy = end.y - start.y;
                low = high = 0.0f;
                for (int k = 0; k < probe_count; ++k) {
                    Point probe = line[wrapped(index + probes[window * probe_count + k], count)];
                    float cross = dx * (probe.y - start.y) - dy * (probe.x - start.x);
                    high = fmaxf(high, cross), low = fmaxf(low, -cross);
                }
                float chord = fmaxf(sqrtf(norm2(dx, dy)), 1e-6f);
                low /= chord, high /= chord;
            }
            left[row_start(window, points) + point] = low;
            right[row_start(window, points) + point] = high;
        }
    }
}
