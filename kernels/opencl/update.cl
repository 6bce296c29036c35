// The optimiser, in two kernels of UPDATE_THREADS a group, which is a power of two. All sums run in a fixed order.

// Averages the work-groups' gradients for SPAN weights, and leaves the sum of their squares. Only every
// so many work-groups have any for those weights.
kernel void average(global const float *gradients, global const int *spacings, global float *gradient,
                    global float *squares, int groups, int batch) {
  local float partial[UPDATE_THREADS];
  const int thread = get_local_id(0), weight = get_group_id(0) * SPAN + thread % SPAN;
  const int spacing = spacings[get_group_id(0)];
  float sum = 0.0f;
  if (weight < LEARNED) {
#pragma unroll 8
    for (int group = thread / SPAN * spacing; group < groups; group += UPDATE_THREADS / SPAN * spacing)
      sum += gradients[(size_t)group * LEARNED + weight];
  }
  partial[thread] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (thread < SPAN) {
    for (int other = thread + SPAN; other < UPDATE_THREADS; other += SPAN) sum += partial[other];
    sum /= batch;
    if (weight < LEARNED) gradient[weight] = sum;
    partial[thread] = sum * sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (thread == 0) {
    float total = 0.0f;
    for (int i = 0; i < SPAN; i++) total += partial[i];
    squares[get_group_id(0)] = total;
  }
}

// The weights are followed by their copy in bfloat16, which products on tensor cores read.
static inline void set_weight(global float *weights, int i, float value) {
  weights[i] = value;
  ((global ushort *)(weights + WEIGHTS))[i] = pack(value, 0.0f);
}

kernel void narrow(global float *weights) {
  for (int i = get_global_id(0); i < WEIGHTS; i += get_global_size(0)) set_weight(weights, i, weights[i]);
}

// Clips the gradient by its global norm, and applies AdamW.
kernel void adamw(global float *weights, global const float *gradient, global float *first, global float *second,
                  global const float *squares, float rate, float beta1, float beta2, float epsilon, float decay,
                  float clip, float unbias_first, float unbias_second, global float *mean, float averaging) {
  local float partial[UPDATE_THREADS];
  const int thread = get_local_id(0);
  float sum = 0.0f;
  for (int i = thread; i < (LEARNED + SPAN - 1) / SPAN; i += UPDATE_THREADS) sum += squares[i];
  partial[thread] = sum;
  for (int reach = UPDATE_THREADS / 2; reach > 0; reach /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread < reach) partial[thread] += partial[thread + reach];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const float scale = clip / (sqrt(partial[0]) + 1e-6f);

  for (int i = get_global_id(0); i < LEARNED; i += get_global_size(0)) {
    const float g = gradient[i] * (scale > 1.0f ? 1.0f : scale);
    const float m = first[i] + (1.0f - beta1) * (g - first[i]);
    const float v = second[i] + (1.0f - beta2) * (g * g - second[i]);
    first[i] = m;
    second[i] = v;
    const float spread = sqrt(v * unbias_second) + epsilon;
    set_weight(weights, i, weights[i] - rate * (decay * weights[i] + m * unbias_first / spread));
    if (averaging > 0.0f) mean[i] += averaging * (weights[i] - mean[i]);
  }
}

// Zeroes a buffer.
kernel void zero(global float *values, int rows, int width) {
  for (size_t i = get_global_id(0); i < (size_t)rows * width; i += get_global_size(0)) values[i] = 0.0f;
}
