// CUB's device-wide primitives, for primitives.py. Any failure ends the process.
#include <cstdio>
#include <cstdlib>
#include <cub/cub.cuh>

#ifdef _WIN32
#define EXPORT extern "C" __declspec(dllexport)
#else
#define EXPORT extern "C"
#endif

namespace {

enum Kind { REDUCE, SCAN, SELECT, HISTOGRAM, SORT };

struct IsLow {
    __device__ bool operator()(unsigned number) const { return number < 1u << 31; }
};

Kind kind;
int count, *selected;
unsigned *input, *output, *spare;
void *temporary;
size_t temporary_bytes;
cudaEvent_t start, stop;

void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
    std::exit(1);
}

// Without `temporary`, it only finds the size of that.
cudaError_t call() {
    switch (kind) {
    case REDUCE: return cub::DeviceReduce::Sum(temporary, temporary_bytes, input, output, count);
    case SCAN: return cub::DeviceScan::ExclusiveSum(temporary, temporary_bytes, input, output, count);
    case SELECT: return cub::DeviceSelect::If(temporary, temporary_bytes, input, output, selected, count, IsLow());
    case HISTOGRAM:
        return cub::DeviceHistogram::HistogramEven(
            temporary, temporary_bytes, reinterpret_cast<float *>(input), output, 257, 0.f, 1.f, count);
    default:
        cub::DoubleBuffer<unsigned> keys(output, spare);
        cudaError_t status = cub::DeviceRadixSort::SortKeys(temporary, temporary_bytes, keys, count);
        output = keys.Current(), spare = keys.Alternate();
        return status;
    }
}

}

EXPORT void prepare(Kind workload, const unsigned *numbers, int length) {
    kind = workload, count = length;
    for (unsigned **buffer : {&input, &output, &spare}) check(cudaMalloc(buffer, count * sizeof(unsigned)));
    check(cudaMalloc(&selected, sizeof(int)));
    check(cudaMemcpy(input, numbers, count * sizeof(unsigned), cudaMemcpyHostToDevice));
    check(call());
    check(cudaMalloc(&temporary, temporary_bytes));
    for (cudaEvent_t *event : {&start, &stop}) check(cudaEventCreate(event));
}

// Gives the milliseconds of one call. The work before it keeps the GPU busy while the host launches that.
EXPORT float frame() {
    check(kind == SORT ? cudaMemcpyAsync(output, input, count * sizeof(unsigned), cudaMemcpyDeviceToDevice) : call());
    check(cudaEventRecord(start));
    check(call());
    check(cudaEventRecord(stop));
    check(cudaEventSynchronize(stop));
    float milliseconds;
    check(cudaEventElapsedTime(&milliseconds, start, stop));
    return milliseconds;
}

// Gives the length of the result.
EXPORT int result(unsigned *numbers) {
    int length = kind == REDUCE ? 1 : kind == HISTOGRAM ? 256 : count;
    if (kind == SELECT) check(cudaMemcpy(&length, selected, sizeof(int), cudaMemcpyDeviceToHost));
    check(cudaMemcpy(numbers, output, length * sizeof(unsigned), cudaMemcpyDeviceToHost));
    return length;
}
