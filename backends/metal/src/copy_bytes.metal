// Copies bytes at any alignment, which a blit on macOS does not. Each thread takes every `threads`th byte.

struct Copy {
    const device unsigned char* source;
    device unsigned char* target;
    unsigned long size;
    unsigned long threads;
};

[[kernel]] void copy_bytes(constant Copy& copy [[buffer(0)]], unsigned int id [[thread_position_in_grid]]) {
    for (unsigned long i = id; i < copy.size; i += copy.threads) copy.target[i] = copy.source[i];
}
