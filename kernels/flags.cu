// Counting flags, for `Ranks`.

KERNEL count_flags(int count, const unsigned* words, int* counts) {
    EACH_ITEM(word, count) counts[word] = __popc(words[word]);
}
