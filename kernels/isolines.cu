// Marching squares on level 0. A pixel owns the crossing to its right and the one below it: flags 2 * pixel and
// the next.

struct Figure {
    const float* values;
    Tile tile;
    float height;

    __device__ float at(int y, int x) const { return values[tile.nearest(y, x)]; }
    __device__ bool inside(int y, int x) const { return at(y, x) > height; }
    __device__ bool crosses(int y, int x, int down) const { return inside(y, x) != inside(y + down, x + 1 - down); }
    // Corners go clockwise from the top left of the cell at (y, x); side k joins corners k and k + 1.
    __device__ bool corner_inside(int y, int x, int k) const {
        return inside(y + (k >> 1 & 1), x + ((k + 1) >> 1 & 1));
    }
};

// The point by which a line leaves the cell at (y, x) after entering by `side`.
__device__ inline int leave_cell(Figure figure, Ranks ranks, int y, int x, int side) {
    if (y < 0 || x < 0 || y >= figure.tile.height - 1 || x >= figure.tile.width - 1) return -1;
    do side = (side + 1) & 3;
    while (!figure.corner_inside(y, x, side + 1));
    int pixel = figure.tile.pixel(y + (side == 2), x + (side == 1));
    return ranks[2 * pixel + (side & 1)];
}

KERNEL flag_crossings(int pictures, int levels, const long long* tiles, const float* values, float height,
                      unsigned* words) {
    EACH_ROW(picture, pictures) {
        Figure figure = {values, tile_at(tiles, picture * levels), height};
        EACH_ITEM(item, figure.tile.area()) {
            int y = item / figure.tile.width, x = item % figure.tile.width;
            for (int down = 0; down < 2; ++down)
                if (figure.crosses(y, x, down)) set_flag(words, 2 * (figure.tile.first + item) + down);
        }
    }
}

KERNEL place_crossings(int pictures, int levels, const long long* tiles, const float* values, float height,
                       const unsigned* words, const int* sums, Point* position, float* contrast, int* owner,
                       int* follower) {
    Ranks ranks = {words, sums};
    EACH_ROW(picture, pictures) {
        Figure figure = {values, tile_at(tiles, picture * levels), height};
        EACH_ITEM(item, figure.tile.area()) {
            int y = item / figure.tile.width, x = item % figure.tile.width;
            for (int down = 0; down < 2; ++down) {
                int flag = 2 * (figure.tile.first + item) + down;
                if (!ranks.set(flag)) continue;
                int point = ranks[flag];
                float here = figure.at(y, x), step = figure.at(y + down, x + 1 - down) - here;
                float share = (height - here) / step;
                position[point] = {(float)x + (down ? 0.0f : share), (float)y + (down ? share : 0.0f)};
                contrast[point] = fabsf(step);
                owner[point] = picture * levels;
                // The line enters the cell that keeps the figure on its right.
                int side = down + (here > height ? 0 : 2);
                follower[point] = leave_cell(figure, ranks, y - (side == 2), x - (side == 1), side);
            }
        }
    }
}
