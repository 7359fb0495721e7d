// Around cuCIM's Canny: tiles into its mosaic, and its edge map into linked points.
// `corners` holds where each tile's padded copy starts in the mosaic, whose rows are `pitch` apart.

// Each tile is divided by the power of two just under its threshold. That is exact, so it breaks no tie.
KERNEL fill_mosaic(int count, const long long* tiles, const long long* corners, int pitch, const float* thresholds,
                   const float* smooth, float* mosaic) {
    EACH_ROW(index, count) {
        Tile tile = tile_at(tiles, index);
        float scale = ldexpf(1.0f, -ilogbf(fmaxf(thresholds[index], 1e-6f)));
        EACH_ITEM(item, (tile.height + 2) * (tile.width + 2)) {
            int y = item / (tile.width + 2), x = item % (tile.width + 2);
            mosaic[corners[index] + row_start(y, pitch) + x] = scale * smooth[tile.nearest(y - 1, x - 1)];
        }
    }
}

// Discard the pads and the tiles' borders, and apply each tile's exact threshold.
KERNEL flag_maxima(int count, const long long* tiles, const long long* corners, int pitch, const float* thresholds,
                    const bool* edge_map, const float* gradient, unsigned* words) {
    EACH_ROW(index, count) {
        Tile tile = tile_at(tiles, index);
        EACH_ITEM(item, tile.area()) {
            int y = item / tile.width, x = item % tile.width;
            bool inner = y > 0 && x > 0 && y < tile.height - 1 && x < tile.width - 1;
            bool edge = inner && edge_map[corners[index] + row_start(y + 1, pitch) + x + 1];
            if (edge && gradient[tile.first + item] >= thresholds[index]) set_flag(words, tile.first + item);
        }
    }
}

KERNEL place_maxima(int count, const long long* tiles, const unsigned* words, const int* sums, const float* smooth,
                    const float* gradient, Point* position, Point* tangent, float* contrast, int* owner, int* pixels) {
    Ranks ranks = {words, sums};
    EACH_ROW(index, count) {
        Tile tile = tile_at(tiles, index);
        EACH_ITEM(item, tile.area()) {
            int pixel = tile.first + item;
            if (!ranks.set(pixel)) continue;
            int point = ranks[pixel], y = item / tile.width, x = item % tile.width;
            Point slope = sobel(smooth, tile, y, x);
            float across = fabsf(slope.x), down = fabsf(slope.y), peak = gradient[pixel];
            // "Ahead" is the side below, or to the right where the gradient is level.
            int lean = slope.x * slope.y >= 0.0f ? 1 : -1;
            int corner = tile.width + lean, side = down > across ? tile.width : lean;
            float share = fminf(across, down) / fmaxf(across, down);
            float ahead = gradient[pixel + corner] * share + gradient[pixel + side] * (1.0f - share);
            float behind = gradient[pixel - corner] * share + gradient[pixel - side] * (1.0f - share);
            // cuCIM rounds otherwise, so its maximum may be a hair under a neighbour; the shift must stay bounded.
            float top = fmaxf(peak, fmaxf(ahead, behind)), curve = fmaxf((top - ahead) + (top - behind), 1e-12f);
            float sign = slope.y > 0.0f || (slope.y == 0.0f && slope.x > 0.0f) ? 1.0f : -1.0f;
            float shift = sign * (ahead - behind) / (2.0f * curve * fmaxf(across, down));
            position[point] = {(float)x + shift * slope.x, (float)y + shift * slope.y};
            tangent[point] = {-slope.y / peak, slope.x / peak};
            contrast[point] = peak;
            owner[point] = index;
            pixels[point] = pixel;
        }
    }
}

KERNEL choose_neighbours(int points, const long long* tiles, const unsigned* words, const int* sums, const int* owner,
                         const int* pixels, const Point* position, const Point* tangent, float min_alignment,
                         int* aheads, int* behinds) {
    Ranks ranks = {words, sums};
    EACH_ITEM(point, points) {
        int width = tile_at(tiles, owner[point]).width, ahead = -1, behind = -1;
        Point here = position[point], heading = tangent[point];
        float nearest_ahead = 1e30f, nearest_behind = 1e30f;
        for (int dy = -1; dy <= 1; ++dy) {
            // Points are in raster order, so those on three pixels of a row are a range.
            int middle = pixels[point] + dy * width;
            for (int other = ranks[middle - 1], end = ranks[middle + 2]; other < end; ++other) {
                Point there = position[other], theirs = tangent[other];
                if (other == point || heading.x * theirs.x + heading.y * theirs.y <= min_alignment) continue;
                float x = there.x - here.x, y = there.y - here.y, distance = norm2(x, y);
                float along = x * (heading.x + theirs.x) + y * (heading.y + theirs.y);
                if (along > 0.0f || (along == 0.0f && other > point)) {
                    if (distance < nearest_ahead) nearest_ahead = distance, ahead = other;
                } else if (distance < nearest_behind) {
                    nearest_behind = distance, behind = other;
                }
            }
        }
        aheads[point] = ahead;
        behinds[point] = behind;
    }
}

KERNEL link_mutual(int points, const int* aheads, const int* behinds, int* follower) {
    EACH_ITEM(point, points) {
        int ahead = aheads[point];
        follower[point] = ahead >= 0 && behinds[ahead] == point ? ahead : -1;
    }
}
