// Pair-distance matrices, never stored: a thread goes along its slot's row once for each partner, and takes the
// nearest that lies beyond the last one. A warp's threads read the same other slot at once, which is one load.

KERNEL partners(int pictures, int slots, const Point* middle, const float* length, const int* group, int count,
                float mismatch, int* nearest) {
    EACH_ITEM(own, pictures * slots) {
        int slot = own % slots, first = own - slot, own_group = group[own], last = -1;
        Point own_middle = middle[own];
        float own_length = length[own], last_distance = -1.0f;
        for (int rank = 0; rank < count; ++rank) {
            int best = -1;
            float best_distance = 0.0f;
            bool searching = own_group >= 0 && (rank == 0 || last >= 0);
            for (int other = 0; searching && other < slots; ++other) {
                if (other == slot || group[first + other] != own_group) continue;
                Point there = middle[first + other];
                float gap = norm2(there.x - own_middle.x, there.y - own_middle.y);
                float excess = length[first + other] - own_length;
                float distance = (gap + mismatch * (excess * excess)) / length[first + other];
                bool beyond = distance > last_distance || (distance == last_distance && other > last);
                if (beyond && (best < 0 || distance < best_distance)) best = other, best_distance = distance;
            }
            nearest[row_start(own, count) + rank] = last = best;
            last_distance = best_distance;
        }
    }
}
