// The finder's passes over the pixels of views. `planes` is (4, pixels), and holds square views end to end.

// As `ThingRule`, `Limit` and `Probed` in backends/protocol.py.
struct ThingRule {
    float red_weight, shadow_tint, colour_weight, least_departure, least_colour, greenish, green_rim, own_share,
        highest_ridge;
};
enum Limit { SIGN, FLOOR, TINT, RIDGE, LEAST_CONTRAST, MOST_CONTRAST, LEAST_COLOUR };
enum class Probed { AMOUNT, COLOUR, RIDGE };
enum Hull { OUTER, INNER, HULLS };

// Where a row enters and leaves a hull.
struct alignas(8) Span {
    float first, last;
    __device__ bool holds(int x) const { return first <= (float)x && (float)x <= last; }
};

// A region's amounts, and its amounts and colours weighted by them.
struct RegionSums {
    long long weight, by_amount, by_colour;
};

struct Departure {
    float contrast, colour, amount;
    bool greenish;

    __device__ Departure(const float* planes, int pixels, int at, const ThingRule* rule) {
        float red = planes[row_start(RED, pixels) + at], yellow = planes[row_start(YELLOW, pixels) + at];
        contrast = fabsf(planes[at]);
        colour = fmaxf(yellow + rule->red_weight * fabsf(red), -red) - rule->shadow_tint * contrast;
        amount = fmaxf(contrast, rule->colour_weight * colour);
        greenish = red < rule->greenish && yellow > 0.0f;
    }
};

__device__ inline float ridge_at(const float* view, int side, int y, int x, int steps, float sign) {
    if (min(x, y) < steps || max(x, y) >= side - steps) return 0.0f;
    const float* own = view + y * side + x;
    float in_row = fmaxf(sign * own[-steps], sign * own[steps]);
    float in_column = fmaxf(sign * own[-steps * side], sign * own[steps * side]);
    return sign * own[0] - fmaxf(fminf(in_row, in_column), 0.0f);
}

__device__ inline void add(long long* sum, long long value) {
    atomicAdd((unsigned long long*)sum, (unsigned long long)value);
}

KERNEL probe_views(int views, int side, const float* planes, const ThingRule* rule, int steps, const float* signs,
                   int count, const int* places, float* found) {
    EACH_ROW(view, views) EACH_ITEM(index, count) {
        int first = view * side * side, place = places[index];
        Departure own(planes, views * side * side, first + place, rule);
        float* out = found + view * count + index;
        out[row_start((int)Probed::AMOUNT * views, count)] = own.amount;
        out[row_start((int)Probed::COLOUR * views, count)] = own.colour;
        out[row_start((int)Probed::RIDGE * views, count)] =
            ridge_at(planes + first, side, place / side, place % side, steps, signs[view]);
    }
}

// A thread comes in along one row from the left or the right, and most stop at once. `ends` is (views, 2, side).
KERNEL find_bare_ends(int views, int side, const float* planes, const ThingRule* rule, const float* limits, int* ends) {
    EACH_ROW(view, views) EACH_ITEM(item, 2 * side) {
        int y = item % side, step = item < side ? 1 : -1, x = step > 0 ? -1 : side, bare = 0;
        for (int passed = 0; passed < side && bare < 3 && y > 0 && y < side - 1; ++passed) {
            x += step, ++bare;
            for (int row = y - 1; row <= y + 1; ++row) {
                Departure own(planes, views * side * side, (view * side + row) * side + x, rule);
                if (!(own.amount < limits[view])) bare = 0;
            }
        }
        ends[2 * view * side + item] = bare == 3 ? x - step : -1;
    }
}

KERNEL reach_of_ends(int views, int side, const int* ends, int directions, const float* toward, float* reach) {
    EACH_ROW(view, views) EACH_ITEM(direction, directions) {
        float most = -INFINITE;
        for (int item = 0; item < 2 * side; ++item) {
            int x = ends[2 * view * side + item];
            float along = (float)x * toward[direction] + (float)(item % side) * toward[directions + direction];
            if (x >= 0) most = fmaxf(most, along);
        }
        reach[view * directions + direction] = most;
    }
}

__device__ inline Span span_of(const float* reach, int directions, const float* toward, int row) {
    float leftward = INFINITE, rightward = INFINITE;
    for (int at = 0; at < directions; ++at) {
        float across = toward[at];
        float room = (reach[at] - toward[directions + at] * (float)row) / fmaxf(fabsf(across), 1e-6f);
        if (across > -1e-6f) rightward = fminf(rightward, room);
        else leftward = fminf(leftward, room);
    }
    return {-leftward, rightward};
}

// `spans` is (views, side, HULLS). `green_on_rim` comes zeroed, and a corner counts for both of its sides.
KERNEL span_rows(int views, int side, const float* planes, const ThingRule* rule, const float* hulls, int directions,
                 const float* toward, Span* spans, long long* green_on_rim) {
    EACH_ROW(view, views) EACH_ITEM(y, side) {
        Span* own = spans + HULLS * (view * side + y);
        for (int hull = OUTER; hull < HULLS; ++hull)
            own[hull] = span_of(hulls + (hull * views + view) * directions, directions, toward, y);
        int count = 0, stride = y == 0 || y == side - 1 ? 1 : side - 1;
        for (int x = 0; x < side; x += stride) {
            Departure pixel(planes, views * side * side, (view * side + y) * side + x, rule);
            if (pixel.greenish && !own[INNER].holds(x)) count += (stride == 1) + (x == 0 || x == side - 1);
        }
        if (count) add(green_on_rim + view, count);
    }
}

// A thread goes down one column, so that a warp reads along rows. A pixel that departs gets the top of its run as
// its `parent`, and any other -1. `sums` has an entry for each pixel, and is used only at the tops of runs.
KERNEL mark_ridges(int views, int side, float* planes, const ThingRule* rule, int steps, const float* limits,
                   const Span* spans, const long long* green_on_rim, int* parent, RegionSums* sums) {
    EACH_ROW(view, views) EACH_ITEM(x, side) {
        int pixels = views * side * side, first = view * side * side, top = -1;
        const float* limit = limits + view;
        bool beyond = (float)green_on_rim[view] < rule->green_rim * (float)side;
        for (int y = 0; y < side; ++y) {
            int at = first + y * side + x;
            Departure own(planes, pixels, at, rule);
            const Span* span = spans + HULLS * (view * side + y);
            bool counted = span[INNER].holds(x) || (span[OUTER].holds(x) && own.colour > rule->least_colour);
            counted = (counted || (own.greenish && beyond)) && min(x, y) > 0 && max(x, y) < side - 1;
            bool tinted = own.colour > limit[TINT * views];
            bool departs = own.amount > limit[FLOOR * views] || (tinted && own.amount > rule->least_departure);
            parent[at] = top = counted && departs ? (top < 0 ? at : top) : -1;
            if (top == at) sums[at] = {0, 0, 0};
            float ridge = ridge_at(planes + first, side, y, x, steps, limit[SIGN * views]);
            ridge *= 1.0f / (tinted ? rule->least_departure : limit[RIDGE * views]);
            planes[row_start(FIGURE, pixels) + at] = counted ? fminf(fmaxf(ridge, 0.0f), rule->highest_ridge) : 0.0f;
        }
    }
}

__device__ inline int root_of(const volatile int* parent, int at) {
    for (int above = parent[at]; above != at; above = parent[at]) at = above;
    return at;
}

// Where two runs first lie side by side, the later root gets the earlier as its parent. Should another thread have
// given it one meanwhile, that one is joined in turn. In any order, a region's root ends up as its first pixel.
KERNEL join_runs(int pixels, int side, int* parent) {
    EACH_ITEM(at, pixels) {
        if (parent[at] < 0 || parent[at - 1] < 0 || (parent[at - side] >= 0 && parent[at - side - 1] >= 0)) continue;
        int one = root_of(parent, at), other = root_of(parent, at - 1);
        while (one != other) {
            int later = max(one, other), earlier = min(one, other);
            int was = atomicMin(parent + later, earlier);
            one = earlier, other = was == later ? earlier : root_of(parent, was);
        }
    }
}

KERNEL sum_regions(int views, int side, const float* planes, const ThingRule* rule, const int* parent, int* label,
                   RegionSums* sums) {
    EACH_ROW(view, views) EACH_ITEM(x, side) {
        long long weight = 0, by_amount = 0, by_colour = 0;
        for (int y = 0, root = -1; y < side; ++y) {
            int at = (view * side + y) * side + x;
            if (parent[at] >= 0) {
                Departure own(planes, views * side * side, at, rule);
                if (root < 0) root = root_of(parent, at), weight = by_amount = by_colour = 0;
                weight += (int)own.amount;
                by_amount += (int)(own.amount * own.amount);
                by_colour += (int)(own.amount * own.colour);
            } else if (root >= 0) {  // No run reaches the last row.
                RegionSums* own = sums + root;
                add(&own->weight, weight), add(&own->by_amount, by_amount), add(&own->by_colour, by_colour);
                root = -1;
            }
            label[at] = root + 1;
        }
    }
}

KERNEL raise_regions(int views, int side, float* planes, const ThingRule* rule, const float* limits, const int* label,
                     const RegionSums* sums) {
    EACH_ROW(view, views) EACH_ITEM(item, side * side) {
        int pixels = views * side * side, at = view * side * side + item;
        if (!label[at]) continue;
        const RegionSums* sum = sums + (label[at] - 1);
        const float* limit = limits + view;
        float weight = fmaxf((float)sum->weight, 1.0f);
        float own_amount = rule->own_share * (float)sum->by_amount / weight;
        float own_colour = rule->own_share * (float)sum->by_colour / weight;
        float per_contrast = 1.0f / fmaxf(fminf(own_amount, limit[MOST_CONTRAST * views]), limit[LEAST_CONTRAST * views]);
        float per_colour = 1.0f / fmaxf(own_colour - rule->least_colour, limit[LEAST_COLOUR * views]);
        Departure own(planes, pixels, at, rule);
        float* figure = planes + row_start(FIGURE, pixels) + at;
        *figure = fmaxf(own.contrast * per_contrast + fmaxf(own.colour * per_colour, 0.0f), *figure);
    }
}
