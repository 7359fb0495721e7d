// Splitting descriptors among a codebook's words, and summing them. Parameters are read where they lie, in the `rows`
// of (all rows, pictures, slots) `values`. `parts` is (pictures, slots, words).

// So many words' sums stay in registers while a slot's parameters are read once.
enum { TOGETHER = 8 };

KERNEL split(int pictures, int slots, const float* values, int parameters, const int* rows, int words,
             const float* slopes, const float* offsets, float lowest, const float* share, float* parts) {
    EACH_ROW(picture, pictures) EACH_ITEM(slot, slots) {
        float* own = parts + row_start(picture * slots + slot, words);
        float best = -INFINITE, total = 0.0f;
        for (int first = 0; first < words; first += TOGETHER) {
            float odds[TOGETHER];
            for (int k = 0; k < TOGETHER; ++k) odds[k] = offsets[min(first + k, words - 1)];
            for (int at = 0; at < parameters; ++at) {
                float value = values[row_start(rows[at] * pictures + picture, slots) + slot];
                for (int k = 0; k < TOGETHER; ++k)
                    odds[k] = fmaf(value, slopes[min(first + k, words - 1) * parameters + at], odds[k]);
            }
            for (int k = 0; k < TOGETHER; ++k) own[min(first + k, words - 1)] = odds[k], best = fmaxf(best, odds[k]);
        }
        for (int word = 0; word < words; ++word) total += own[word] = expf(fmaxf(own[word] - best, lowest));
        float scale = share[row_start(picture, slots) + slot] / total;
        for (int word = 0; word < words; ++word) own[word] *= scale;
    }
}

// A warp takes the words of one parameter, so it reads a slot's parts together and its value once.
KERNEL add_up(int pictures, int slots, const float* values, int parameters, const int* rows, int words,
              const float* parts, float* sums) {
    EACH_ROW(picture, pictures) EACH_ITEM(item, words * (parameters + 1)) {
        int word = item % words, at = item / words;
        const float* part = parts + row_start(picture * slots, words) + word;
        const float* value = values + row_start(rows[min(at, parameters - 1)] * pictures + picture, slots);
        float sum = 0.0f;
        for (int slot = 0; slot < slots; ++slot) sum = fmaf(part[slot * words], at < parameters ? value[slot] : 1.0f, sum);
        sums[row_start(picture * words + word, parameters + 1) + at] = sum;
    }
}
