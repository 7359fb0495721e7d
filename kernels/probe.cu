// The tiny kernel that must compile and run before the GPU is chosen.

KERNEL squares(int count, int* out) {
    EACH_ITEM(at, count) out[at] = at * at;
}
