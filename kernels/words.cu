// Splitting descriptors among a codebook's words. The products before and after it are left to cuBLAS.

// `odds` is (pictures, words, slots). It comes as slopes times values, and leaves as the words' parts of each share.
KERNEL split(int pictures, int words, int slots, const float* offsets, const float* share, float lowest, float* odds) {
    EACH_ROW(picture, pictures) EACH_ITEM(slot, slots) {
        float* own = odds + row_start(picture * words, slots) + slot;
        float best = own[0] + offsets[0], total = 0.0f;
        for (int word = 1; word < words; ++word) best = fmaxf(best, own[word * slots] + offsets[word]);
        for (int word = 0; word < words; ++word) {
            float likelihood = expf(fmaxf((own[word * slots] + offsets[word]) - best, lowest));
            own[word * slots] = likelihood;
            total += likelihood;
        }
        float scale = share[row_start(picture, slots) + slot] / total;
        for (int word = 0; word < words; ++word) own[word * slots] *= scale;
    }
}
