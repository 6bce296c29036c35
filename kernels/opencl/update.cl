// The optimiser, in two kernels of UPDATE_THREADS a group, which is a power of two. All sums run in a fixed order.

typedef struct { int weight, quads, width, offset, stride, copies; } span_t;

// Adds up a work-group's values, of which those a multiple of some width apart belong together.
INLINE float4 add_up(local float4 *partial, float4 own, int width) {
  const int thread = get_local_id(0);
  partial[thread] = own;
  for (int reach = UPDATE_THREADS / 2; reach >= width; reach /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread < reach) partial[thread] += partial[thread + reach];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return partial[thread & (width - 1)];
}

// Adds up one value of each thread. A small network's step would notice the barriers of add_up.
INLINE float total_of(local float *partial, float own) {
  const int thread = get_local_id(0);
  local float *columns = partial + UPDATE_THREADS;
  partial[thread] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0.0f;
  if (thread < 16) {
    for (int i = 0; i < UPDATE_THREADS; i += 16) sum += partial[i + thread];
    columns[thread] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  sum = 0.0f;
  for (int i = 0; i < 16; i++) sum += columns[i];
  return sum;
}

// Averages the copies of the gradient for a span of weights, and leaves the sum of their squares.
kernel void average(MEMBER_PARAMETERS, global const span_t *spans, int batch, global const float *gradients,
                    global float *gradient, global float *squares) {
  local float4 sums[UPDATE_THREADS];
  local float partial[UPDATE_THREADS + 16];
  OWN_BUFFER(gradients, AT_GRADIENTS);
  OWN_BUFFER(gradient, AT_GRADIENT);
  OWN_BUFFER(squares, AT_SQUARES);
  const span_t span = spans[get_group_id(0)];
  const int thread = get_local_id(0), quad = thread & (span.width - 1), sharers = UPDATE_THREADS / span.width;
  float4 sum = 0.0f;
  if (quad < span.quads) {
#pragma unroll 8
    for (int copy = thread / span.width; copy < span.copies; copy += sharers)
      sum += ((global const float4 *)(gradients + span.offset + (size_t)copy * span.stride))[quad];
  }
  sum = add_up(sums, sum, span.width) / (float)batch;
  if (thread < span.quads) ((global float4 *)(gradient + span.weight))[thread] = sum;
  const float4 own = sum * sum;
  const float total = total_of(partial, thread < span.quads ? own.s0 + own.s1 + own.s2 + own.s3 : 0.0f);
  if (thread == 0) squares[get_group_id(0)] = total;
}

// Sets a weight and its copy in bfloat16, which lies as halves.go says.
static inline void set_weight(global const int *shifts, global float *weights, int i, float value) {
  weights[i] = value;
  ((global ushort *)weights)[i + shifts[i / 8]] = pack(value, 0.0f);
}

kernel void narrow(global const int *shifts, global float *weights) {
  for (int i = get_global_id(0); i < WEIGHTS; i += get_global_size(0)) set_weight(shifts, weights, i, weights[i]);
}

// Clips the gradient by its global norm, and applies AdamW.
kernel void adamw(MEMBER_PARAMETERS, update_t update, int spans, global const int *shifts, global float *weights,
                  global const float *gradient, global const float *squares, global float *first,
                  global float *second, global float *mean) {
  local float partial[UPDATE_THREADS + 16];
  OWN(update);
  OWN_BUFFER(weights, AT_WEIGHTS);
  OWN_BUFFER(gradient, AT_GRADIENT);
  OWN_BUFFER(squares, AT_SQUARES);
  OWN_BUFFER(first, AT_FIRST);
  OWN_BUFFER(second, AT_SECOND);
  OWN_BUFFER(mean, AT_MEAN);
  // The thread's first weight arrives while the norm is worked out.
  const int own = min((int)get_global_id(0), LEARNED - 1);
  PREFETCH(gradient + own);
  PREFETCH(weights + own);
  PREFETCH(first + own);
  PREFETCH(second + own);
  PREFETCH(shifts + own / 8);
  float sum = 0.0f;
#pragma unroll 8
  for (int i = get_local_id(0); i < spans; i += UPDATE_THREADS) sum += squares[i];
  const float scale = update.clip / (sqrt(total_of(partial, sum)) + 1e-6f);

  for (int i = get_global_id(0); i < LEARNED; i += get_global_size(0)) {
    const float g = gradient[i] * (scale > 1.0f ? 1.0f : scale), old = weights[i];
    const float m = first[i] + (1.0f - update.beta1) * (g - first[i]);
    const float v = second[i] + (1.0f - update.beta2) * (g * g - second[i]);
    first[i] = m;
    second[i] = v;
    const float spread = sqrt(v * update.unbias_second) + update.epsilon;
    const float weight = old - update.rate * (update.decay * old + m * update.unbias_first / spread);
    set_weight(shifts, weights, i, weight);
    if (update.averaging > 0.0f) mean[i] += update.averaging * (weight - mean[i]);
  }
}

// Gives the addresses of a program's buffers, in the order of member_t.
kernel void locate(global ulong *addresses, global float *a, global float *b, global float *c, global float *d,
                   global float *e, global float *f, global float *g, global float *h, global float *i,
                   global float *j, global float *k, global float *l, global float *m) {
  global float *buffers[BUFFERS] = {a, b, c, d, e, f, g, h, i, j, k, l, m};
  for (int at = 0; at < BUFFERS; at++) addresses[at] = (size_t)buffers[at];
}

// Zeroes a buffer.
kernel void zero(global float *values, int rows, int width) {
  for (size_t i = get_global_id(0); i < (size_t)rows * width; i += get_global_size(0)) values[i] = 0.0f;
}
