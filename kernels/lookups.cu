// Walking along contours, and sampling planes. Results are (offsets, count), so a warp writes a stretch of one row.

// The contour that a point lies on.
struct Line {
    int first, size;
    bool loop;

    __device__ Line(const int* starts, const bool* closed, int owner)
        : first(starts[owner]), size(starts[owner + 1] - first), loop(closed[owner]) {}
    __device__ int after(int point, int steps) const {
        int place = point - first + steps;
        place = loop ? place % size : min(max(place, 0), size - 1);
        return first + (place < 0 ? place + size : place);
    }
};

KERNEL walk(int count, const int* contour, const int* starts, const bool* closed, const int* point, const float* stride,
            int offset_count, const float* offsets, int* reached) {
    EACH_ITEM(at, count) {
        Line line(starts, closed, contour[point[at]]);
        for (int k = 0; k < offset_count; ++k)
            reached[row_start(k, count) + at] = line.after(point[at], (int)floorf(stride[at] * offsets[k] + 0.5f));
    }
}

KERNEL chords(int count, const Point* position, const int* contour, const int* starts, const bool* closed,
              const int* point, int windows, const int* half_windows, float* out) {
    EACH_ITEM(at, count) {
        int own = point[at];
        Line line(starts, closed, contour[own]);
        Point here = position[own];
        for (int k = 0; k < windows; ++k) {
            Point behind = position[line.after(own, -half_windows[k])], ahead = position[line.after(own, half_windows[k])];
            float dx = ahead.x - behind.x, dy = ahead.y - behind.y;
            out[row_start(k, count) + at] = (here.x - behind.x) * dy - (here.y - behind.y) * dx;
            out[row_start(windows + k, count) + at] = sqrtf(norm2(dx, dy));
        }
    }
}

// A plane's value at `from + by * offset`.
__device__ inline float bilinear(const float* plane, Tile tile, Point from, Point by, Point offset) {
    float x = fminf(fmaxf(from.x + (by.x * offset.x - by.y * offset.y), 0.0f), (float)(tile.width - 1));
    float y = fminf(fmaxf(from.y + (by.x * offset.y + by.y * offset.x), 0.0f), (float)(tile.height - 1));
    int column = min((int)x, max(tile.width - 2, 0)), row = min((int)y, max(tile.height - 2, 0));
    int beside = tile.width > 1, under = tile.height > 1 ? tile.width : 0;
    const float* corner = plane + tile.pixel(row, column);
    float right = x - (float)column, down = y - (float)row;
    float upper = corner[0] + right * (corner[beside] - corner[0]);
    float lower = corner[under] + right * (corner[under + beside] - corner[under]);
    return upper + down * (lower - upper);
}

KERNEL sample(int count, int pixels, const float* planes, const long long* tiles, const int* owner, const Point* origin,
              const Point* step, int offset_count, const Point* offsets, const int* chosen, float* values) {
    EACH_ITEM(at, count) {
        Tile tile = tile_at(tiles, owner[at]);
        for (int k = 0; k < offset_count; ++k) {
            const float* plane = planes + row_start(chosen[k], pixels);
            values[row_start(k, count) + at] = bilinear(plane, tile, origin[at], step[at], offsets[k]);
        }
    }
}

// Sums are taken from the first sample, so that a small deviation is not lost beside a large mean.
KERNEL sample_moments(int count, int pixels, const float* planes, const long long* tiles, const int* owner,
                      const Point* origin, const Point* step, int origins, int groups, int each, const Point* offsets,
                      int plane_count, const int* chosen, float* moments) {
    EACH_ITEM(at, count) {
        Tile tile = tile_at(tiles, owner[at]);
        float share = 1.0f / (float)(origins * each);
        for (int row = 0; row < plane_count * groups; ++row) {
            const float* plane = planes + row_start(chosen[row / groups], pixels);
            float first = 0.0f, sum = 0.0f, squares = 0.0f;
#pragma unroll 1
            for (int k = 0; k < origins * each; ++k) {
                long long from = row_start(k / each, count) + at;
                float value = bilinear(plane, tile, origin[from], step[from], offsets[row % groups * each + k % each]);
                if (!k) first = value;
                sum += value - first, squares += (value - first) * (value - first);
            }
            float mean = sum * share;
            moments[row_start(row, count) + at] = first + mean;
            moments[row_start(plane_count * groups + row, count) + at] = sqrtf(fmaxf(squares * share - mean * mean, 0.0f));
        }
    }
}
