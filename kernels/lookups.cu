// Walking along contours, and sampling planes. Results are (offsets, count), so a warp writes a stretch of one row.

KERNEL walk(int count, const int* contour, const int* starts, const bool* closed, const int* point, const float* stride,
            int offset_count, const float* offsets, int* reached) {
    EACH_ITEM(at, count) {
        int owner = contour[point[at]], first = starts[owner], size = starts[owner + 1] - first;
        int index = point[at] - first;
        float pace = stride[at];
        bool loop = closed[owner];
        for (int k = 0; k < offset_count; ++k) {
            int place = index + (int)floorf(pace * offsets[k] + 0.5f);
            place = loop ? place % size : min(max(place, 0), size - 1);
            reached[row_start(k, count) + at] = first + (place < 0 ? place + size : place);
        }
    }
}

KERNEL sample(int count, int pixels, const float* planes, const long long* tiles, const int* owner, const Point* origin,
              const Point* step, int offset_count, const Point* offsets, const int* chosen, float* values) {
    EACH_ITEM(at, count) {
        Tile tile = tile_at(tiles, owner[at]);
        Point from = origin[at], by = step[at];
        int beside = tile.width > 1, under = tile.height > 1 ? tile.width : 0;
        for (int k = 0; k < offset_count; ++k) {
            Point offset = offsets[k];
            float x = fminf(fmaxf(from.x + (by.x * offset.x - by.y * offset.y), 0.0f), (float)(tile.width - 1));
            float y = fminf(fmaxf(from.y + (by.x * offset.y + by.y * offset.x), 0.0f), (float)(tile.height - 1));
            int column = min((int)x, max(tile.width - 2, 0)), row = min((int)y, max(tile.height - 2, 0));
            const float* corner = planes + row_start(chosen[k], pixels) + tile.pixel(row, column);
            float right = x - (float)column, down = y - (float)row;
            float upper = corner[0] + right * (corner[beside] - corner[0]);
            float lower = corner[under] + right * (corner[under + beside] - corner[under]);
            values[row_start(k, count) + at] = upper + down * (lower - upper);
        }
    }
}
