// Resizing, halving and gradients.
// `planes` is (planes, pixels). `Resampling` in backends/protocol.py describes a picture's box and backdrop.

// An uploaded picture.
struct Source {
    const unsigned char* rgb;
    int height, width;
};

__device__ inline Source source_at(const long long* sources, int picture) {
    return {(const unsigned char*)sources[3 * picture], (int)sources[3 * picture + 1], (int)sources[3 * picture + 2]};
}

struct Box {
    float top, left, pixel_height, pixel_width;
};

struct Backdrop {
    float colour[3], fade_offset, fade_slope;
};

// One plane's value from red, green and blue.
struct Mix {
    float red, green, blue, offset;
    __device__ float of(const float* rgb) const { return red * rgb[0] + green * rgb[1] + blue * rgb[2] + offset; }
};

// The filter of one target pixel along one axis.
struct Triangle {
    float centre, radius, total;
    int first, taps, limit;

    __device__ Triangle(float start, float step, int target, int size) : total(0.0f), limit(size) {
        radius = fmaxf(step, 1.0f);
        centre = start + ((float)target + 0.5f) * step - 0.5f;
        first = (int)floorf(centre - radius) + 1;
        taps = (int)ceilf(2.0f * radius);
        for (int tap = 0; tap < taps; ++tap) total += height(tap);
    }
    __device__ float height(int tap) const { return fmaxf(0.0f, radius - fabsf((float)(first + tap) - centre)); }
    __device__ float weight(int tap) const { return height(tap) / total; }
    __device__ int index(int tap) const { return min(max(first + tap, 0), limit - 1); }
};

__device__ inline float dither_at(const float* dither, int side, int y, int x) {
    return dither[y % side * side + x % side];
}

// A target pixel on a grid of gains along one axis: the node before it, and its share of the way to the next.
struct OnGrid {
    int node;
    float share;

    __device__ OnGrid(float start, float step, int target, int size, int cells) {
        float place = (start + ((float)target + 0.5f) * step) * ((float)cells / (float)size) - 0.5f;
        place = fminf(fmaxf(place, 0.0f), (float)(cells - 1));
        node = min((int)place, cells - 2);
        share = place - (float)node;
    }
    __device__ float between(float first, float second) const { return first + share * (second - first); }
};

// First pass: `blended` is (3, room), and holds each picture at the target's height and the source's width.
KERNEL resize_rows(int pictures, int levels, const long long* tiles, const long long* sources, const Box* boxes,
                   const long long* starts, int room, float* blended) {
    EACH_ROW(picture, pictures) {
        Tile tile = tile_at(tiles, picture * levels);
        Source source = source_at(sources, picture);
        int height = source.height, width = source.width;
        const Box& box = boxes[picture];
        // Only the columns that the second pass reads.
        Triangle last(box.left, box.pixel_width, tile.width - 1, width);
        int left = Triangle(box.left, box.pixel_width, 0, width).index(0);
        int used = last.index(last.taps - 1) + 1 - left;
        EACH_ITEM(item, tile.height * used) {
            int y = item / used, x = left + item % used;
            Triangle filter(box.top, box.pixel_height, y, height);
            float sums[3] = {0.0f, 0.0f, 0.0f};
            for (int tap = 0; tap < filter.taps; ++tap) {
                const unsigned char* rgb = source.rgb + 3 * (row_start(filter.index(tap), width) + x);
                float weight = filter.weight(tap);
                for (int k = 0; k < 3; ++k) sums[k] += weight * (float)rgb[k];
            }
            for (int k = 0; k < 3; ++k) blended[row_start(k, room) + starts[picture] + y * width + x] = sums[k];
        }
    }
}

// Second pass, with the gains, the colours, the backdrop and the dither. `cleared` is read only if `clearing`.
KERNEL resize_columns(int pictures, int levels, const long long* tiles, const long long* sources, const Box* boxes,
                      const long long* starts, int room, const float* blended, int cells, const float* gains,
                      float flare, const Mix* colours, int clearing, const bool* cleared, const Backdrop* backdrops,
                      const float* dither, int side, int pixels, float* planes) {
    EACH_ROW(picture, pictures) {
        Tile tile = tile_at(tiles, picture * levels);
        Source source = source_at(sources, picture);
        int height = source.height, width = source.width;
        const Box& box = boxes[picture];
        const Backdrop& backdrop = backdrops[picture];
        EACH_ITEM(item, tile.area()) {
            int y = item / tile.width, x = item % tile.width;
            Triangle filter(box.left, box.pixel_width, x, width);
            const float* line = blended + starts[picture] + y * width;
            float rgb[3] = {0.0f, 0.0f, 0.0f}, values[4];
            for (int tap = 0; tap < filter.taps; ++tap) {
                float weight = filter.weight(tap);
                for (int k = 0; k < 3; ++k) rgb[k] += weight * line[row_start(k, room) + filter.index(tap)];
            }
            if (cells) {
                OnGrid down(box.top, box.pixel_height, y, height, cells);
                OnGrid across(box.left, box.pixel_width, x, width, cells);
                for (int k = 0; k < 3; ++k) {
                    const float* node = gains + row_start((3 * picture + k) * cells + down.node, cells) + across.node;
                    float gain = down.between(across.between(node[0], node[1]),
                                              across.between(node[cells], node[cells + 1]));
                    rgb[k] = (rgb[k] + flare) * gain - flare;
                }
            }
            for (int plane = LUMA; plane <= FIGURE; ++plane) values[plane] = colours[4 * picture + plane].of(rgb);
            if (clearing && cleared[tile.first + item]) values[FIGURE] = 0.0f;
            float share = fminf(fmaxf(backdrop.fade_offset + backdrop.fade_slope * values[FIGURE], 0.0f), 1.0f);
            for (int plane = LUMA; plane < FIGURE; ++plane)
                values[plane] += share * (backdrop.colour[plane] - values[plane]);
            values[LUMA] += dither_at(dither, side, y, x);
            for (int plane = LUMA; plane <= FIGURE; ++plane)
                planes[row_start(plane, pixels) + tile.first + item] = values[plane];
        }
    }
}

KERNEL halve(int pictures, int levels, int level, const long long* tiles, const float* dither, int side, int pixels,
             float* planes) {
    EACH_ROW(picture, pictures) {
        Tile fine = tile_at(tiles, picture * levels + level - 1), coarse = tile_at(tiles, picture * levels + level);
        EACH_ITEM(item, coarse.area()) {
            int y = item / coarse.width, x = item % coarse.width;
            for (int plane = LUMA; plane <= FIGURE; ++plane) {
                float* values = planes + row_start(plane, pixels);
                float left = values[fine.nearest(2 * y, 2 * x)] + values[fine.nearest(2 * y + 1, 2 * x)];
                float right = values[fine.nearest(2 * y, 2 * x + 1)] + values[fine.nearest(2 * y + 1, 2 * x + 1)];
                float mean = (left + right) * 0.25f;
                values[coarse.first + item] = plane == LUMA ? mean + dither_at(dither, side, y, x) : mean;
            }
        }
    }
}

// Nine symmetric taps along (down, across), which is (1, 0) or (0, 1).
KERNEL blur(int count, const long long* tiles, const float* gaussian, int down, int across, const float* plane,
            float* out) {
    EACH_ROW(index, count) {
        Tile tile = tile_at(tiles, index);
        EACH_ITEM(item, tile.area()) {
            int y = item / tile.width, x = item % tile.width;
            float sum = gaussian[4] * plane[tile.first + item];
            for (int k = 1; k <= 4; ++k) {
                int dy = k * down, dx = k * across;
                sum += gaussian[4 - k] * (plane[tile.nearest(y - dy, x - dx)] + plane[tile.nearest(y + dy, x + dx)]);
            }
            out[tile.first + item] = sum;
        }
    }
}

KERNEL sobel_magnitude(int count, const long long* tiles, const float* smooth, float* gradient) {
    EACH_ROW(index, count) {
        Tile tile = tile_at(tiles, index);
        EACH_ITEM(item, tile.area()) {
            Point slope = sobel(smooth, tile, item / tile.width, item % tile.width);
            gradient[tile.first + item] = sqrtf(norm2(slope.x, slope.y));
        }
    }
}
