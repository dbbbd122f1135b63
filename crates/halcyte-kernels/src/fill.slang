// Repeats a pattern of words. An empty one gives zeros.
import halcyte;

struct Args { Span<uint> pattern; SpanMut<uint> target; }

[shader("compute"), numthreads(THREADS, 1, 1)]
void fill(uniform Args args, uint group: SV_GroupID, uint thread: SV_GroupIndex) {
    let period = max(args.pattern.len, 1);
    let first = group * THREADS * LOADS + thread;
    var phase = first % period;
    let step = THREADS % period;
    [ForceUnroll] for (uint i = 0; i < LOADS; i++) {
        var word = 0u;
        if (phase < args.pattern.len) word = args.pattern[phase];
        if (first + i * THREADS < args.target.len) args.target[first + i * THREADS] = word;
        phase += step;
        if (phase >= period) phase -= period;
    }
}
