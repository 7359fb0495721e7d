// Chains to contours: rank the points by pointer jumping, lay each chain out in order, measure it, resample it.

enum { OPEN = -1, CLOSED = -2 };

// What a point knows of the `span` points that end with itself. `root` is the earliest of them, `rank` steps back,
// and `back` is the point before them. When that becomes OPEN or CLOSED, `root` is the chain's first point.
struct alignas(16) Window {
    int back, span, root, rank;
};

// `leader` comes filled with OPEN.
KERNEL find_leaders(int points, const int* follower, int* leader) {
    EACH_ITEM(point, points) {
        if (follower[point] >= 0) leader[follower[point]] = point;
    }
}

KERNEL start_windows(int points, const int* leader, Window* windows) {
    EACH_ITEM(point, points) windows[point] = {leader[point], 1, point, 0};
}

// Join each window to the `jumps` windows before it. On the loop 5 > 2 > 7, point 7 sees 7, 2, 5, 7, 2: meeting its
// earliest point twice, it knows that the chain is closed and that it stands one step after 2.
KERNEL widen_windows(int points, int jumps, const Window* windows, Window* wider) {
    EACH_ITEM(point, points) {
        Window own = windows[point];
        for (int jump = 0; jump < jumps && own.back >= 0; ++jump) {
            Window next = windows[own.back];
            own.back = next.root == own.root ? CLOSED : next.back;
            if (next.root < own.root || next.back == OPEN) own.root = next.root, own.rank = own.span + next.rank;
            own.span += next.span;
        }
        wider[point] = own;
    }
}

// A chain's last point gives its root the size of its path, in which a closed chain ends on its first point again.
// `sizes` comes zeroed.
KERNEL size_paths(int points, const int* follower, const Window* windows, int* sizes) {
    EACH_ITEM(point, points) {
        Window own = windows[point];
        if (follower[point] < 0 || follower[point] == own.root) sizes[own.root] = own.rank + 1 + (own.back == CLOSED);
    }
}

// Each point writes its follower into the path, with the length of the step to it and its contrast.
KERNEL lay_paths(int points, const int* follower, const Window* windows, const int* path_ends, const Point* position,
                 const float* contrast, Point* path, float* path_contrast, float* walked) {
    EACH_ITEM(point, points) {
        Window own = windows[point];
        int at = before(path_ends, own.root) + own.rank, ahead = follower[point];
        Point here = position[point];
        if (own.rank == 0) path[at] = here, path_contrast[at] = contrast[point], walked[at] = 0.0f;
        if (ahead < 0) continue;
        path[at + 1] = position[ahead];
        path_contrast[at + 1] = contrast[ahead];
        walked[at + 1] = sqrtf(norm2(position[ahead].x - here.x, position[ahead].y - here.y));
    }
}

// One thread sums a path's steps in order: a parallel sum would round otherwise than the CPU's, and now and then
// give a contour another number of points. A chain that is kept tallies 2**32 plus its number of even points.
KERNEL measure_paths(int points, const Window* windows, const int* path_ends, const int* tile, float min_length,
                     const float* min_peaks, const float* __restrict__ path_contrast, float* __restrict__ walked,
                     long long* tallies) {
    EACH_ITEM(point, points) {
        int begin = before(path_ends, point), end = path_ends[point];
        float length = 0.0f, peak = -1e30f;
        for (int at = begin; at < end; ++at) {
            walked[at] = length += walked[at];
            peak = fmaxf(peak, path_contrast[at]);
        }
        bool kept = end - begin > 1 && length >= min_length && peak >= min_peaks[tile[point]];
        tallies[point] = kept ? (1LL << 32) + (int)(length + 0.5f) + (windows[point].back == OPEN) : 0;
    }
}

// `offsets` comes zeroed.
KERNEL list_contours(int points, const Window* windows, const int* tile, const long long* totals, int* roots,
                     int* offsets, bool* closed, int* contour_tile) {
    EACH_ITEM(point, points) {
        if (totals[point] == before(totals, point)) continue;
        int contour = (int)(totals[point] >> 32) - 1;
        roots[contour] = point;
        offsets[contour + 1] = (int)(totals[point] & 0xFFFFFFFFLL);
        closed[contour] = windows[point].back == CLOSED;
        contour_tile[contour] = tile[point];
    }
}

// The first index from `low` to `high` whose value reaches `wanted`, or `high`.
template <typename Value>
__device__ inline int first_reaching(const Value* values, int low, int high, Value wanted) {
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (values[middle] < wanted) low = middle + 1;
        else high = middle;
    }
    return low;
}

KERNEL space_evenly(int points, int contours, const int* roots, const int* offsets, const bool* closed,
                    const int* path_ends, const Point* path, const float* path_contrast, const float* walked,
                    Point* position, float* contrast, int* owner) {
    EACH_ITEM(point, points) {
        int contour = first_reaching(offsets, 1, contours, point + 1) - 1;
        int begin = before(path_ends, roots[contour]), last = path_ends[roots[contour]] - 1;
        int steps = offsets[contour + 1] - offsets[contour] - !closed[contour];
        float distance = (float)(point - offsets[contour]) * (walked[last] / (float)steps);
        int to = first_reaching(walked, begin + 1, last, distance), from = to - 1;
        float share = fminf((distance - walked[from]) / fmaxf(walked[to] - walked[from], 1e-6f), 1.0f);
        Point start = path[from], end = path[to];
        position[point] = {start.x + share * (end.x - start.x), start.y + share * (end.y - start.y)};
        contrast[point] = path_contrast[from] + share * (path_contrast[to] - path_contrast[from]);
        owner[point] = contour;
    }
}
