// The whole pass of a sample, run by one work-group. The group is split into teams of 32 lanes, which
// share out each wave's tasks. A task is a part of one stage, and its result does not depend on who
// runs it. A barrier ends each wave.
//
// A wave is a run of int4: its count of tasks and its length; for each task the stage function, its
// first and end unit of work, and where in the wave its operands' offsets lie; then those offsets.

#ifndef PTX  // NVIDIA's compiler would ignore the cap on registers
__attribute__((reqd_work_group_size(THREADS, 1, 1)))
#endif
kernel void pass(global const int4 *waves, global float *weights, global float *tables, global float *data,
          global const int *positions, global float *scratches, global float *gradients,
          global float *even_memory, global float *odd_memory, global float *all_outputs,
          int position_count, int stride, int batch, int first_step, int steps, int steps_before, uint seed) {
  local float8 fast_space[FAST / 8 + 1];
  local int counter;
  local float *fast = (local float *)fast_space;
  const int thread = get_local_id(0), lane = thread % 32, group = get_group_id(0);
  global float *scratch = scratches + (size_t)group * SCRATCH;
  global float *gradient = gradients + (size_t)group * LEARNED;

  for (int sample = group; sample < batch; sample += get_num_groups(0)) {
    const int adding = sample != group;  // the group's first sample overwrites its gradient
    for (int i = 0; i < steps; i++) {
      const int step = first_step + i;
      global float *rows = data + (size_t)positions[((long)sample * stride + step) % position_count] * ROW_WIDTH;
      global float *memory = (i % 2 ? odd_memory : even_memory) + (size_t)sample * MEMORY;
      global float *next_memory = (i % 2 ? even_memory : odd_memory) + (size_t)sample * MEMORY;
      global float *outputs = all_outputs + ((size_t)(steps_before + i) * batch + sample) * OUTPUTS;

      const uint key = scramble(scramble(scramble(seed) + step) + sample);
      for (int pair = thread; pair < NOISE / 2; pair += THREADS) vstore2(normal_pair(key, 2 * pair), pair, scratch);
      if (thread == 0) counter = 0;
      barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);

      global const int4 *wave = waves;
      int drawn = 0;  // from the counter in earlier waves
      for (int left = WAVES; left > 0; left--) {
        const int count = wave->s0, length = wave->s1;
        if (thread < LOOK_AHEAD / 8) PREFETCH(wave + length + 8 * thread);
        for (int turn = thread / 32; turn < count;) {
          const int4 task = wave[1 + turn];
          global const int *offsets = (global const int *)wave + task.s3;
          switch (task.s0) { STAGE_CASES }
#ifdef PTX
          turn = THREADS / 32 + (count > THREADS / 32 ? draw(&counter, lane) - drawn : turn);
#else
          turn += THREADS / 32;
#endif
        }
        drawn += count > THREADS / 32 ? count : 0;
        wave += length;
        barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
      }
    }
  }
}
