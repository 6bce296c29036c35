// A segment of a sample's pass, run by one work-group. The group is split into warps of 32 lanes, which
// share out each wave's tasks. A task is a part of one stage, and its result does not depend on who
// runs it. A barrier ends each wave.
//
// A wave is a run of int4: its count of tasks, its length and the next wave's; for each task the stage
// function, its first and end unit of work, and where in the wave its operands' offsets lie; then those
// offsets. Each is copied to local memory while the one before it runs.
//
// Some work-groups may be SHARERS of a wave, and take its tasks in turn. Either they are the SPREAD of one sample,
// or the stages are pooled: then they sum over all their samples, into the gradient of the first of them.

#ifndef PTX  // NVIDIA's compiler would ignore the cap on registers
__attribute__((reqd_work_group_size(THREADS, 1, 1)))
#endif
kernel void pass(int start, global const int4 *waves, global float *weights, global float *tables, global float *data,
                 global const int *positions, global float *scratches, global float *gradients,
                 global float *blocks, global float *all_outputs,
                 int position_count, int stride, int batch, int first_sample, int end_sample,
                 int first_step, int steps, int steps_before, int first_turn, uint seed) {
  local float8 fast_space[FAST / 8 + 1];
  local int4 copies[WAVES > 1 ? 2 : 1][LONGEST_WAVE];
  local int counter;
  local float *fast = (local float *)fast_space;
  const int thread = get_local_id(0), lane = thread % 32, warp = agreed(thread / 32);
  const int member = get_group_id(0) % SHARERS, group = (get_group_id(0) - member) / SPREAD;
  global float *scratch = scratches + (size_t)group * (SCRATCH + FAST);
  global float *gradient = gradients + (size_t)group * LEARNED;

  for (int sample = first_sample + group; sample < end_sample; sample += get_num_groups(0)) {
    const int adding = sample != group;  // the group's first sample overwrites its gradient
    const int pooled = min(SHARERS, end_sample - sample);
    for (int i = 0; i < steps; i++) {
      const int step = first_step + i;
      global float *rows = data + (size_t)positions[((long)sample * stride + step) % position_count] * ROW_WIDTH;
      const uint age = first_turn + i;  // as in plan.MemoryBlock
      global float *block = blocks + (size_t)sample * 2 * (PLAIN + (DEPTH + 1) * FRAME);
      global float *memory = block + age % 2 * PLAIN, *next_memory = block + (1 - age % 2) * PLAIN;
      global float *frames = block + 2 * PLAIN + (DEPTH - age % (DEPTH + 1)) * FRAME;
      global float *outputs = all_outputs + ((size_t)(steps_before + i) * batch + sample) * OUTPUTS;

      int at = start, drawn = 0;  // from the counter in earlier waves
#pragma unroll 1
      for (int j = thread; j < LONGEST_WAVE; j += THREADS) copies[0][j] = waves[at + j];
#if SEGMENT == 0
      const uint key = scramble(scramble(scramble(seed) + step) + sample);
      for (int pair = thread; start == 0 && pair < NOISE / 2; pair += THREADS)
        vstore2(normal_pair(key, 2 * pair), pair, scratch);
#else
      for (int j = thread; j < FAST; j += THREADS) fast[j] = scratch[SCRATCH + j];
#endif
      counter = 0;
      barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);

      for (int done = 0; done < WAVES; done++) {
        local const int4 *wave = copies[done % 2];
        const int4 head = wave[0];
        const int count = agreed((head.s0 - member + SHARERS - 1) / SHARERS);
        at += head.s1;
        // This loop has no branch on the thread, as agreed asks.
#pragma unroll 1
        for (int j = 0, next = agreed(head.s2); j < next; j += THREADS) {
          const int k = min(j + thread, next - 1);
          COPY(&copies[1 - done % 2][k], &waves[at + k]);
        }
        for (int turn = warp; turn < count;) {
          const int4 task = wave[1 + turn * SHARERS + member];
          local const int *offsets = (local const int *)wave + task.s3;
          const int first = agreed(task.s1), end = agreed(task.s2);
          switch (agreed(task.s0)) { STAGE_CASES }
#ifdef PTX
          turn = THREADS / 32 + (count > THREADS / 32 ? agreed(lane == 0 ? atomic_inc(&counter) : 0) - drawn : turn);
#else
          turn += THREADS / 32;
#endif
        }
        drawn += count > THREADS / 32 ? count : 0;
        AWAIT_COPIES;
        barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
      }
#if SEGMENT < SEGMENTS - 1
      for (int j = thread; j < FAST; j += THREADS) scratch[SCRATCH + j] = fast[j];
#endif
    }
  }
}
