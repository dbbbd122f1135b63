// Copies indirect commands to memory that the program cannot reach, and empties those that break a limit.
// It ships compiled, so that WebGPU needs no Slang. After a change:
//     cargo xtask cross exec cargo run -p halcyte-cli -- compile indirect.slang -o indirect.hcb --target spirv,dxil,msl
import halcyte;

// As `Kind` in indirect.rs.
enum Kind : uint { Draw, DrawIndexed, Count, Dispatch, Indices16, Indices32 }

// Places are in words. `limits` are of vertices or indices and of instances, or one for a count.
// For the indices of an acceleration structure, they are the last vertex and how many indices to skip.
struct Job {
    uint source;
    uint count;
    uint kind;
    uint target;
    uint records;
    uint firstNumber;
    uint limits[2];
}

struct Args {
    Span<uint> source;
    // Unless it is empty, the draws from a job's count on are emptied.
    Span<uint> counts;
    Span<Job> jobs;
    SpanMut<uint> target;
    // Whether records are written as `IndirectLayout::WithIds`, and whether a first instance may be above 0.
    uint withIds;
    uint firstInstance;
}

bool fits(uint first, uint count, uint limit) { return count <= limit && first <= limit - count; }

void draw(Args args, Job job, uint record) {
    let words = job.kind == uint(Kind.DrawIndexed) ? 5u : 4u;
    let source = job.source + record * words;
    let firstInstance = args.source[source + words - 1];
    let valid = fits(args.source[source + 2], args.source[source], job.limits[0])
        && fits(firstInstance, args.source[source + 1], job.limits[1])
        && (firstInstance == 0 || args.firstInstance != 0)
        && (args.counts.len == 0 || job.firstNumber + record < args.counts[job.count]);
    var target = job.target + record * (args.withIds != 0 ? 8 : words);
    if (args.withIds != 0) {
        args.target[target++] = args.source[source + words - 2];
        args.target[target++] = firstInstance;
        args.target[target++] = job.firstNumber + record;
    }
    for (uint word = 0; word < words; word++)
        args.target[target + word] = valid ? args.source[source + word] : 0;
}

[shader("compute")]
[numthreads(64, 1, 1)]
void validate(uniform Args args, uint group: SV_GroupID, uint thread: SV_GroupThreadID) {
    let job = args.jobs[group];
    for (uint record = thread; record < job.records; record += 64) {
        if (job.kind == uint(Kind.Count)) {
            args.target[job.target] = min(args.source[job.source], job.limits[0]);
        } else if (job.kind == uint(Kind.Dispatch)) {
            let counts = uint3(args.source[job.source], args.source[job.source + 1], args.source[job.source + 2]);
            for (uint axis = 0; axis < 3; axis++)
                args.target[job.target + axis] = all(counts <= job.limits[0]) ? counts[axis] : 0;
        } else if (job.kind >= uint(Kind.Indices16)) {
            let at = job.limits[1] + job.firstNumber + record;
            let wide = job.kind == uint(Kind.Indices32);
            let word = args.source[job.source + (wide ? at : at / 2)];
            args.target[job.target + record] = min(wide ? word : (word >> (at % 2 * 16)) & 0xffff, job.limits[0]);
        } else {
            draw(args, job, record);
        }
    }
}
