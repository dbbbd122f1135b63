// Copies words, and gives zeros past the end of the source.
import halcyte;

struct Args { Span<uint> source; SpanMut<uint> target; }

[shader("compute"), numthreads(THREADS, 1, 1)]
void fill(uniform Args args, uint group: SV_GroupID, uint thread: SV_GroupIndex) {
    [ForceUnroll] for (uint i = 0; i < LOADS; i++) {
        let at = (group * LOADS + i) * THREADS + thread;
        var word = 0u;
        if (at < args.source.len) word = args.source[at];
        if (at < args.target.len) args.target[at] = word;
    }
}
