// Adds the numbers below 2^20 on the GPU, and writes the sum as a step's result.
#include <cstdio>
#include <cuda_runtime.h>

__global__ void add(unsigned long long *sum) {
  atomicAdd(sum, (unsigned long long)blockIdx.x * blockDim.x + threadIdx.x);
}

int main(int argc, char **argv) {
  unsigned long long *device, sum = 0;
  cudaDeviceProp card;
  cudaError_t err = cudaGetDeviceProperties(&card, 0);
  if (!err) err = cudaMalloc(&device, sizeof sum);
  if (!err) err = cudaMemset(device, 0, sizeof sum);
  if (!err) {
    add<<<1024, 1024>>>(device);
    err = cudaMemcpy(&sum, device, sizeof sum, cudaMemcpyDeviceToHost);
  }
  if (err) {
    fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(err));
    return 1;
  }
  FILE *out = argc > 1 ? fopen(argv[1], "w") : stdout;
  return !out || fprintf(out, "{\"sum\": %llu, \"card\": \"%s\"}\n", sum, card.name) < 0 || fclose(out);
}
