// The whole pass of a sample, run by one work-group. The group is split into teams of 32 lanes.
// Each team has a list of tasks; a task is a part of one stage. A barrier ends each wave.
//
// A task is a run of ints: the stage function (negated bitwise if the task is the team's last in
// its wave), the task's length, its first and end unit of work, then the offset of each operand.

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void pass(global const int *tasks, global float *weights, global float *tables, global float *data,
          global const int *positions, global float *scratches, global float *gradients,
          global float *even_memory, global float *odd_memory, global float *all_outputs,
          int position_count, int stride, int batch, int first_step, int steps, int steps_before, uint seed) {
  local float4 fast_space[FAST / 4 + 1];
  local float *fast = (local float *)fast_space;
  const int thread = get_local_id(0), lane = thread % 32, group = get_group_id(0);
  global float *scratch = scratches + (size_t)group * SCRATCH;
  global float *gradient = gradients + (size_t)group * WEIGHTS;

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
      barrier(CLK_GLOBAL_MEM_FENCE);

      global const int *task = tasks + tasks[thread / 32];
      for (int wave = 0; wave < WAVES; wave++) {
        int function;
        do {
          function = task[0];
          global const int *next = task + task[1];
          PREFETCH(next + 32);
          switch (function < 0 ? ~function : function) { STAGE_CASES }
          task = next;
        } while (function >= 0);
        barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
      }
    }
  }
}
